# shellcheck shell=bash
# A server on a frozen disk, and calls that carry a handle as it is given.

source "$(dirname "${BASH_SOURCE[0]}")/../client/mount.bash"

# The server sees ./root as /mnt, since a handle may depend on the path of its export.
setup() {
  needs_root
  cd "$BATS_TEST_TMPDIR" || return
  mkdir -p root/{disk,by-path,overlay,empty,state}
  cp "$(type -P keyhole-server)" root/server
  EXPORTS=/mnt/exports
  printf '/mnt/%s 127.0.0.1(rw,insecure,no_root_squash%s)\n' disk ,fsid=1 by-path "" overlay ,fsid=2 >root/exports
}

teardown() { stop_server TERM; }

# start_server calls this in the background. The mounts and the loop device end with the server.
keyhole-server() {
  # shellcheck disable=SC2016  # for the inner shell
  exec unshare --mount sh -ec 'mount --rbind root /mnt
    mount -o loop disk.ext4 /mnt/disk
    mount --bind /mnt/disk/part /mnt/by-path
    mount -t overlay -o lowerdir=/mnt/disk/layer:/mnt/empty,xino=on overlay /mnt/overlay
    cd /
    exec "$@"' - "${LAUNCHER[@]}" /mnt/server --state-dir /mnt/state "$@"
}

# serve_disk root|unprivileged|by-birth: the last is refused the kernel's handles, as in a sandbox.
serve_disk() {
  stop_server TERM
  RDMA_PORT='' TCP_PORT=''
  chown -R 1001 root/state
  LAUNCHER=()
  [[ $1 == root ]] || LAUNCHER=(setpriv --reuid 1001 --regid 1001 --clear-groups)
  if [[ $1 == by-birth ]]; then
    cc -x c - -shared -fPIC -o root/no-handles.so \
      <<<$'#include <errno.h>\nint name_to_handle_at(void) { errno = EOPNOTSUPP; return -1; }'
    LAUNCHER+=(env LD_PRELOAD=/mnt/no-handles.so)
  fi
  # shellcheck disable=SC2119  # no flags
  start_server
}

# Messages are in hexadecimal, so a word of XDR is 8 digits.
words() { printf '%08X' "$@"; }
as_digits() { basenc --base16 -w 0; }
opaque() {
  local padding=000000
  echo "$(words $((${#1} / 2)))$1${padding:0:(8 - ${#1} % 8) % 8}"
}

# call PROGRAM PROCEDURE UID ARGUMENTS: prints the results, which start with their status.
call() {
  local message socket size
  message=$(words 1 0 2 "$1" 3 "$2" 1 20 0 0 "$3" "$3" 0 0 0)$4
  exec {socket}<>"/dev/tcp/127.0.0.1/$TCP_PORT"
  basenc --base16 -d <<<"$(words $((0x80000000 + ${#message} / 2)))$message" >&"$socket"
  size=$(timeout 30 head -c 4 <&"$socket" | as_digits)
  timeout 30 head -c $((0x$size - 0x80000000)) <&"$socket" | as_digits | cut -c 49-
  exec {socket}>&-
}

# answer_to HANDLE UID: the type and the inode, and what that user can read of a file.
answer_to() {
  local found data
  found=$(call 100003 1 "$2" "$(opaque "$1")")
  case ${found:0:8} in
    00000000) echo -n "type $((0x${found:8:8})) inode $((0x${found:112:16}))" ;;
    00000046) echo stale && return ;;
    *) echo "status $((0x${found:0:8}))" && return ;;
  esac
  ((0x${found:8:8} == 1)) || { echo && return; }
  data=$(call 100003 6 "$2" "$(opaque "$1")$(words 0 0 100)")
  case ${data:0:8} in
    00000000) echo " holds $(basenc --base16 -d <<<"${data:208:2 * 0x${data:200:8}}")" ;;
    0000000D) echo " denied" ;;
    *) echo " status $((0x${data:0:8}))" ;;
  esac
}
