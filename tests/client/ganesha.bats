#!/usr/bin/env bats
# The tools and the mount against NFS-Ganesha, over TCP.

source "$BATS_TEST_DIRNAME/mount.bash"

setup() {
  ((EUID == 0)) || skip "Ganesha needs root"
  make_mount_inputs "$BATS_FILE_TMPDIR"
  EXPORT=$BATS_TEST_TMPDIR/export
  mkdir -p "$EXPORT"
}

@test "every file command works, with MOUNT found through rpcbind" {
  with-ganesha "$EXPORT" use-tools "nfs://127.0.0.1$EXPORT" "$EXPORT" proto=tcp "$BATS_FILE_TMPDIR/tree" 3>&-
}

@test "tar, git, fio, a compiler and random I/O work on the mount" {
  with-ganesha "$EXPORT" work-on-mount "nfs://127.0.0.1$EXPORT" "$EXPORT" proto=tcp "$BATS_FILE_TMPDIR" 3>&-
}
