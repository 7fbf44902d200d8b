#!/usr/bin/env bats
# The audit, the benchmark and the doctor, on rxe and siw.

source "$BATS_TEST_DIRNAME/guest.bash"
source "$BATS_TEST_DIRNAME/../bench/audit.bash"

@test "the audit sees that rxe does not check a window's bounds" {
  run -0 in_guest "keyhole-bench audit --fabric verbs --address $RXE_IP --json"
  diff <(audit_table observed <<<"$output") - <<END
bounce o o - o o o -
physical o - - - - o -
mw o - - o - o o
mw-async o o - o - o o
fmr o o - o o o -
frwr o - - o - - o
allphysical o o - o o o o
END
}

@test "on rxe every way that auto can take is exact all the same" {
  run -0 in_guest "keyhole-bench audit --address $RXE_IP --strategy auto --json"
  diff <(audit_table observed <<<"$output") - <<END
exact-frwr o - - - - - -
physical o - - - - o -
END
}

@test "the audit passes on siw, which has no windows" {
  run -0 in_guest "keyhole-bench audit --fabric verbs --address $GUEST_IP --json"
  diff <(audit_table observed <<<"$output") - <<END
bounce o o - o o o -
physical o - - - - o -
fmr o o - o o o -
allphysical o o - o o o o
END
}

@test "the benchmark measures what a window really opens on rxe, and auto stays exact" {
  run -0 in_guest "keyhole-bench modes --address $RXE_IP --strategy frwr,auto --buffers one" \
    "--depth 4 --repeat 1 --json 2>/dev/null"
  json_holds '.device == "rxe0" and .rows[0].excess_bytes > 0 and .rows[1].excess_bytes == 0' <<<"$output"
  json_holds '.verdict | .levels.strict.strategy == "auto" and .others[0].safety == "none"' <<<"$output"
}

@test "the doctor tells the two devices apart" {
  run -0 in_guest "keyhole doctor --json"
  json_holds '.devices | map({(.device): .}) | add |
    def level(name): .strategies[] | select(.name == name).safety;
    (.rxe0 | .ports[0].state == "active" and (.window_bounds | not) and level("frwr") == "none" and
      level("physical") == "strict" and (.routes | all(.safety == "strict"))) and
    (.siw0 | level("frwr") == null and (.routes | map(.strategy) | unique == ["physical"]))' <<<"$output"
}

@test "the self-test passes on both devices, for a user with the usual memlock limit" {
  install_for_everyone
  run -0 in_guest "$AS_NOBODY /run/bin/keyhole doctor --self-test --json 2>/dev/null"
  [[ $output != *"$RXE_IP"* && $output != *"$GUEST_IP"* ]]
  json_holds '.passed and (.rdma_core | test("^[0-9]+[.]")) and (.devices | map({(.driver): .}) | add |
    def working: [.features | to_entries[] | select(.value.works).key];
    def passed(kind): [.ports[0].steps[] | select(.step == kind and .result == "ok")] | length;
    all(.[].ports[0].steps[] | select(.step == "memlock").figures; .ran_out and .vm_pin > 4194304) and
    (.rxe | .link == "RoCE" and .features.window_bounds.advertised and passed("data") == 8 and
      passed("audit") == 8 and (.ports[0].gid_types == ["RoCE v2"]) and working == ["self_connection",
        "window_type_1", "window_type_2", "send_with_invalidate", "invalidation_report",
        "shared_receive_queue", "empty_write_key_0", "relaxed_ordering"]) and
    (.siw | .link == "iWARP" and passed("data") == 5 and passed("fence") == 5 and working == ["self_connection",
      "send_with_invalidate", "shared_receive_queue", "empty_write_key_0", "relaxed_ordering"]))' <<<"$output"

  # The report is a profile, on which the fake gives the same answers.
  cd "$BATS_TEST_TMPDIR"
  echo "$output" >guest.json
  XDG_RUNTIME_DIR=$PWD KEYHOLE_FAKE_PROFILE=guest.json LD_PRELOAD=$ROOT/build/tests/libfake-verbs.so \
    keyhole doctor --self-test --json >fake.json
  features() { jq '.devices[] | [.name, (.features[] |= .works).features]' "$1"; }
  diff <(features guest.json) <(features fake.json)
}
