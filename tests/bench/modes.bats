#!/usr/bin/env bats
# keyhole-bench modes: what it counts and how it reports. No test here looks at a speed.

source "$BATS_TEST_DIRNAME/../support/programs.bash"

setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { stop_server TERM; }

modes() { keyhole-bench modes --repeat 2 --time 2 "$@"; }

# row_holds STRATEGY CONDITION: of its one row in rows.json.
row_holds() { json_holds --arg name "$1" "[.rows[] | select(.strategy == \$name)] | length == 1 and (.[0] | $2)" rows.json; }

@test "it counts each strategy's work and measures its exposure" {
  modes --fabric iwarp --size 512 --pinning on-demand --json >rows.json
  for strict in physical mw frwr auto; do
    row_holds $strict '.safety == "strict" and .excess_bytes == 0 and .linger_us == 0'
  done
  row_holds physical '.registrations_per_io == 1 and .work_requests_per_io == 1'
  row_holds frwr '.registrations_per_io == 0 and .work_requests_per_io == 2 and .bytes_copied_per_io == 0'
  row_holds mw '.work_requests_per_io == 3'
  row_holds mw-async '.linger_us > 0'
  row_holds fmr '.excess_bytes >= 4096 - 512 and .linger_us > 0'
  row_holds bounce '.bytes_copied_per_io == 512 and .excess_bytes > 0 and .open_until_disconnect'
  row_holds allphysical '.opens_all_memory and .open_until_disconnect'
  row_holds inline '.bytes_copied_per_io == 512 and .map_unmap_us == null'
  row_holds tcp '.fabric == "tcp"'
  json_holds '.rows | all(.iops > 0 and .p50_us <= .p99_us and .p99_us <= .p999_us and .mechanism != ""
    and (.caveat | test("do not predict")))' rows.json
}

@test "without remote invalidation frwr needs one more work request" {
  modes --fabric loop --strategy frwr --remote-invalidate off --json >rows.json
  row_holds frwr '.work_requests_per_io == 3'
}

@test "lists multiply, and CSV has a line for each row" {
  run -0 --separate-stderr modes --fabric loop --strategy frwr,bounce --size 4K,64K --direction read,write --csv
  [[ ${#lines[@]} == 9 && ${lines[0]} == strategy,size,direction,* ]]
  [[ ${lines[8]} == '"bounce",65536,"write",'* ]]
}

@test "the page needs nothing else, and starts with cost against exposure" {
  run -0 modes --fabric iwarp --size 4K --html page.html --svg chart.svg
  [[ $output == *"4 KiB reads"*"do not predict"* ]]
  [[ $(<page.html) == *"<svg"*"Cost against exposure on iwarp"*"</svg>"*"<table"* ]]
  run -1 grep -E '(src|href)=|url\(|<script' page.html
  for strategy in "${STRATEGIES[@]}"; do grep -qE ">$strategy( \(|<)" chart.svg; done
}

@test "given a URL it uses that server, and leaves nothing there" {
  start_server --rw --no-root-squash
  modes "$URL" --tcp-port "$TCP_PORT" --strategy frwr,tcp --direction write --json >rows.json
  row_holds frwr '.server_cpu_us == null'
  row_holds tcp '.iops > 0'
  [[ -z $(ls -A "$EXPORT") ]]
}

@test "it keeps to safety=, and opens all memory to another server only with consent" {
  start_server --rw --no-root-squash
  strategies() { modes "$@" --size 64K --json 2>/dev/null | jq -r '[.rows[].strategy] | join(" ")'; }
  [[ $(strategies --fabric iwarp -o safety=strict) == "physical mw frwr auto tcp" ]]
  [[ $(strategies "$URL" --tcp-port "$TCP_PORT") == "bounce physical mw mw-async fmr frwr auto tcp" ]]
  [[ $(strategies "$URL?safety=none" --strategy allphysical) == allphysical ]]
  modes "$URL?registration=fmr" --strategy auto --size 4K --json >rows.json
  row_holds auto '.safety == "strict"'
}

@test "it fits into a memlock limit of 8 MiB" {
  local drop=()
  ((EUID != 0)) || drop=(setpriv --bounding-set=-ipc_lock)
  prlimit --memlock=8388608 "${drop[@]}" \
    keyhole-bench modes --repeat 1 --time 2 --fabric iwarp --size 1M --json >rows.json
  json_holds '.rows | length == 9 and all(.peak_pinned_bytes <= 8388608)' rows.json
}

@test "bad arguments are one line, before anything is measured" {
  run -2 modes --size 2M
  [[ ${#lines[@]} == 1 && $output == *--size* ]]
  run -2 modes --fabric iwarp --strategy frob
  [[ ${#lines[@]} == 1 && $output == *frob*frwr* ]]
  run -1 modes --html gone/page.html
  [[ ${#lines[@]} == 1 && $output == *"cannot write gone/page.html"* ]]
  start_server
  run -1 modes "$URL"
  [[ ${#lines[@]} == 1 && $output == *read-only* ]]
}
