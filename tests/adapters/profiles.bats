#!/usr/bin/env bats
# The fabric, strategy, transport, fence and audit suites on the fake of each adapter.

source "$BATS_TEST_DIRNAME/../support/programs.bash"

# One test that is left out reads VmPin, which only a real device moves. The other connects two processes.
suites_pass_on() {
  XDG_RUNTIME_DIR=$BATS_TEST_TMPDIR KEYHOLE_TEST_VERBS=127.0.0.1 LD_PRELOAD=$ROOT/build/tests/libfake-verbs.so \
    KEYHOLE_FAKE_PROFILE=$ROOT/tests/fake_verbs/profiles/$1.json \
    run -0 "$ROOT/build/tests/unit-tests" --gtest_filter='All/*:-*PinsOncePerIo*:*AClientOfItsOwn*' --gtest_brief=1
  [[ $output =~ PASSED\ +\]\ [0-9]{3} ]]
}

@test "the suites pass on mlx5" { suites_pass_on mlx5; }
@test "the suites pass on bnxt_re-44" { suites_pass_on bnxt_re-44; }
@test "the suites pass on irdma-iwarp" { suites_pass_on irdma-iwarp; }
@test "the suites pass on cxgb4" { suites_pass_on cxgb4; }

# bats test_tags=full
@test "the suites pass on mlx4" { suites_pass_on mlx4; }
# bats test_tags=full
@test "the suites pass on bnxt_re-47" { suites_pass_on bnxt_re-47; }
# bats test_tags=full
@test "the suites pass on irdma-roce" { suites_pass_on irdma-roce; }
# bats test_tags=full
@test "the suites pass on erdma-44" { suites_pass_on erdma-44; }
