#!/usr/bin/env bats
# keyhole-bench modes: what it counts and how it reports. No test here looks at a speed.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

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

@test "with vers= it measures and audits by that version" {
  start_server --rw --no-root-squash
  modes "$URL?vers=4.2" --strategy frwr,fmr --size 512 --json >rows.json
  server_counters | json_holds '.operations.READ > 0 and .calls.READ == 0'
  row_holds frwr '.safety == "strict" and .excess_bytes == 0'
  row_holds fmr '.safety == "lazy" and .excess_bytes > 0'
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

@test "the page needs nothing else, and starts and ends with the verdict" {
  run -0 modes --fabric iwarp --size 4K --html page.html --svg chart.svg
  [[ $output == *"4 KiB reads"*"do not predict"* ]]
  [[ $(<page.html) == *"Use <code>registration="*"<svg"*"Cost against exposure on iwarp"*"</svg>"*"<table"*"<h2>Verdict"*"Use <code>"* ]]
  run -1 grep -E '(src|href)=|url\(|<script' page.html
  for strategy in "${STRATEGIES[@]}" tcp; do grep -qE ">$strategy( \(|<)" chart.svg; done
}

@test "the page plots every workload, each with TCP" {
  run -0 modes --fabric loop --strategy frwr,tcp --size 4K,64K,1M --direction read,write --html page.html --svg chart.svg
  [[ $(grep -c '<title>Cost against exposure' page.html) == 6 ]]
  [[ $(grep -c '>tcp</text>' page.html) == 6 && $(grep -c '>tcp</text>' chart.svg) == 6 ]]
  [[ $(grep -c 'KiB \(reads\|writes\), depth' <<<"$output") == 4 ]]
}

@test "the text is narrow and ends with the verdict, and --details has every column" {
  run -0 modes --fabric loop --size 64K
  [[ $output == *$'\nVerdict:\nUse registration=auto,safety=strict for '*"ended the run after 2 rounds"* ]]
  [[ $output != *linger* && $(wc -L <<<"$output") -le 100 ]]
  run -0 modes --fabric loop --strategy frwr --details
  [[ $output == *IOPS*p99.9*excess*linger*"Verdict:"* ]]
}

@test "a client takes every option string of the verdict, and is then as safe as it says" {
  local level options count=0
  start_server --rw --no-root-squash
  keyhole-bench modes --fabric iwarp --size 4K --time 1 --time-limit 1 --threshold 100 --json >rows.json
  json_holds '.verdict | .time_limit_s == 1 and (.sentences[0] | startswith("Use ")) and (.others | length >= 8)
    and .levels.strict.safety == "strict" and .levels.lazy.safety != "none" and .levels.none.options != null' rows.json
  while read -r level options; do
    keyhole ping -c 1 --json -o "$options" "$URL" |
      json_holds --arg level "$level" '{none: 0, lazy: 1, strict: 2} as $rank | $rank[.safety] >= $rank[$level]'
    ((++count))
  done < <(jq -r '.verdict | .levels[], .others[] | select(.safety) | "\(.safety) \(.options)"' rows.json)
  ((count >= 11))
}

@test "inline data is judged against TCP by the small workloads" {
  modes --fabric iwarp --strategy inline,tcp --size 64K,4K --json |
    json_holds '.verdict | .levels.strict.strategy == "inline" and .others[0].options == "proto=tcp"'
}

@test "only the workloads that decide go on past three rounds, until the time limit" {
  keyhole-bench modes --fabric iwarp --strategy frwr,mw,tcp --size 512,16K --buffers one --time 1 --time-limit 1 \
    --threshold 1 --json | json_holds '.verdict.rounds as $rounds |
      [.rows[] | select(.strategy == "frwr" or .strategy == "mw") | [.size, (.iops_by_repetition | length)]] |
      max == [16384, $rounds] and min == [512, ([$rounds, 3] | min)]'
}

@test "--repeat runs every contender exactly that often" {
  keyhole-bench modes --fabric loop --strategy frwr,bounce,tcp --size 4K,64K --repeat 8 --time 1 --threshold 100 --json |
    json_holds '.verdict.rounds == 8 and (.rows | length == 6 and all(.iops_by_repetition | length == 8))'
}

@test "it measures with the pinning and the invalidation that the client would use" {
  settings() { modes --fabric iwarp --strategy frwr --size 64K --json "$@" | jq -r '
    (.rows[] | .pinning, .remote_invalidate, .peak_pinned_bytes > 0), .verdict.levels.strict.options' | xargs; }
  [[ $(settings) == "on-demand true false registration=frwr,safety=strict" ]]
  [[ $(settings -o pinning=pinned,remote-invalidate=off) == \
    "pinned false true registration=frwr,safety=strict" ]]
  [[ $(settings --pinning pinned) == "pinned true true registration=frwr,safety=strict,pinning=pinned" ]]
}

@test "a mix is one workload, whose small I/O goes inline" {
  modes --fabric loop --strategy physical,auto-lazy --mix 4K:read:3,64K:write --depth 64 --json >rows.json
  row_holds physical '.mix == "4K:read:3,64K:write:1" and .direction == "mixed" and .size == 19456
    and (.registrations_per_io - 0.25 | fabs) < 0.05'
  json_holds '.verdict.others[0].options == "registration=auto,safety=lazy"' rows.json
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
  run -1 modes "$URL" --strategy auto-none
  [[ $output == *"needs the option safety=none"* ]]
  modes "$URL?registration=fmr" --strategy auto --size 4K --json >rows.json
  row_holds auto '.safety == "strict"'
}

@test "it fits into a memlock limit of 8 MiB" {
  local drop=()
  ((EUID != 0)) || drop=(setpriv --bounding-set=-ipc_lock)
  prlimit --memlock=8388608 "${drop[@]}" \
    keyhole-bench modes --repeat 1 --time 2 --fabric iwarp --pinning pinned --size 1M --json >rows.json
  json_holds '.rows | length == 9 and all(.peak_pinned_bytes <= 8388608)' rows.json
}

@test "bad arguments are one line, before anything is measured" {
  run -2 modes --size 2M
  [[ ${#lines[@]} == 1 && $output == *--size* ]]
  run -2 modes --fabric iwarp --strategy frob
  [[ ${#lines[@]} == 1 && $output == *frob*frwr* ]]
  run -2 modes --mix 4K:read:70,1M:trim:30
  [[ ${#lines[@]} == 1 && $output == *"direction=trim is not valid"* ]]
  run -2 modes --mix 4K:read --size 4K
  [[ ${#lines[@]} == 1 && $output == *excludes* ]]
  run -2 modes --time-limit 5
  [[ ${#lines[@]} == 1 && $output == *excludes* ]]
  run -1 modes --html gone/page.html
  [[ ${#lines[@]} == 1 && $output == *"cannot write gone/page.html"* ]]
  start_server
  run -1 modes "$URL"
  [[ ${#lines[@]} == 1 && $output == *read-only* ]]
}
