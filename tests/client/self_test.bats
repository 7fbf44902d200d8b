#!/usr/bin/env bats
# shellcheck disable=SC2016  # the variables in single quotes are jq's
# keyhole doctor --self-test, without a device and with a server.

source "$BATS_TEST_DIRNAME/../support/programs.bash"

setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { stop_server TERM; }

has_scratch_file() { compgen -G "$EXPORT/.keyhole-*" >/dev/null; }

@test "without a device it says so, tests iwarp, and writes its report" {
  run -0 --separate-stderr keyhole doctor --self-test
  [[ ${lines[0]} == "The self-test passed all "*" steps, on the iwarp fabric." ]]
  [[ ${lines[1]} == "This machine has no RDMA device"*"rdma link add"* ]]
  # shellcheck disable=SC2154  # run sets it
  [[ $stderr == *"provokes RDMA access errors"* ]]
  json_holds --args '.passed and .devices == [] and (.iwarp | all(.result == "ok") and
    ([("data", "on-demand", "fence", "audit") as $kind | $ARGS.positional - map(select(.step == $kind).subject)] |
      flatten == []) and (.[] | select(.step == "memlock").figures | .ran_out and .connections > 1))' \
    "${STRATEGIES[@]}" <keyhole-self-test.json
}

@test "it fails if verbs was asked for and nothing can be tested, and refuses TCP" {
  run -1 --separate-stderr keyhole doctor --self-test -o fabric=verbs
  [[ ${lines[0]} == "The self-test failed: there was nothing that it could test." ]]
  run -2 keyhole doctor --self-test 'nfs://127.0.0.1/?proto=tcp'
  [[ $output == *"leave out proto=tcp"* ]]
}

@test "it does not write its report through a link" {
  ln -s precious keyhole-self-test.json
  run -1 keyhole doctor --self-test -o fabric=verbs
  [[ $output == *"cannot write keyhole-self-test.json"*"--json"* && ! -e precious ]]
}

@test "data goes through a scratch file on the server, under every strategy" {
  start_server --rw --no-root-squash
  run -0 --separate-stderr keyhole doctor --self-test --json "$URL" -o safety=none
  json_holds --args '.passed and (.server | all(.result == "ok") and last.step == "remove" and
    map(select(.step == "data" and .figures.bytes > 4194304).subject) == $ARGS.positional)' \
    auto "${STRATEGIES[@]}" <<<"$output"
  is_empty "$EXPORT"
  [[ ! -e keyhole-self-test.json ]]
}

@test "a server is given no strategy that is less safe than lazy, or than was asked for" {
  start_server --rw --no-root-squash
  tried() { keyhole doctor --self-test --json "$URL" "$@" | jq -r '[.server[] | select(.step == "data").subject] | join(" ")'; }
  [[ $(tried) == "auto bounce physical mw mw-async fmr frwr" ]]
  [[ $(tried -o safety=strict) == "auto physical mw frwr" ]]
}

@test "a server's failure is shown in full, but the report names neither host nor path" {
  start_server
  run -1 --separate-stderr keyhole doctor --self-test --json "${URL/127.0.0.1/localhost}"
  [[ $stderr == *"create failed"*"export it with --rw"* ]]
  json_holds '(.passed | not) and (.server | map(.result)) == ["ok", "failed", "skipped"]' <<<"$output"

  run -1 --separate-stderr keyhole doctor --self-test --json "nfs://localhost:$RDMA_PORT/elsewhere"
  [[ $stderr == *"$EXPORT"* && $output == *"connect failed: "[A-Z]* ]]
  [[ $output != *"$EXPORT"* && $output != *elsewhere* && $output != *localhost* ]]

  stop_server TERM
  run -1 --separate-stderr keyhole doctor --self-test --json "$URL"
  [[ $stderr == *127.0.0.1* && $output == *"Connection refused"* && $output != *127.0.0.1* ]]
}

@test "the scratch file is removed after an interruption" {
  start_server --rw --no-root-squash
  keyhole doctor --self-test "$URL" >out 3>&- &
  local tester=$!
  until has_scratch_file; do kill -0 $tester; done
  kill -TERM $tester
  wait $tester || (($? == 143))
  is_empty "$EXPORT"
  [[ ! -s out ]]
}

@test "a step is killed at its deadline, and after two such the others are skipped" {
  # A cancelled read waits half a second for its reply, so no fence can be in time.
  run -1 --separate-stderr keyhole doctor --self-test --json -o timeo=4
  json_holds '.iwarp | map(select(.result == "failed").detail | startswith("it was not done after 0.4 s")) as $late |
    $late == [true] and length == 1 or $late == [true, true] and last.result == "skipped"' <<<"$output"
}
