#!/usr/bin/env bats
# A port that goes down and a device that goes away, on an rxe device of these tests' own.

source "$BATS_TEST_DIRNAME/guest.bash"

ADDRESS=203.0.113.1
ADD_DEVICE="rdma link add rxe1 type rxe netdev dummy1"

setup_file() {
  in_guest "ip link add dummy1 type dummy; ip address add $ADDRESS/24 dev dummy1; ip link set dummy1 up; $ADD_DEVICE"
}

teardown_file() { in_guest "timeout 30 rdma link delete rxe1; ip link delete dummy1"; }

teardown() { guest stop-keyhole events; }

# await_line FILE PATTERN
await_line() { in_guest "timeout 30 bash -c 'until grep -qs \"$2\" $1; do sleep 0.1; done' || { cat $1; false; }"; }

# read_through LISTEN_ADDRESS EVENT COMMAND...: runs the commands while a client is in the middle of a file.
read_through() {
  local folder=/dev/shm/events
  in_guest "rm -rf $folder*; mkdir $folder; head -c 24M /dev/urandom >$folder/file; mkfifo $folder.go
    start-keyhole events keyhole-server $folder --no-root-squash --fabric verbs --listen $1 --allow $ADDRESS \
      --rdma-port 30149 --tcp-port 30150
    { keyhole cat 'nfs://$ADDRESS:30149$folder/file' 2>$folder.client |
      { dd bs=1 count=1 status=none; echo started >$folder.state; read -r <$folder.go; cat; } |
      cmp - $folder/file && echo equal >>$folder.state; } >/dev/null 2>&1 &"
  await_line $folder.state started
  in_guest "$3"
  await_line /run/events.log "rxe1: .*$2"
  in_guest "$4; echo >$folder.go"
  await_line $folder.state equal
}

# Only the carrier goes. If the interface is set down, the next message of the connection manager fails
# rxe's GSI queue pair for good, and then no program can connect.
@test "a port that goes down is logged by name, and a read goes on when it is back" {
  read_through 0.0.0.0 PORT_ERR "ip link set dummy1 carrier off" "ip link set dummy1 carrier on"
  await_line /run/events.log "rxe1: port 1 is up"
  await_line /dev/shm/events.client "rxe1: port 1 is down"
}

@test "a server listens again on a device that was removed and added, and its client goes on" {
  read_through $ADDRESS "was removed" "timeout 30 rdma link delete rxe1" "$ADD_DEVICE"
  await_line /run/events.log "accepting RDMA connections on $ADDRESS again"
}

@test "the same on a wildcard address" {
  read_through 0.0.0.0 "was removed" "timeout 30 rdma link delete rxe1" "$ADD_DEVICE"
}

# This comes last, since it leaves rxe1 useless.
@test "a client of Linux's server goes on over siw when its rxe path dies" {
  guest start-nfsd
  run -0 in_guest "head -c 48M /dev/urandom >/dev/shm/both
    keyhole cp -o remoteports=$ADDRESS~$GUEST_IP,spread_writes,fabric=verbs,failover=3 /dev/shm/both nfs://$ADDRESS/export/both 2>&1 &
    until [[ -n \$(find /export -maxdepth 1 -name '.*' -type f -size +1M) ]]; do sleep 0.05; done
    ip link set dummy1 down; ip address flush dev dummy1; wait \$!
    cmp /dev/shm/both /export/both; rm /dev/shm/both /export/both"
  [[ $output == *"$ADDRESS is down"* ]]
}
