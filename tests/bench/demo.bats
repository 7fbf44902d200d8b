#!/usr/bin/env bats
# ./run demo. Its speeds are not judged, only that each row says what its strategy did.

source "$BATS_TEST_DIRNAME/../support/programs.bash"

@test "the demo copies a folder under each strategy, and counts the work" {
  local name registrations invalidations copied exposure names=()
  make_sample_tree "$BATS_TEST_TMPDIR/tree"
  run -0 "$ROOT/bench/demo" "$BATS_TEST_TMPDIR/tree" 3>&-
  [[ ${lines[1]} == "Pinning: "* && ${lines[-1]} == "Every byte matched."* ]]
  while read -r name _ _ _ registrations invalidations copied exposure; do
    names+=("$name")
    # The large file alone is 256 calls each way, and 537 MB.
    case $name in
      bounce) ((registrations < 512 && copied >= 537)) ;;
      physical | mw | mw-async | frwr) ((registrations >= 512 && invalidations >= 512 && copied < 10)) ;;
      *) ((registrations > 0 && copied < 10)) ;;
    esac
    [[ $exposure =~ ^(strict|lazy|none):\ [a-z] && $exposure != *null* ]]
  done < <(printf '%s\n' "${lines[@]:3:7}")
  [[ ${names[*]} == "${STRATEGIES[*]}" ]]
}
