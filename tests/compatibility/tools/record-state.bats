#!/usr/bin/env bats
# Has a release's server write state/, handles.txt and disk.ext4.gz into the folder $FROZEN.

source "$BATS_TEST_DIRNAME/../state.bash"

text() { opaque "$(printf %s "$1" | as_digits)"; }

# handle_in RESULTS: those of MNT and of LOOKUP start alike.
handle_in() { [[ $1 == 00000000* ]] && echo "${1:16:2 * 0x${1:8:8}}"; }

# note SERVER UID EXPORT [PATH]
note() {
  local handle name path=${4:-}
  handle=$(handle_in "$(call 100005 1 0 "$(text "/mnt/$3")")")
  for name in ${path//\// }; do
    handle=$(handle_in "$(call 100003 3 0 "$(opaque "$handle")$(text "$name")")")
  done
  echo "$1 $2 $handle $3/$path" >>noted
}

# make_as UID PATH
make_as() {
  (umask 077 && echo "what $1 made" >made)
  keyhole cp -o "uid=$1,gid=$1" made "nfs://127.0.0.1:$RDMA_PORT/mnt/$2"
}

make_disk() {
  local folder
  for folder in tree tree/part tree/layer; do
    mkdir -p $folder/folder
    echo "a file of $folder" >$folder/folder/file
    ln -s folder $folder/link
  done
  echo "a file that was moved" >tree/moved
  echo "a file that was removed" >tree/removed
  chmod -R a+rX tree
  chmod 777 tree tree/part
  mkfs.ext4 -q -b 1024 -I 256 -N 64 -O ^has_journal,^resize_inode,^metadata_csum -d tree disk.ext4 256k
  # mkfs leaves every generation at 0, where a real file has one.
  for folder in $(cd tree && find . -mindepth 1); do
    debugfs -w -R "set_inode_field $folder generation $SRANDOM" disk.ext4
  done
}

@test "record" {
  local server share path journal uid handle name
  make_disk
  for server in root unprivileged by-birth; do
    serve_disk $server
    for share in disk by-path overlay; do
      for path in "" folder folder/file link; do note $server 0 $share $path; done
    done
    note $server 0 disk moved
    note $server 0 disk removed
  done

  serve_disk unprivileged
  make_as 2001 disk/part/first
  # A full journal becomes the older one. What fills it is taken out again.
  journal=$(echo root/state/creators-*)
  cp "$journal" journal
  truncate -s 10M "$journal"
  make_as 2002 disk/part/second
  cmp -n "$(stat -c %s journal)" journal "$journal.old"
  cp journal "$journal.old"
  make_as 2003 by-path/third
  for uid in 2001 2002; do
    note unprivileged $uid disk part/first
    note unprivileged $uid disk part/second
  done
  note unprivileged 2001 by-path third
  note unprivileged 2003 by-path third

  serve_disk root
  keyhole mv "$URL/moved" "$URL/folder/moved"
  keyhole rm "$URL/removed"

  echo "# The server, the caller, the handle, the name that it was given for, and the answer." >"$FROZEN/handles.txt"
  for server in root unprivileged by-birth; do
    serve_disk $server
    while read -r _ uid handle name; do
      echo "$server $uid $handle $name $(answer_to "$handle" "$uid")"
    done < <(grep "^$server " noted) >>"$FROZEN/handles.txt"
  done
  stop_server TERM
  await e2fsck -fn disk.ext4
  gzip -9n <disk.ext4 >"$FROZEN/disk.ext4.gz"
  rm -rf "$FROZEN/state"
  cp -r --no-preserve=mode root/state "$FROZEN/state"
}
