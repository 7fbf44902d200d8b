#!/usr/bin/env bats
# The fio engine on verbs, against the kernel's server.

source "$BATS_TEST_DIRNAME/guest.bash"

setup_file() { guest start-nfsd; }

# verify ADDRESS OPTION...
verify() {
  run -0 in_guest "cd /run; fio --ioengine=external:$ENGINE --nfs_url=nfs://$1/export --fabric=verbs --nfs_stats=1" \
    "--rw=randwrite --bsrange=1k-256k --size=3M --iodepth=8 --end_fsync=1 --verify=crc32c --verify_fatal=1" \
    "--verify_state_save=0 --unlink=1 --output=/dev/null ${*:2}"
}

@test "verified I/O under every strategy on rxe, from forked jobs" {
  local strategy jobs=()
  for strategy in "${STRATEGIES[@]}"; do jobs+=("--name=$strategy --stonewall --registration=$strategy"); done
  verify "$RXE_IP" --safety=none "${jobs[@]}"
  for strategy in "${STRATEGIES[@]}"; do
    [[ $output == *"$strategy: device rxe0"* && $output == *"$strategy: registration $strategy"* ]]
  done
}

@test "verified I/O on siw, from threads" {
  verify "$GUEST_IP" --thread --name=job --numjobs=2
  [[ $output == *"device siw0"* ]]
}
