#!/usr/bin/env bats
# keyhole-server as a program: what it announces, its defaults, its arguments and its end.

source "$BATS_TEST_DIRNAME/../support/programs.bash"

setup() {
  umask 022
  cd "$BATS_TEST_TMPDIR" || return
  echo hello >file
}

teardown() { stop_server TERM; }

# refuses STATUS TEXT ARGUMENT...: with one line that holds TEXT.
refuses() {
  XDG_STATE_HOME=$PWD/state run "-$1" timeout 30 keyhole-server "${@:3}"
  [[ ${#lines[@]} == 1 && $output == keyhole-server:*"$2"* ]]
}

FREE_PORTS=(--rdma-port 0 --tcp-port 0)

@test "it announces that it is ready, a URL and a mount command" {
  start_server --fabric iwarp
  diff "$SERVER_LOG" - <<END
ready: $EXPORT (read-only), iwarp on 127.0.0.1:$RDMA_PORT, tcp on 127.0.0.1:$TCP_PORT
nfs://127.0.0.1:$RDMA_PORT$EXPORT
mount -t nfs -o vers=3,proto=tcp,port=$TCP_PORT,mountproto=tcp,mountport=$TCP_PORT,nolock 127.0.0.1:$EXPORT /mnt
END
}

@test "the URL and the mount command hold an odd, relative folder's absolute path" {
  EXPORT="it's 100% odd?"
  start_server
  cp file "$EXPORT"
  [[ $(keyhole cat "$URL/file") == hello ]]
  eval "set -- $(grep '^mount ' "$SERVER_LOG")"
  [[ $# == 7 && $6 == "127.0.0.1:$PWD/$EXPORT" ]]
}

@test "the export is read-only unless there is --rw" {
  mkdir -m 777 export
  start_server
  run -1 keyhole cp file "$URL"
  [[ $output == *"the export is read-only"* && -z $(ls -A export) ]]
  stop_server TERM
  start_server --rw
  grep '^ready.*(read-write)' "$SERVER_LOG"
  keyhole cp file "$URL"
  cmp file export/file
}

@test "root is squashed unless there is --no-root-squash" {
  ((EUID != 65534)) || skip "root is squashed to this very user"
  install -D -m 600 file export/secret
  start_server
  run -1 keyhole cat "$URL/secret?uid=0&gid=0"
  [[ $output == *"Permission denied"* ]]
  stop_server TERM
  start_server --no-root-squash
  [[ $(keyhole cat "$URL/secret?uid=0&gid=0") == hello ]]
}

@test "it listens on loopback only" {
  start_server
  sockets=$(find "/proc/$SERVER/fd" -lname 'socket:*' -printf '%l')
  listening=$(cat /proc/net/tcp* | awk -v own="$sockets" '$4 == "0A" && index(own, "[" $10 "]") { print $2 }')
  diff <(sort <<<"$listening") <(printf '0100007F:%04X\n' "$RDMA_PORT" "$TCP_PORT" | sort)
}

@test "listening beyond loopback without --allow is a usage error" {
  for address in 0.0.0.0 ::; do
    refuses 2 "--allow CIDR" . "${FREE_PORTS[@]}" --listen $address
  done
}

@test "bad arguments give status 2 and one line" {
  refuses 2 DIR "${FREE_PORTS[@]}"
  refuses 2 --frobnicate . "${FREE_PORTS[@]}" --frobnicate
  refuses 2 --fabric . "${FREE_PORTS[@]}" --fabric smoke
  refuses 2 --tcp-port . --rdma-port 0 --tcp-port 65536
  refuses 2 "not an IP address" . "${FREE_PORTS[@]}" --listen 127.0.0.1:1
  refuses 2 "not an address or a network" . "${FREE_PORTS[@]}" --allow 127.0.0.0/33
}

@test "a missing folder, a file or a port in use gives status 1 and one line" {
  refuses 1 "No such file" gone "${FREE_PORTS[@]}"
  refuses 1 "Not a directory" file "${FREE_PORTS[@]}"
  start_server
  refuses 1 "$TCP_PORT" export --rdma-port 0 --tcp-port "$TCP_PORT"
  refuses 1 "$RDMA_PORT" export --rdma-port "$RDMA_PORT" --tcp-port 0
}

@test "help and the version give status 0" {
  run -0 keyhole-server --help
  [[ $output == *--rw*--allow* ]]
  run -0 keyhole-server --version
  [[ $output =~ ^keyhole-server\ [0-9]+\.[0-9]+ ]]
}

@test "SIGTERM gives status 0 with a client connected, and frees the ports at once" {
  start_server
  exec {client}<>"/dev/tcp/127.0.0.1/$TCP_PORT"
  keyhole ping "$URL"
  kill -TERM "$SERVER"
  wait "$SERVER"
  exec {client}>&-
  start_server
  keyhole ping "$URL"
}
