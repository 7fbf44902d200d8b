#!/usr/bin/env bats
# The fake's profiles of rxe and siw must answer as the devices do.

source "$BATS_TEST_DIRNAME/guest.bash"

# agrees PROFILE ADDRESS
agrees() {
  local program=$ROOT/build/tests/verbs-conformance seed
  guest "$program $2" >"$BATS_TEST_TMPDIR/device"
  for seed in 1 2 3; do
    KEYHOLE_FAKE_SEED=$seed KEYHOLE_FAKE_PROFILE=$ROOT/tests/fake_verbs/profiles/$1.json \
      LD_PRELOAD=$ROOT/build/tests/libfake-verbs.so "$program" 127.0.0.1 >"$BATS_TEST_TMPDIR/fake"
    diff -U 0 "$BATS_TEST_TMPDIR"/{device,fake}
  done
}

@test "the fake's rxe answers as rxe does" {
  agrees rxe "$RXE_IP"
}

@test "the fake's siw answers as siw does" {
  agrees siw "$GUEST_IP"
}
