#!/usr/bin/env bats
# The `verbs` fabric on rxe and siw, between our own client and server.

source "$BATS_TEST_DIRNAME/guest.bash"

setup_file() { prepare_guest; }
teardown() { guest stop-keyhole ours; }

# serve ADDRESS [COMMAND PREFIX]
serve() {
  in_guest "mkdir -p -m 1777 /dev/shm/ours; start-keyhole ours ${2:-} keyhole-server /dev/shm/ours" \
    "--rw --no-root-squash --listen $1 --allow $1 --rdma-port 30049 --tcp-port 30050"
}

@test "the fabric, strategy and transport suites pass on rxe" {
  guest_unit_tests "$RXE_IP" 'All/*'
}

@test "the fabric, strategy and transport suites pass on siw" {
  MAY_SKIP='has no windows' guest_unit_tests "$GUEST_IP" 'All/*'
}

@test "on verbs a READ allocates nothing, and an idle connection does not wake" {
  guest_googletest "KEYHOLE_TEST_VERBS=$RXE_IP $ROOT/build/tests/steady-state-tests" \
    "--gtest_filter='All/Idle*:*_frwr:*_auto'"
}

@test "cp works on rxe under every strategy" {
  serve "$RXE_IP"
  for strategy in "${STRATEGIES[@]}"; do
    run -0 in_guest "round-trip $SAMPLE $RXE_IP:30049 /dev/shm/ours registration=$strategy,safety=none"
    [[ $output =~ fabric\ +verbs && $output =~ registration\ +$strategy ]]
  done
}

@test "cp works on siw, and over IPv6 on rxe" {
  serve "$GUEST_IP"
  run -0 in_guest "round-trip $SAMPLE $GUEST_IP:30049 /dev/shm/ours fabric=auto"
  [[ $output =~ device\ +siw0 ]]
  guest stop-keyhole ours
  serve "$RXE_IP6"
  run -0 in_guest "round-trip $SAMPLE [$RXE_IP6]:30049 /dev/shm/ours tos=96"
  [[ $output =~ device\ +rxe0 && $output =~ tos\ +96 ]]
}

@test "both ends work as one unprivileged user with 8 MiB of memlock" {
  install_for_everyone
  serve "$RXE_IP" "$AS_NOBODY env PATH=/run/bin HOME=/dev/shm/nobody"
  for strategy in "${STRATEGIES[@]}"; do
    in_guest "cd /; $AS_NOBODY env PATH=/run/bin:/usr/bin round-trip $SAMPLE $RXE_IP:30049 /dev/shm/ours" \
      "registration=$strategy,safety=none"
  done
}

@test "on rxe a window strategy warns of its real exposure, and is not strict" {
  run -0 in_guest "keyhole ping -o registration=frwr nfs://$RXE_IP/"
  [[ $output == *"whole parent region"*"does not enforce window bounds"* ]]
  run -1 in_guest "keyhole ping -o registration=frwr,safety=strict nfs://$RXE_IP/"
  [[ $output == *"below safety=strict"*physical* ]]
}

@test "on siw a window strategy is an error that lists the others" {
  for strategy in mw mw-async frwr; do
    run -1 in_guest "keyhole ping -o registration=$strategy nfs://$GUEST_IP/"
    [[ $output == "keyhole: siw0 cannot do registration=$strategy; use one of: bounce, physical, fmr, allphysical" ]]
  done
}

@test "on-demand pinning without ODP is an error that names the remedy" {
  run -1 in_guest "keyhole ping -o pinning=on-demand nfs://$RXE_IP/"
  [[ $output == *"rxe0 has no on-demand paging; use pinning=pinned" ]]
}

@test "an exhausted memlock limit on verbs is one line with the remedy" {
  run -1 in_guest "prlimit --memlock=4096 setpriv --bounding-set=-ipc_lock keyhole ping nfs://$GUEST_IP/"
  [[ ${#lines[@]} == 1 && $output == *RLIMIT_MEMLOCK*"ulimit -l"* ]]
}
