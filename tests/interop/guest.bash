# shellcheck shell=bash
# shellcheck disable=SC2034  # the tests read these variables
# What the tests that run beside the guest share. See rdma-vm.

source "$(dirname "${BASH_SOURCE[0]}")/../client/mount.bash"

SAMPLE=/dev/shm/sample
INPUTS=/dev/shm/inputs
KERNEL_EXPORT="/export?mountport=20048"

AS_NOBODY="prlimit --memlock=8388608 setpriv --reuid=65534 --regid=65534 --clear-groups"

in_guest() { guest "PATH=$ROOT/build/bin:$SCRIPTS:\$PATH; set -eo pipefail; $*"; }

prepare_guest() {
  guest start-nfsd
  in_guest "$(declare -f make_sample_tree); [[ -e $SAMPLE ]] || make_sample_tree $SAMPLE"
}

# Into /run/bin, since the checkout may be closed to other users.
install_for_everyone() {
  in_guest "[[ -e /run/bin ]] || install -D -m 755 -t /run/bin $ROOT/build/bin/keyhole{,-server}" \
    "$ROOT/build/tests/server-tests $VM_SHARE/bin/* $ROOT/tests/client/scripts/use-mount"
}

share_mount_inputs() {
  make_mount_inputs "$VM_SHARE/inputs"
  in_guest "[[ -e $INPUTS ]] || { mkdir $INPUTS; cp -r $VM_SHARE/inputs/{headers.*,tree} $INPUTS; chmod -R a+rX $INPUTS; }"
}

# guest_googletest COMMAND...: some test must pass, and none may skip but for the reasons that match $MAY_SKIP.
# shellcheck disable=SC2154  # run sets status and output
guest_googletest() {
  run in_guest "export KEYHOLE_TEST_FULL=${KEYHOLE_TEST_FULL:-} TEST_TMPDIR=/dev/shm; $* --gtest_brief=1"
  ((status == 0))
  [[ $output =~ PASSED\ +\]\ [1-9] ]]
  (($(sed -n '/: Skipped$/{n;p}' <<<"$output" | grep -cvE "${MAY_SKIP:-^$}") == 0))
}

# guest_unit_tests ADDRESS FILTER [NAME=VALUE...]
guest_unit_tests() {
  guest_googletest "KEYHOLE_TEST_VERBS=$1 ${*:3} $ROOT/build/tests/unit-tests --gtest_filter='$2'"
}
