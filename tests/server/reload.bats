#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031  # each test has its own SERVER
# keyhole-server's exports file, while the server runs.

source "$BATS_TEST_DIRNAME/../client/mount.bash"

setup() {
  umask 022
  cd "$BATS_TEST_TMPDIR" || return
  mkdir -m 777 export other
  echo hello | tee file export/file >other/file
  EXPORTS=$PWD/exports
  echo "$PWD/export 127.0.0.1(rw,no_root_squash,insecure)" >exports
}

teardown() {
  end_mounts
  stop_server TERM
}

figure() { awk -v name="$1:" '$1 == name { print $2 }' "/proc/$SERVER/status"; }
reloads() { curl -sf "$METRICS" | awk '/^keyhole_server_reloads_total/ { sum += $2 } END { print sum }'; }
has_reloaded() { (($(reloads) == $1)); }

serve() {
  start_server --metrics 127.0.0.1:0 "$@"
  METRICS=$(sed -n 's/^metrics: //p' "$SERVER_LOG")
}

reload() {
  local before
  before=$(reloads)
  kill -HUP "$SERVER"
  await has_reloaded $((before + 1))
}

@test "100 reloads under verified I/O cause no error, no reconnect and no growth" {
  serve --threads 2
  mount_at mnt nconnect=2
  fio --name=job --filename=mnt/verified --size=4M --bs=16k --rw=randwrite --verify=crc32c --verify_backlog=32 \
    --direct=1 --time_based --runtime=300 --verify_state_save=0 --output=fio.log 3>&- &
  local writer=$! line
  line=$(<exports)
  for round in {1..100}; do
    printf '%s\n' "$line" "$PWD/other$([[ $round == *[05] ]] && echo /missing) localhost 192.0.2.$round(rw)" >exports
    reload
    ((round % 5 != 1)) || keyhole cat "${URL%/*}/other/file" | cmp - file
    ((round != 30)) || memory=$(figure RssAnon)
  done
  (($(figure RssAnon) < memory + 2048))
  kill -0 $writer
  kill -INT $writer
  wait $writer || true
  grep 'err= 0' fio.log
  (($(counter connections) == 2))
  is_settled() { (($(find "/proc/$SERVER/fd" -lname "$PWD/other*" | wc -l) == 0)); }
  await is_settled
  [[ ! -s mnt.log ]]
}

@test "a right that is withdrawn ends at once, for a file that is open too" {
  serve
  mount_at mnt write=wait
  exec {file}>>mnt/file
  echo one >&$file
  sed -i s/rw,/ro,/ exports
  reload
  run ! bash -c "echo two >&$file"
  [[ $output == *"Read-only file system"* ]]
  : >exports
  reload
  run -1 cat mnt/file
  exec {file}>&-
  holds export/file $'hello\none'
}

@test "a file with an error leaves the old rules in force, and says why" {
  serve
  echo "$PWD/other *(ro,frob)" >exports
  reload
  keyhole cp file "$URL/copy"
  await grep -q "old exports stay in force: .*exports:1: unknown option 'frob'" "$SERVER_LOG"
  keyhole-server --status --tcp-port "$TCP_PORT" | grep "last reload failed: .*frob"
}

@test "an entry that cannot be served is logged and tried again, and the others are served" {
  cat >>exports <<END
$PWD/late *(ro)
$PWD/other no..name(rw) 127.0.0.1(rw,sec=krb5) *(rw)
END
  serve
  keyhole cat "$URL/file"
  run -1 keyhole cat "${URL%/*}/other/file"
  for cause in "late: No such file" "cannot resolve 'no..name'" "exports:3: cannot honour sec=krb5" "refused to mount $PWD/other"; do
    await grep -qF "$cause" "$SERVER_LOG"
  done
  cp -r other late
  await keyhole cat "${URL%/*}/late/file"
}

@test "--check says what a file means, and its status says whether all of it can be served" {
  run -0 keyhole-server --check --exports exports
  [[ $output == "$PWD/export"$'\n    127.0.0.1(rw,no_root_squash,insecure)' ]]
  mkdir exports.d
  echo "$PWD/other (ro)" >exports.d/more.exports
  run -0 keyhole-server --check --exports exports
  [[ $output == *"*(ro,root_squash,secure,anonuid=65534,anongid=65534)"*"warning: "*"exported to everyone"* ]]
  echo "$PWD/gone *" >>exports
  run -1 keyhole-server --check --exports exports
  [[ $output == *"not now: cannot export $PWD/gone: No such file"* ]]
  echo "$PWD/gone *(" >>exports
  run -2 keyhole-server --check --exports exports
  [[ $output == *"exports:3: a bracket is not closed" ]]
  run -2 keyhole-server --check --exports absent
}

@test "--listen may be repeated" {
  echo "$PWD/export 127.0.0.0/8(insecure)" >exports
  start_server --listen 127.0.0.1 --listen 127.0.0.2 --listen 127.0.0.1
  keyhole ls "$URL"
  keyhole ls "${URL/127.0.0.1/127.0.0.2}"
  keyhole ls "nfs://127.0.0.2:$TCP_PORT$PWD/export?proto=tcp"
  run -1 keyhole ls "${URL/127.0.0.1/127.0.0.3}"
}

@test "a flood of refusals is logged in a few lines" {
  serve
  for try in {1..60}; do run -1 keyhole ls "${URL%/*}/absent-$try"; done
  keyhole ls "$URL"
  await grep -q "127.0.0.1: mounted $PWD/export" "$SERVER_LOG"
  grep -q "will not be logged for a few seconds" "$SERVER_LOG"
  (($(grep -c refused "$SERVER_LOG") <= 20 * (1 + SECONDS / 10)))
}

@test "a symbolic link that a client makes does not turn an export elsewhere" {
  echo "$PWD/export/project 127.0.0.1(rw)" >>exports
  serve
  ln -s "$PWD/other" export/project
  await grep -q "it now leads to $PWD/other" "$SERVER_LOG"
  run -1 keyhole cat "${URL%/*}/other/file"
  reload
  keyhole cat "${URL%/*}/other/file"
}

@test "a client of a folder that is missing at a restart waits for it, and loses nothing" {
  echo "$PWD/other 127.0.0.1" >>exports
  serve
  mount_at mnt
  exec {file}>>mnt/file
  stop_server KILL
  mv export away
  EXPORT=$PWD/other start_server
  (echo more >&$file && sync mnt/file) &
  is_refusing() { server_counters | json_holds '.calls_refused > 0'; }
  await is_refusing
  mv away export
  wait $!
  exec {file}>&-
  holds export/file $'hello\nmore'
}
