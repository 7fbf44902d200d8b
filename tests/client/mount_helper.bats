#!/usr/bin/env bats
# mount.keyhole, as mount(8) calls it, and the process that it leaves in the background.

source "$BATS_TEST_DIRNAME/mount.bash"

setup() {
  cd "$BATS_TEST_TMPDIR" || return
  start_server --rw --no-root-squash
  SOURCE=127.0.0.1:$EXPORT
  mkdir mnt
  echo data >"$EXPORT/file"
}

teardown() {
  end_mounts
  while fusermount3 -quz mnt; do :; done
  stop_server TERM
}

helper() { mount.keyhole "$SOURCE" mnt -o "port=$RDMA_PORT" "$@" 3>&-; }

# with_mount SCRIPT: in a mount namespace where mount(8) finds the helpers, and ./fstab.
with_mount() {
  needs_root
  mkdir -p sbin
  ln -sf "$(command -v keyhole)" sbin/mount.keyhole
  ln -sf "$(command -v keyhole)" sbin/mount.fuse.keyhole
  touch fstab
  LIBMOUNT_FSTAB=$PWD/fstab unshare --mount bash -ec "
    mount -t overlay -o lowerdir=$PWD/sbin:/usr/sbin overlay /usr/sbin
    trap 'while umount -lq mnt; do :; done' EXIT
    $1" 3>&-
}

@test "it takes what mount(8) passes" {
  helper -n -v -o ro,nosuid,_netdev,vers=3,rdma,intr,nolock
  [[ $(findmnt -no FSTYPE,SOURCE mnt | xargs) == "fuse.keyhole $SOURCE" ]]
  [[ $(findmnt -no VFS-OPTIONS mnt) == ro,nosuid* ]]
  run -1 touch mnt/file
  [[ $output == *"Read-only file system"* ]]
}

@test "it takes a line of /proc/mounts, and says what it cannot do" {
  run -0 helper -o 'rw,context="system_u:object_r:nfs_t:s0:c1,c2",relatime,vers=3,rsize=4194304,wsize=1048576' \
    -o namlen=20,softerr,softreval,nordirplus,proto=rdma,timeo=600,retrans=2,sec=sys,mountaddr=127.0.0.1 \
    -o mountvers=3,mountport=1,mountproto=udp,local_lock=none,addr=127.0.0.1
  [[ $output == *"locks hold only among the programs on this mount" ]]
  lists mnt file
  [[ $(stat -f -c %l mnt) == 20 ]]
  kill -USR1 "$SERVER"
  await grep -q '^{' "$SERVER_LOG"
  grep '^{' "$SERVER_LOG" | json_holds '.calls.READDIR > 0 and (.calls.READDIRPLUS // 0) == 0'
}

@test "a failure is 32, wrong usage is 1, and -s forgives only unknown options" {
  run -32 mount.keyhole 127.0.0.1:/elsewhere mnt -o "port=$RDMA_PORT"
  run -1 mount.keyhole "$SOURCE"
  run -32 helper -o colour=red
  run -32 helper -f -o colour=red
  run -32 helper -s -o sec=krb5
  helper -f
  run ! mountpoint -q mnt
  helper -s -o colour=red
  holds mnt/file data
  run -32 helper
  [[ $output == *"is mounted there already" ]]
}

@test "mount -a mounts once, however the source is written" {
  for source in "$SOURCE" "$SOURCE/./" "$URL"; do
    echo "$source $PWD/mnt keyhole port=$RDMA_PORT 0 0" >fstab
    # shellcheck disable=SC2016  # for the inner shell
    with_mount 'mount -a; mount -a; (($(findmnt -n mnt | wc -l) == 1))'
  done
}

@test "a remount changes the kernel's flags, and refuses anything else" {
  for line in "" "$SOURCE $PWD/mnt keyhole port=$RDMA_PORT,ro 0 0"; do
    echo "$line" >fstab
    with_mount "mount -t keyhole -o port=$RDMA_PORT,ro $SOURCE mnt
      touch mnt/new 2>/dev/null && exit 1
      mount -o remount,rw,noexec mnt
      touch mnt/new
      findmnt -no VFS-OPTIONS mnt | grep -q '^rw,nosuid,nodev,noexec'
      mount -o remount,rsize=4096 mnt 2>refusal && exit 1
      grep -q 'a remount cannot set rsize=4096' refusal"
  done
}

@test "-N mounts in a container's namespace, and still knows its callers' groups" {
  needs_root
  chmod 755 .
  install -d -m 0770 -g 2000 "$EXPORT/team"
  unshare --mount --pid --fork --kill-child --mount-proc sleep 60 3>&- &
  local container=$! holder
  await pgrep -x -P $container sleep
  holder=$(pgrep -P $container)
  mount.keyhole "$SOURCE" "$PWD/mnt" -o "port=$RDMA_PORT,allow_other" -N "$holder" 3>&-
  is_empty mnt
  (cd "/proc/$holder/root$PWD/mnt" && holds file data && as 1001:2000 mkdir team/made)
  mount.keyhole "$SOURCE" "$PWD/mnt" -o "remount,ro,port=$RDMA_PORT,allow_other" -N "$holder" 3>&-
  grep -q "$PWD/mnt fuse.keyhole ro" "/proc/$holder/mounts"
  nsenter --mount --pid --target "$holder" umount "$PWD/mnt"
  kill -KILL $container
}

@test "a dead mount is cleared away" {
  mount_at mnt
  kill -KILL "$DAEMON"
  wait "$DAEMON" || true
  mount.keyhole "$SOURCE" mnt/ -o "port=$RDMA_PORT" 3>&-
  holds mnt/file data
  (($(findmnt -n mnt | wc -l) == 1))
}

@test "the background process keeps no descriptor and no blocked signal" {
  touch lock
  flock lock env --block-signal=TERM --ignore-signal=HUP mount.keyhole "$SOURCE" mnt -o "port=$RDMA_PORT" 3>&-
  flock -n lock true
  daemon=$(pgrep -f "mount.keyhole $SOURCE")
  [[ $(readlink "/proc/$daemon/cwd") == / ]]
  kill -TERM "$daemon"
  await is_gone "$daemon"
  run ! mountpoint -q mnt
}

@test "retry waits for the server, and bg does so in the background" {
  stop_server TERM
  run -32 helper
  run -32 helper -o bg,retry=0
  mkdir second
  DAEMONS[second]=
  mount.keyhole "$SOURCE" second -o "port=$RDMA_PORT,retry=1" 2>waiting 3>&- &
  local foreground=$!
  run -0 helper -o bg,retry=1
  [[ $output == *"Connection refused; still trying, in the background" ]]
  await grep -q "still trying$" waiting
  start_server
  wait $foreground
  holds second/file data
  await mountpoint -q mnt
}
