#!/usr/bin/env bats
# A short soak, and the server's loops and the mount at work together. `./run lint` repeats the second under
# ThreadSanitizer, through KEYHOLE_PROGRAMS.

source "$BATS_TEST_DIRNAME/mount.bash"

teardown() {
  fusermount3 -quz "$BATS_TEST_TMPDIR/mnt" || true
  stop_server TERM
}

@test "32 clients lose nothing while their server is killed again and again" {
  soak "$BATS_TEST_TMPDIR" 9 5 3>&-
}

@test "a mount with several connections and threads works on a server with several loops, and both end cleanly" {
  cd "$BATS_TEST_TMPDIR"
  make_mount_inputs "$PWD"
  start_server --rw --no-root-squash --threads 3
  mkdir mnt
  keyhole mount -f -o nconnect=2,threads=3 "$URL" mnt 3>&- &
  local daemon=$!
  await mountpoint -q mnt
  use-mount mnt "$PWD/headers.tar.gz" "$PWD/headers.bundle" 3>&- &
  file-exerciser mnt/exercised 2 500
  wait $!
  kill -USR1 "$SERVER"
  kill -TERM $daemon 5<>mnt/exercised
  wait $daemon
  kill -TERM "$SERVER"
  wait "$SERVER" || { cat "$SERVER_LOG"; false; }
}
