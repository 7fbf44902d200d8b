#!/usr/bin/env bats
# The state folders and the file handles that earlier releases wrote, on today's server.

source "$BATS_TEST_DIRNAME/state.bash"

# check_handles SERVER: nothing is looked up first, as with a client that has stayed mounted.
check_handles() {
  local list frozen server uid handle name _
  for list in "$BATS_TEST_DIRNAME"/[0-9]*/handles.txt; do
    frozen=$(dirname "$list")
    stop_server TERM
    gzip -dc "$frozen/disk.ext4.gz" >disk.ext4
    rm -rf root/state
    cp -r "$frozen/state" root/state
    serve_disk "$1"
    grep "^$1 " "$list" >expected
    while read -r server uid handle name _; do
      echo "$server $uid $handle $name $(answer_to "$handle" "$uid")"
    done <expected >answers
    diff -u expected answers
    cmp "$frozen/state/handle-key" root/state/handle-key
  done
}

@test "old handles open on a server that asks the kernel for their files" {
  check_handles root
}

@test "they open on an unprivileged server, which knows from the old journals who made each file" {
  check_handles unprivileged
}

@test "those that hold a time of birth open on a server that is refused the kernel's handles" {
  check_handles by-birth
}
