#!/usr/bin/env bats
# The tools and the mount in the guest: against Linux's server over RDMA, and where root is needed.

source "$BATS_TEST_DIRNAME/guest.bash"

setup_file() {
  guest start-nfsd
  share_mount_inputs
  install_for_everyone
}

teardown() { guest "umount -l /mnt; stop-keyhole ours; umount /dev/shm/small; rm -rf /export/work" >/dev/null || true; }

# serve SIZE: on a file system of its own.
serve() {
  in_guest "mkdir -p /dev/shm/small; mount -t tmpfs -o size=$1 none /dev/shm/small;" \
    "start-keyhole ours keyhole-server /dev/shm/small --rw --no-root-squash --rdma-port 30049 --tcp-port 0"
  URL=nfs://127.0.0.1:30049/dev/shm/small
}

@test "every file command works against Linux's server on rxe" {
  in_guest "mkdir /export/work; use-tools nfs://$RXE_IP/export/work /export/work fabric=verbs $INPUTS/tree"
}

@test "tar, git, fio, a compiler and random I/O work on a mount of Linux's server" {
  for address in "$RXE_IP" ${KEYHOLE_TEST_FULL:+"$GUEST_IP"}; do
    in_guest "mkdir -p /export/work; EXERCISES=300 work-on-mount nfs://$address/export/work /export/work fabric=verbs $INPUTS"
  done
}

@test "a user mounts without root" {
  serve 16M
  in_guest "mkdir -p -m 777 /dev/shm/own; chown nobody /dev/shm/own; cd /; $AS_NOBODY sh -ec '" \
    "/run/bin/keyhole mount $URL /dev/shm/own; echo data >/dev/shm/own/file; fusermount3 -u /dev/shm/own';" \
    "[[ \$(stat -c %u:%s /dev/shm/small/file) == 65534:5 ]]"
}

@test "from fstab with allow_other, each user calls as themselves" {
  serve 16M
  in_guest "ln -sf $ROOT/build/bin/mount.keyhole /sbin/; cd /;" \
    "echo '127.0.0.1:/dev/shm/small /mnt keyhole port=30049,allow_other,_netdev,nofail 0 0' >/etc/fstab; mount /mnt;" \
    "install -m 600 /etc/passwd /mnt/secret; $AS_NOBODY sh -ec 'echo data >/mnt/file; ! cat /mnt/secret';" \
    "[[ \$(stat -c %u /dev/shm/small/file) == 65534 ]]"
}

@test "a full disk gives ENOSPC and a failing status, from cp, close and fsync" {
  serve 1M
  in_guest "head -c 3M /dev/urandom >/dev/shm/large; keyhole mount $URL /mnt"
  for writer in "keyhole cp /dev/shm/large $URL/file" "dd if=/dev/shm/large of=/mnt/file bs=3M" \
    "dd if=/dev/shm/large of=/mnt/file bs=3M conv=fsync"; do
    run -1 in_guest "$writer"
    [[ $output == *"No space left on device"* ]]
  done
}
