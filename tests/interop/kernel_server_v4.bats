#!/usr/bin/env bats
# Our client against the Linux kernel's NFS server by version 4, and beside Linux's client.

source "$BATS_TEST_DIRNAME/guest.bash"

setup_file() {
  guest start-nfsd
  share_mount_inputs
  install_for_everyone
}

setup() { in_guest "mkdir -p -m 777 /export/work /run/{one,two,linux}"; }

teardown() {
  # Bats shows this only after a failure.
  guest "tail -v -n 20 /run/{one,two}.log; rm -f /run/{one,two}.log; dmesg | tail -n 20" || true
  guest "umount -f /run/linux || umount -l /run/linux; umount -l /mnt /run/{one,two}; stop-keyhole ours;" \
    "rm -rf /export/work /dev/shm/served*; echo 1 >/proc/sys/fs/leases-enable" >/dev/null || true
}

@test "every size and scattering, under every strategy" {
  local filter='All/IoMatrix*'
  [[ -n ${KEYHOLE_TEST_FULL:-} ]] || filter+=_plain_pinned_rinv
  for address in "$RXE_IP" "$GUEST_IP"; do
    guest_unit_tests "$address" "$filter" "KEYHOLE_TEST_NFS=4.2 KEYHOLE_TEST_SERVER=nfs://$address/export"
  done
}

@test "every file command works by 4.2 on siw, and by 4.1 over TCP" {
  in_guest "use-tools nfs://$GUEST_IP/export/work /export/work vers=4.2,fabric=verbs $INPUTS/tree"
  in_guest "use-tools nfs://127.0.0.1/export/work /export/work vers=4.1,proto=tcp $INPUTS/tree"
}

@test "a mount takes 4.2, and has holes, copies and extended attributes" {
  in_guest "keyhole mount nfs://$RXE_IP/export/work /mnt; use-extensions /mnt /export/work"
  in_guest "getfattr --absolute-names --only-values -n user.keyhole.stats /mnt" | json_holds '.vers == "4.2" and .device == "rxe0"'
}

@test "random calls by several users get the answers that Linux's client gets by 4.2" {
  in_guest "echo 1 >/proc/sys/fs/protected_hardlinks; echo 0 >/proc/sys/fs/protected_symlinks;" \
    "mount -t nfs -o vers=4.2,rdma $RXE_IP:/work /run/linux;" \
    "keyhole mount -o vers=4.2,allow_other nfs://$RXE_IP/work /mnt"
  for seed in ${KEYHOLE_SEED:-$(seq "$([[ -z ${KEYHOLE_TEST_FULL:-} ]] && echo 2 || echo 10)")}; do
    in_guest "mkdir -m 777 /run/linux/theirs-$seed /mnt/ours-$seed;" \
      "twin linux-v4 $seed 1000 {/run/linux,/export/work}/theirs-$seed {/export/work,/mnt}/ours-$seed"
  done
}

@test "a folder that may be read but not searched shows its names by 4.2" {
  in_guest "install -d -m 744 /export/work/folder; touch /export/work/folder/name;" \
    "keyhole mount -o vers=4.2,allow_other nfs://$RXE_IP/work /mnt;" \
    "[[ \$(setpriv --reuid 1001 --regid 1001 --clear-groups ls /mnt/folder) == name ]]"
}

# mount_with_log NAME URL: at /run/NAME. In the background it would log to syslog, which the guest lacks.
mount_with_log() {
  in_guest "keyhole mount -f $2 /run/$1 >/run/$1.log 2>&1 </dev/null &" \
    "until mountpoint -q /run/$1; do kill -0 \$!; sleep 0.1; done"
}

# count_through_restart DATABASE COMMAND: writers on the three mounts, and COMMAND once they are under way.
count_through_restart() {
  in_guest "count-in-sqlite 15 /run/{one,two,linux}/db & writers=\$!;" \
    "until [[ -s $1 ]] && ((\$(od -An -tu4 --endian=big -j 24 -N 4 $1) > 8)); do kill -0 \$writers; sleep 0.05; done;" \
    "$2; wait \$writers"
}

@test "SQLite on two mounts and on Linux's client keeps every commit through a restart of Linux's server" {
  mount_with_log one "nfs://$RXE_IP/work"
  mount_with_log two "nfs://$GUEST_IP/work"
  in_guest "mount -t nfs $RXE_IP:/work /run/linux"
  # A delegation that came with Linux's reclaim would keep ours out. See docs/nfs4-client.md.
  count_through_restart /export/work/db \
    "echo 0 >/proc/sys/fs/leases-enable; rpc.nfsd 0; rpc.nfsd --rdma=20049 --lease-time 15 --grace-time 15 4"
}

@test "and so it does through kill -9 of ours" {
  local serve="start-keyhole ours keyhole-server /dev/shm/served --rw --no-root-squash --listen $RXE_IP --allow $RXE_IP"
  serve+=" --rdma-port 30049 --tcp-port 30050 --state-dir /dev/shm/served.state"
  in_guest "mkdir /dev/shm/served; $serve; mount -t nfs -o rdma,port=30049 $RXE_IP:/dev/shm/served /run/linux"
  for point in one two; do mount_with_log $point "nfs://$RXE_IP:30049/dev/shm/served"; done
  count_through_restart /dev/shm/served/db "stop-keyhole ours KILL; $serve"
}
