#!/usr/bin/env bats
# The TCP port, as seen by a client that shares no code with ours.

source "$BATS_TEST_DIRNAME/../support/programs.bash"

setup() {
  umask 022
  start_server --rw --no-root-squash
  cd "$BATS_TEST_TMPDIR" || return
}

teardown() { stop_server TERM; }

# With both ports given, libnfs does not ask rpcbind.
url() { echo "nfs://127.0.0.1$EXPORT${1:+/$1}?nfsport=$TCP_PORT&mountport=$TCP_PORT"; }

@test "nfs-ls shows a tree's modes, owners and sizes" {
  make_sample_tree "$EXPORT"
  run -0 nfs-ls -R "$(url)"
  diff <(tr -s ' ' <<<"$output" | sort) \
    <(find "$EXPORT" -mindepth 1 -printf '%M %n %U %G %s %P\n' | sort)
}

@test "nfs-ls lists a folder that takes many replies" {
  seq -f '%0100g' 1000 >names
  (cd "$EXPORT" && xargs touch) <names
  nfs-ls "$(url)" | awk '{ print $NF }' | sort | cmp - names
}

@test "nfs-cp copies files up and down" {
  make_sample_tree tree
  mkdir down "$EXPORT/up"
  for file in tree/*.bin; do
    name=${file#tree/}
    nfs-cp "$file" "$(url "up/$name")"
    cmp "$file" "$EXPORT/up/$name"
    nfs-cp "$(url "up/$name")" "down/$name"
    cmp "$file" "down/$name"
  done
}

@test "nfs-cat reads what keyhole wrote over RDMA, also through a link" {
  head -c 3000001 /dev/urandom >data
  keyhole cp data "$URL"
  ln -s data "$EXPORT/link"
  for name in data link; do nfs-cat "$(url $name)" | cmp - data; done
}

@test "libnfs is told that a file is missing, and that an export is read-only" {
  run ! nfs-cat "$(url gone)"
  [[ $output == *NFS3ERR_NOENT* ]]
  stop_server TERM
  start_server --no-root-squash
  echo data >file
  run ! nfs-cp file "$(url file)"
  [[ $output == *NFS3ERR_ROFS* && ! -e $EXPORT/file ]]
}
