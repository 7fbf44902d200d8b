#!/usr/bin/env bats
# shellcheck disable=SC2016  # the variables in single quotes are jq's
# keyhole doctor --self-test, on the fake devices.

source "$BATS_TEST_DIRNAME/../support/programs.bash"

PROFILES=$ROOT/tests/fake_verbs/profiles

setup() {
  cd "$BATS_TEST_TMPDIR" || return
  export XDG_RUNTIME_DIR=$BATS_TEST_TMPDIR # where the probe's findings are kept
}

# on PROFILE ARGUMENT...
on() {
  KEYHOLE_FAKE_PROFILE=$1 LD_PRELOAD=$ROOT/build/tests/libfake-verbs.so keyhole doctor "${@:2}"
}

report_on() { on "$1" --self-test --json -o fabric=verbs; }

# changed PROFILE FILTER: prints the name of a copy whose first device has gone through jq.
changed() {
  jq ".devices[0] |= ($2)" "$PROFILES/$1.json" >changed.json
  echo changed.json
}

# agrees REPORT PROFILE: in all that the profile states and the self-test could try. A device that
# ignores relaxed ordering cannot be told from one that has it, and no attribute is that of its
# invalidation report, its bounds or its prefetch alone.
agrees() {
  diff /dev/null <(jq -r --slurpfile profile "$2" '.devices[0] as $found | $profile[0].devices[0] |
    (("name", "firmware", "vendor_id", "part_id", "link") as $key | select(.[$key] != $found[$key]) | $key),
    (.limits | to_entries[] | select(.value != $found.limits[.key]).key),
    (.features | del(.relaxed_ordering) | to_entries[] | $found.features[.key] as $seen |
      select($seen.works != null and $seen.works != .value.works).key),
    (.features | del(.relaxed_ordering, .invalidation_report, .window_bounds, .prefetch) | to_entries[] |
      select($found.features[.key].advertised != .value.advertised).key)' "$1" 2>&1)
}

# finds PROFILE UNTRIED...: every step passes, and all other features are as the profile says.
finds() {
  report_on "$PROFILES/$1.json" >"$1.json"
  json_holds '.devices[0].ports[0].steps | length > 20 and all(.result != "failed")' <"$1.json"
  agrees "$1.json" "$PROFILES/$1.json"
  json_holds --args '[.devices[0].features | to_entries[] | select(.value.works == null).key] ==
    $ARGS.positional' "${@:2}" <"$1.json"
}

# failed_steps: of the report on standard input.
failed_steps() {
  jq -r '[.devices[].ports[].steps[] | select(.result == "failed") | "\(.step):\(.subject)"] | join(" ")'
}

@test "it finds what each profile says" {
  local jobs=() job
  for job in mlx5 mlx4 rxe "irdma-roce invalidation_report" "irdma-iwarp invalidation_report" \
    {bnxt_re-44,bnxt_re-47,cxgb4,erdma-44,siw}" window_bounds invalidation_report"; do
    # shellcheck disable=SC2086  # a profile, and its untried features
    (mkdir -m 700 "${job%% *}" && XDG_RUNTIME_DIR=$PWD/${job%% *} finds $job) 3>&- &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job"; done
}

@test "its report loads as a profile, which gives the same report again" {
  described() { jq '.devices[] | del(.ports) | .features[] |= del(.detail)' "$1"; }
  steps() { jq '.devices[].ports[].steps[] | [.step, .subject, .result]' "$1"; }
  jq -s '{devices: map(.devices[0])}' "$PROFILES"/{mlx5,bnxt_re-44}.json >two.json
  report_on two.json >first.json
  rm -r "keyhole-$EUID"
  report_on first.json >second.json
  json_holds '.devices | length == 2 and all(.ports[0].steps | length > 20)' <second.json
  diff <(described first.json) <(described second.json)
  diff <(steps first.json) <(steps second.json)
}

@test "the text leads with the verdict, and shows advertised beside works" {
  run -0 --separate-stderr on "$PROFILES/bnxt_re-44.json" --self-test
  [[ ${lines[0]} == "The self-test passed all "*" steps, on bnxt_re0." ]]
  [[ ${lines[1]} == "bnxt_re0 lacks window_type_1, window_type_2 and send_with_invalidate, though"* ]]
  [[ $output =~ window_type_2\ +yes\ +no && $output =~ physical\ +ok\ +ok\ +ok ]]
  run -0 on "$PROFILES/bnxt_re-44.json"
  [[ ${lines[0]} == "RDMA is ready on bnxt_re0;"* ]]
}

@test "a device that loses data fails under every strategy" {
  run -1 --separate-stderr report_on "$(changed siw '.quirks.delivered_write_bytes = 65536')"
  [[ $(failed_steps <<<"$output") == "data:auto data:bounce data:physical data:fmr data:allphysical" ]]
  [[ $output == *"65539 bytes in fresh buffers came back wrong, from byte 65536"* ]]
}

@test "a device that stops enforcing bounds after it was probed fails the audit" {
  on "$PROFILES/mlx4.json" >/dev/null
  run -1 --separate-stderr report_on "$(changed mlx4 '.features.window_bounds.works = false')"
  [[ $(failed_steps <<<"$output") == "feature:window_bounds audit:mw audit:mw-async audit:frwr audit:copy+frwr" ]]
  [[ $output == *"neighbour-bytes should be closed, but is open"* ]]
}

@test "devices that cannot be tested are skipped, and one named after its GUID is renamed" {
  jq -s '{devices: map(.devices[0])} | .devices[0].name = "rocex5254001234560000"' \
    "$PROFILES"/{no-self-connection,efa}.json >two.json
  run -1 --separate-stderr report_on two.json
  [[ $output != *5254001234560000* && $output != *127.0.0.* ]]
  json_holds '(.conclusion[0] | contains("nothing that it could test")) and
    (.devices | map(.ports[0].skipped | split(" (")[0]) | sort) ==
      ["it cannot connect to itself", "it has no reliable connections"]' <<<"$output"
}

@test "it does not pass on iwarp alone while there is a device" {
  run -1 --separate-stderr on "$PROFILES/no-self-connection.json" --self-test
  [[ ${lines[0]} == "The self-test failed: there was nothing that it could test." ]]
}

@test "a library that aborts fails one step, and there is still a report" {
  echo '{}' >empty.json
  ulimit -c 0
  run -1 --separate-stderr report_on empty.json
  json_holds '.steps[0].detail == "its process ended with signal 6"' <<<"$output"
}
