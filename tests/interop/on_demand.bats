#!/usr/bin/env bats
# On-demand paging, on a kernel whose rxe has it. `./run test --full` runs these.
# bats file_tags=backports

source "$BATS_TEST_DIRNAME/guest.bash"

setup_file() { prepare_guest; }
teardown() { guest stop-keyhole ours; }

@test "reads and writes are right under every strategy with pinning=on-demand" {
  guest_unit_tests "$RXE_IP" 'All/IoMatrix*_ondemand*'
}

@test "with pinning=on-demand, both ends copy a tree with no memory to lock, and prefetch" {
  install_for_everyone
  local unlocked="prlimit --memlock=0 setpriv --reuid=65534 --regid=65534 --clear-groups"
  in_guest "mkdir -p -m 1777 /dev/shm/ours; start-keyhole ours $unlocked env PATH=/run/bin HOME=/dev/shm/nobody" \
    "keyhole-server /dev/shm/ours --rw --no-root-squash --pinning on-demand --listen $RXE_IP --allow $RXE_IP" \
    "--rdma-port 30049 --tcp-port 30050"
  for strategy in "${STRATEGIES[@]}"; do
    run -0 in_guest "cd /; $unlocked env PATH=/run/bin:/usr/bin round-trip $SAMPLE $RXE_IP:30049 /dev/shm/ours" \
      "registration=$strategy,safety=none,pinning=on-demand"
    [[ $output =~ fabric\ +verbs && $output =~ pinning\ +on-demand && $output =~ prefetches\ +[1-9] ]]
  done
}

@test "Linux's server reads and writes memory that is paged on demand" {
  run -0 in_guest "round-trip $SAMPLE $RXE_IP /export pinning=on-demand"
  [[ $output =~ fabric\ +verbs && $output =~ pinning\ +on-demand ]]
}

@test "the self-test tries on-demand paging, and reaches Linux's server through the device" {
  run -0 in_guest "keyhole doctor --self-test --json nfs://$RXE_IP/export 2>/dev/null"
  json_holds '.passed and .server[0].figures.fabric == "verbs" and (.devices[] | select(.driver == "rxe") |
    .features.on_demand_paging.works and any(.ports[0].steps[]; .step == "on-demand" and .result == "ok"))' <<<"$output"
}
