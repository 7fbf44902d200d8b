#!/usr/bin/env bats
# The server as an administrator runs it: with rpcbind, and from its package under systemd.

source "$BATS_TEST_DIRNAME/guest.bash"

setup() {
  cd "$BATS_TEST_TMPDIR" || return
  OTHERS=()
}

teardown() {
  guest "umount -f -l /mnt; stop-systemd" || true
  stop_server TERM
  ((${#OTHERS[@]} == 0)) || kill "${OTHERS[@]}"
}

@test "Linux mounts with no port options, crosses a mount point, and loses a right at a reload" {
  needs_root
  mkdir -m 777 export export/disk
  unshare --mount sh -c 'mount -t tmpfs run /run && mkdir /run/rpcbind && mount -t tmpfs disk export/disk && exec rpcbind -f' 3>&- &
  OTHERS=($!)
  INSIDE=(nsenter --target $! --mount "--wdns=$PWD")
  await rpcinfo -p "$HOST_IP"
  EXPORTS=$PWD/exports RDMA_PORT=20049
  echo "$PWD/export $GUEST_IP(rw,no_root_squash,crossmnt)" >exports
  start_server --listen "$HOST_IP" --rpcbind on
  local folder=$PWD protocol
  cd /
  for protocol in tcp rdma; do
    in_guest "umount -q -l /mnt || true; mount -o vers=3,nolock$([[ $protocol == tcp ]] || echo ,rdma) $HOST_IP:$folder/export /mnt
      grep ' /mnt .*,proto=$protocol,' /proc/mounts; echo $protocol | tee /mnt/file >/mnt/disk/file"
    holds "$folder/export/file" $protocol
    [[ $("${INSIDE[@]}" cat export/disk/file) == "$protocol" ]]
  done
  is_empty "$folder/export/disk"
  sed -i s/rw,/ro,/ "$folder/exports"
  kill -HUP "$SERVER"
  await grep -q reloaded "$SERVER_LOG"
  run -1 in_guest "echo more >>/mnt/disk/file"
  [[ $output == *"Permission denied"* ]] # Linux's word for what ACCESS withholds
  [[ $("${INSIDE[@]}" cat export/disk/file) == rdma ]]
}

# under_systemd SHELL-LINE: in the namespaces of the systemd that start-systemd has started.
under_systemd() { in_guest "nsenter --target \$(</run/systemd.pid) --all bash -ec $(printf %q "$*")"; }
property() { under_systemd "systemctl show --value -p $1 keyhole-server"; }

# $KEYHOLE_OLD_PACKAGE can name an earlier release's package to upgrade from.
# bats test_tags=full
@test "under systemd the package's server reloads, survives a kill, and is restarted by an upgrade" {
  cpack --config "$ROOT/build/CPackConfig.cmake" -B package >&2
  cp package/keyhole_*.deb "$VM_SHARE/new.deb"
  cp "${KEYHOLE_OLD_PACKAGE:-$VM_SHARE/new.deb}" "$VM_SHARE/old.deb"
  cd /
  in_guest start-systemd
  local install="dpkg --install --no-triggers --force-depends" first
  under_systemd "$install $VM_SHARE/old.deb; mkdir -p /etc/keyhole /run/share /run/mounted; echo hello >/run/share/file
    echo '/run/share 127.0.0.1(ro)' >/etc/keyhole/exports; systemctl daemon-reload; systemctl start keyhole-server
    mount -o vers=3,nolock,noac,port=2049,mountport=2049,tcp 127.0.0.1:/run/share /run/mounted"
  first=$(property MainPID)
  under_systemd "$install $VM_SHARE/new.deb; grep hello /run/mounted/file"
  [[ $(property MainPID) != "$first" && $(property ActiveState) == active ]]

  first=$(property MainPID)
  under_systemd "echo '/run/share 127.0.0.1(rw,no_root_squash)' >/etc/keyhole/exports; systemctl reload keyhole-server"
  await under_systemd "mkdir /run/mounted/made"
  run ! under_systemd "echo '/run/share *(' >/etc/keyhole/exports; systemctl reload keyhole-server"
  under_systemd "rmdir /run/mounted/made; echo '/run/share *' >/etc/keyhole/exports"
  [[ $(property MainPID) == "$first" ]]

  under_systemd "kill -KILL $first; grep hello /run/mounted/file; umount /run/mounted; showmount -e 127.0.0.1 | grep /run/share"
  (($(property NRestarts) == 1))
  under_systemd "dpkg --purge --no-triggers keyhole; ! systemctl is-active keyhole-server"
  under_systemd "test -s /etc/keyhole/exports; ls /var/lib/keyhole/*"
}
