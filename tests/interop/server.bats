#!/usr/bin/env bats
# Our server beside Linux's, and on file systems and as users that this machine may not have.

source "$BATS_TEST_DIRNAME/guest.bash"

setup_file() {
  guest start-nfsd
  install_for_everyone
}

teardown() { guest "umount /mnt; rm -rf /dev/shm/disk" || true; }

# The full form adds only seeds to the model of version 4's state, which would keep the emulated guest for too long.
server_tests_pass_on_mnt() {
  local KEYHOLE_TEST_FULL=
  for user in "" "$AS_NOBODY"; do
    guest_googletest "chmod 1777 /mnt; cd /; TEST_TMPDIR=/mnt $user /run/bin/server-tests --gtest_filter='$1'"
  done
}

@test "random operations get the answers that Linux's server gives, and leave the same tree" {
  in_guest "echo 0 >/proc/sys/fs/protected_hardlinks"
  guest_googletest "$ROOT/build/tests/differential-test"
}

# bats test_tags=full
@test "as root and as a user, the server's suites pass on ext4" {
  in_guest "truncate -s 64M /dev/shm/disk; mkfs.ext4 -q /dev/shm/disk; mount -o loop /dev/shm/disk /mnt"
  server_tests_pass_on_mnt '-All/*'
}

@test "as root and as a user, handles and cookies last on tmpfs" {
  in_guest "mount -t tmpfs tmpfs /mnt"
  server_tests_pass_on_mnt 'Handles*:Containment*:*Cookies*'
}

@test "as root and as a user, handles and cookies last on overlayfs" {
  in_guest "mkdir -p /dev/shm/disk/{lower,upper,work}; cd /dev/shm/disk;" \
    "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay /mnt"
  server_tests_pass_on_mnt 'Handles*:Containment*:*Cookies*'
}

@test "a client keeps its files through a copy-up and a restart on overlayfs, and on a whole file system" {
  for kind in "overlay -o lowerdir=lower,upperdir=upper,workdir=work" tmpfs; do
    in_guest "mkdir -p /dev/shm/disk/{lower/a,upper,work,merged}; cd /dev/shm/disk; echo old >lower/a/file;" \
      "mount -t $kind none merged; [[ -e merged/a ]] || cp -r lower/a merged;" \
      "serve() { start-keyhole ours keyhole-server merged --rw --no-root-squash --rdma-port 0 --tcp-port 30050; };" \
      "eval \"\$(serve | grep ^mount)\"; exec 3</mnt/a/file 4>>/mnt/a/file; echo new >&4; sync /mnt/a/file;" \
      "stop-keyhole ours KILL; mv merged/a/file merged/moved; serve 3<&- 4>&-; echo newer >&4; exec 4>&-;" \
      "[[ \$(dd iflag=direct status=none <&3 | xargs) == 'old new newer' ]]; exec 3<&-;" \
      "umount /mnt; stop-keyhole ours; umount merged; rm -r /dev/shm/disk"
  done
}

@test "files of different overlay layers that share an inode number keep their own handles" {
  in_guest "mkdir -p /dev/shm/disk/{lower,top,merged}; cd /dev/shm/disk; mount -t tmpfs none lower; mount -t tmpfs none top;" \
    "mkdir top/{upper,work}; for n in {1..20}; do echo low >lower/low\$n; echo up >top/upper/up\$n; done;" \
    "mount -t overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work,xino=off none merged;" \
    "start-keyhole ours keyhole-server merged --rdma-port 0 --tcp-port 30050;" \
    "keyhole cp -r -o proto=tcp nfs://127.0.0.1:30050\$PWD/merged copy; diff -r merged copy;" \
    "stop-keyhole ours; umount merged lower top"
}

@test "several loops share receives on rxe and on siw" {
  for address in "$RXE_IP" "$GUEST_IP"; do
    # Not on tmpfs, which has no sync for a test to hold up.
    guest_googletest "TEST_TMPDIR=/var/tmp KEYHOLE_TEST_VERBS=$address /run/bin/server-tests --gtest_filter='All/*'"
  done
}
