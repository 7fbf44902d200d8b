#!/usr/bin/env bats
# keyhole-server, when one of the file systems that it uses is stuck or full.

source "$BATS_TEST_DIRNAME/../client/mount.bash"

setup() {
  needs_root
  umask 022
  cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
  [[ -z ${DAEMON:-} ]] || kill -CONT "$DAEMON"
  stop_server KILL
  end_mounts
  [[ -z ${LOWER:-} ]] || kill "$LOWER"
  ! mountpoint -q state || umount -l state
}

@test "an export on a network file system that hangs holds up no other" {
  start_server --rw --no-root-squash
  echo data >"$EXPORT/file"
  mount_at remote noac
  LOWER=$SERVER
  mkdir healthy
  printf '%s 127.0.0.1(rw,no_root_squash)\n' "$PWD"/{remote,healthy} >exports
  RDMA_PORT=0 TCP_PORT=0
  EXPORTS=exports start_server
  server=nfs://127.0.0.1:$RDMA_PORT$PWD
  # The file is then open on the server, and in use, when its file system stops.
  timeout 60 fio --name=job --ioengine="external:$ENGINE" --nfs_url="$server/remote" --rw=randrw --size=64k \
    --filename=busy --time_based --runtime=3 >/dev/null 3>&- &
  await grep -qs '[^[:cntrl:]]' "$EXPORT/busy"
  sleep 0.5
  kill -STOP "$DAEMON"
  sleep 0.2
  timeout 30 keyhole cp -r /usr/include/rdma "$server/healthy"
  kill -CONT "$DAEMON"
  wait $!
}

@test "with its state folder full, an unprivileged server says so and leaves nothing" {
  chmod 755 .
  mkdir state export
  mount -t tmpfs -o size=16k,uid=1001 none state
  chown 1001 export
  chmod 777 export
  # It could not reach its program, or its folders, by their whole paths.
  cp "$(command -v keyhole-server)" .
  unshare --mount sh -c 'mount --rbind . /mnt && cd /mnt && exec setpriv --reuid 1001 --regid 1001 --clear-groups \
    ./keyhole-server export --rw --state-dir state --rdma-port 0 --tcp-port 0' >log 2>&1 3>&- &
  SERVER=$!
  await grep -q '^mount ' log
  URL=$(grep -m 1 '^nfs://' log)
  run ! dd if=/dev/zero of=state/ballast
  run -1 keyhole mkdir -o uid=1002 "$URL/folder"
  run -1 keyhole cp -o uid=1002 /etc/passwd "$URL/file"
  is_empty export
  grep -q "state/creators-.*: No space left on device" log
}

@test "a log that nobody reads stops no client" {
  mkdir export
  mkfifo log
  exec {log}<>log
  keyhole-server export --rdma-port 0 --tcp-port 0 --state-dir state >announcement 2>log 3>&- &
  SERVER=$!
  await grep -q '^mount ' announcement
  URL=$(grep -m 1 '^nfs://' announcement)
  run ! dd if=/dev/zero of=log bs=1 oflag=nonblock
  port=${URL#nfs://*:}
  printf '%040d' 0 >"/dev/tcp/127.0.0.1/${port%%/*}"
  sleep 0.2
  timeout 30 keyhole stat "$URL"
  timeout 30 grep -qa 127.0.0.1 <&$log
}
