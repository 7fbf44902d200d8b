#!/usr/bin/env bats
# keyhole-bench audit, on the software fabrics.

source "$BATS_TEST_DIRNAME/../support/programs.bash"
source "$BATS_TEST_DIRNAME/audit.bash"

# In the order of ATTEMPTS.
EXPECTED="\
bounce o o - o o o -
physical o - - - - o -
mw o - - - - o -
mw-async o o - - - o -
fmr o o - o o o -
frwr o - - - - - -
allphysical o o - o o o o"

@test "it observes what each strategy claims on iwarp and on loop" {
  for fabric in iwarp loop; do
    run -0 --separate-stderr keyhole-bench audit --fabric $fabric --json
    [[ $(jq -r '[.rows[0:7][].attempt] | join(" ")' <<<"$output") == "$ATTEMPTS" ]]
    diff <(audit_table observed <<<"$output") - <<<"$EXPECTED"
    diff <(audit_table claimed <<<"$output") - <<<"$EXPECTED"
    json_holds '[.other_server[]] | length == 7 and unique == ["closed"]' <<<"$output"
  done
}

@test "every way that auto can take is exact" {
  run -0 --separate-stderr keyhole-bench audit --fabric iwarp --strategy auto --json
  diff <(audit_table observed <<<"$output") - <<END
frwr o - - - - - -
copy+frwr o - - - - - -
physical o - - - - o -
END
}

@test "its table shows the claim beside what happened" {
  run -0 keyhole-bench audit --fabric iwarp --strategy frmr
  [[ ${lines[-1]} =~ ^frwr\ +open/open(\ +closed/closed){6}\ *$ ]]
}

@test "it leads with its conclusion" {
  run -0 keyhole-bench audit --fabric loop --strategy mw,fmr,frwr,allphysical
  [[ ${lines[0]} == "The audit passed on loop: "* ]]
  [[ $output == *"Under mw and frwr, the server reached only"*"Under fmr, "*"Under allphysical, "*"nothing to do"* ]]
  keyhole-bench audit --fabric loop --strategy frwr --json | json_holds '.conclusion[0] | test("passed")'
}

@test "a missing device or a wrong address is one line with the remedy" {
  run -1 keyhole-bench audit --fabric verbs --address 127.0.0.1
  [[ ${#lines[@]} == 1 && $output == *"no RDMA device"*"--fabric iwarp" ]]
  run -2 keyhole-bench audit --address localhost
  [[ ${#lines[@]} == 1 && $output == *"not an IP address"* ]]
}
