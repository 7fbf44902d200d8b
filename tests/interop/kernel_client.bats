#!/usr/bin/env bats
# The Linux kernel's NFS client against our server, mounted with the line that the server prints.

source "$BATS_TEST_DIRNAME/guest.bash"

WORK=/dev/shm/served

setup_file() {
  share_mount_inputs
  install_for_everyone
}

teardown() {
  guest "umount -f -l /mnt; stop-keyhole ours; rm -rf $WORK" || true
  stop_server TERM
}

# serve ADDRESS [COMMAND PREFIX]: sets ANNOUNCEMENT.
serve() {
  ANNOUNCEMENT=$(in_guest "mkdir -p -m 1777 $WORK /dev/shm/state; start-keyhole ours ${2:-} /run/bin/keyhole-server" \
    "$WORK --rw --listen $1 --allow $1 --rdma-port 30049 --tcp-port 30050 --threads 2 --state-dir $WORK.${2:+un}privileged")
}

# mount_as_announced PROTOCOL
mount_as_announced() {
  in_guest "$(grep '^mount ' <<<"$ANNOUNCEMENT"); grep ' /mnt .*,proto=$1,' /proc/mounts"
}

work_as_a_user() { in_guest "$AS_NOBODY /run/bin/use-mount /mnt $INPUTS/headers.tar.gz $INPUTS/headers.bundle"; }

counters() {
  in_guest "kill -USR1 \$(</run/ours.pid); until grep '^{' /run/ours.log; do sleep 0.1; done"
}

@test "tar, git and fio work over rxe" {
  serve "$RXE_IP"
  mount_as_announced rdma
  work_as_a_user
  counters | json_holds '.rdma.shared_receives == .rdma.calls and .rdma.calls > 1000'
}

@test "tar, git and fio work over siw" {
  serve "$GUEST_IP"
  [[ $ANNOUNCEMENT == *"verbs on"* ]]
  mount_as_announced rdma
  work_as_a_user
  counters | json_holds '.rdma.shared_receives == .rdma.calls and .rdma.calls > 1000'
}

@test "tar, git and fio work from siw to our iwarp, outside the guest" {
  mkdir -m 1777 "$BATS_TEST_TMPDIR/export"
  start_server --rw --fabric iwarp --listen "$HOST_IP" --allow "$GUEST_IP"
  ANNOUNCEMENT=$(<"$SERVER_LOG")
  mount_as_announced rdma
  work_as_a_user
}

@test "tar, git and fio work over TCP, with an unprivileged server" {
  serve 127.0.0.1 "$AS_NOBODY"
  mount_as_announced tcp
  work_as_a_user
}

@test "a client writes on through kill -9 and a restart, and keeps its open files and its folder" {
  for setting in "$RXE_IP rdma" "127.0.0.1 tcp $AS_NOBODY"; do
    read -r address protocol prefix <<<"$setting"
    serve "$address" "$prefix"
    mount_as_announced "$protocol"
    in_guest "head -c 24M /dev/urandom >/dev/shm/data; rm -f /dev/shm/go; mkfifo /dev/shm/go"
    in_guest "$AS_NOBODY /run/bin/write-through-restart /mnt /dev/shm/data /dev/shm/go" &
    in_guest "timeout 60 sh -c 'until [ -s $WORK/a/b/data ]; do sleep 0.01; done'; stop-keyhole ours KILL"
    (($(in_guest "stat -c %s $WORK/a/b/data") < 24 << 20))
    serve "$address" "$prefix"
    in_guest "echo >/dev/shm/go"
    wait $!
    in_guest "cmp /dev/shm/data $WORK/a/b/data; umount /mnt; stop-keyhole ours; rm -r $WORK /dev/shm/data"
  done
}
