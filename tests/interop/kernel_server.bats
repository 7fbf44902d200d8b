#!/usr/bin/env bats
# Our client against the Linux kernel's NFS server.

source "$BATS_TEST_DIRNAME/guest.bash"

setup_file() { prepare_guest; }

@test "every size and scattering, under every strategy, on rxe" {
  guest_unit_tests "$RXE_IP" 'All/IoMatrix*' "KEYHOLE_TEST_SERVER='nfs://$RXE_IP$KERNEL_EXPORT'"
}

@test "every size and scattering, under every strategy, on siw" {
  guest_unit_tests "$GUEST_IP" 'All/IoMatrix*' "KEYHOLE_TEST_SERVER='nfs://$GUEST_IP$KERNEL_EXPORT'"
}

@test "cp on rxe under every strategy, with MOUNT found through rpcbind" {
  for strategy in "${STRATEGIES[@]}"; do
    run -0 in_guest "round-trip $SAMPLE $RXE_IP /export registration=$strategy,safety=none"
    [[ $output =~ device\ +rxe0 ]]
  done
}

@test "cp on siw and over TCP" {
  run -0 in_guest "round-trip $SAMPLE $GUEST_IP /export fabric=verbs"
  [[ $output =~ device\ +siw0 ]]
  in_guest "round-trip $SAMPLE $GUEST_IP /export proto=tcp"
}

@test "our iwarp, outside the guest, copies to and from it through siw under every strategy" {
  make_sample_tree "$VM_SHARE/tree"
  for options in "${STRATEGIES[@]/#/safety=none,registration=}" crc=off inline=1K; do
    run -0 keyhole cp -r --stats -o "$options" "$VM_SHARE/tree" "nfs://$GUEST_IP/export/outside"
    [[ $output =~ fabric\ +iwarp ]]
    keyhole cp -r -o "$options" "nfs://$GUEST_IP/export/outside" "$BATS_TEST_TMPDIR/back"
    diff -r --no-dereference "$VM_SHARE/tree" "$BATS_TEST_TMPDIR/back"
    in_guest "diff -r --no-dereference $VM_SHARE/tree /export/outside; rm -r /export/outside"
    rm -r "$BATS_TEST_TMPDIR/back"
  done
}

@test "it invalidates our frwr keys remotely" {
  in_guest "cp $SAMPLE/3000001.bin /export/remote"
  run -0 keyhole cp --stats -o registration=frwr "nfs://$GUEST_IP/export/remote" /dev/null
  [[ $output =~ remote_invalidations\ +[1-9] ]]
}

@test "one client uses rxe and siw at once" {
  local both="remoteports=$RXE_IP~$GUEST_IP,spread_reads,spread_writes,fabric=verbs"
  run -0 in_guest "round-trip $SAMPLE $RXE_IP /export $both"
  [[ $output =~ path\ +[1-9][0-9]?%.*up,\ over\ verbs\ on\ rxe0.*path\ +[1-9][0-9]?%.*up,\ over\ verbs\ on\ siw0 ]]
}
