#!/usr/bin/env bats
# shellcheck disable=SC2119
# keyhole doctor.

source "$BATS_TEST_DIRNAME/../support/programs.bash"

teardown() { stop_server TERM; }

# fails_at STEP TEXT URL: the steps before it pass, and those after it are skipped.
fails_at() {
  run -1 --separate-stderr keyhole doctor --json "$3"
  # shellcheck disable=SC2016  # the variables are jq's
  json_holds --arg step "$1" --arg text "$2" '.steps | (map(.step) | index($step)) as $at |
    (.[:$at] | all(.result == "ok")) and (.[$at + 1:] | all(.result == "skipped")) and
    (.[$at] | .result == "failed" and (.detail | contains($text) and contains("; ")))' <<<"$output"
}

@test "it shows each strategy's level and mechanism, and what auto would do" {
  run -0 keyhole doctor
  [[ $output == *$'\nmemlock limit: '* ]]
  [[ $output =~ frwr\ +strict\ +[a-z] && $output =~ fmr\ +lazy\ +[a-z] && $output =~ allphysical\ +none ]]
  [[ $output =~ auto\ +strict\ +known\ memory ]]
}

@test "auto's routes keep to the safety level that is asked for" {
  routes() { keyhole doctor --json "$@" | jq -c '[.devices[] | select(.fabric == "iwarp") | .routes[].safety] | unique'; }
  [[ $(routes) == '["strict"]' ]]
  [[ $(routes -o safety=lazy) != *none* ]]
}

@test "it shows a small memlock limit, with the remedy" {
  local drop=()
  ((EUID != 0)) || drop=(setpriv --bounding-set=-ipc_lock)
  run -0 prlimit --memlock=65536 "${drop[@]}" keyhole doctor
  [[ $output == *$'\nThe memlock limit is low;'*$'\nmemlock limit: 64 KiB;'*"ulimit -l"* ]]
}

@test "it goes from the name to a first READ" {
  start_server
  head -c 100000 /dev/urandom >"$EXPORT/file"
  chmod a+rX "$EXPORT" "$EXPORT/file"
  run -0 --separate-stderr keyhole doctor --json "${URL/127.0.0.1/localhost}"
  [[ $(jq -r '[.steps[] | select(.result == "ok").step] | join(" ")' <<<"$output") == "resolve connect mount lookup read" ]]
  [[ $output == *"65536 bytes of $EXPORT/file"* ]]
}

@test "it leads with its conclusion" {
  start_server
  chmod a+rx "$EXPORT"
  run -0 keyhole doctor
  [[ ${lines[0]} == "This machine has no RDMA device, so Keyhole uses its iwarp fabric"* ]]
  run -0 keyhole doctor "$URL"
  [[ ${lines[0]} == "The server can be mounted, but there was no file to read." ]]
  install -m 644 /etc/passwd "$EXPORT/file"
  json_holds '.conclusion[0] | startswith("The server works")' < <(keyhole doctor --json "$URL")
  run -1 keyhole doctor "$URL/gone"
  [[ ${lines[0]} == "The server cannot be used, since lookup failed: "*"No such file"* ]]
}

@test "it names the step that fails, and the remedy" {
  start_server
  chmod a+rx "$EXPORT"
  install -m 600 /etc/passwd "$EXPORT/secret"
  fails_at mount "use a path under: $EXPORT" "nfs://127.0.0.1:$RDMA_PORT/elsewhere"
  fails_at lookup "No such file" "$URL/gone"
  fails_at read "Permission denied" "$URL/secret?uid=54321&gid=54321"
  fails_at connect "proto=tcp" "nfs://127.0.0.1:$TCP_PORT$EXPORT"
  stop_server TERM
  fails_at connect "check that the server is running" "$URL"
  fails_at resolve "check the name" "nfs://no..name/"
}
