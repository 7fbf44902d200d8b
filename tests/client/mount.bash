# shellcheck shell=bash
# What the tests of the mount share.

source "$(dirname "${BASH_SOURCE[0]}")/../support/programs.bash"
SCRIPTS=$ROOT/tests/client/scripts:$ROOT/build/tests
PATH=$SCRIPTS:$PATH

# make_mount_inputs FOLDER: a tarball and a git bundle of real headers, and a tree with odd attributes.
make_mount_inputs() {
  [[ ! -e $1/tree ]] || return 0
  mkdir -p "$1/source"
  tar -czf "$1/headers.tar.gz" -C /usr/include rdma linux/netfilter_bridge
  tar -xf "$1/headers.tar.gz" -C "$1/source"
  git -C "$1/source" init -q
  git -C "$1/source" add .
  git -C "$1/source" -c user.name=test -c user.email=test@localhost commit -qm headers
  git -C "$1/source" bundle create -q "$1/headers.bundle" HEAD
  make_sample_tree "$1/tree"
  chmod 0404 "$1/tree/1.bin"
  chmod 1770 "$1/tree/empty folder"
  touch -h -d @1000000000.123456789 "$1/tree/"{link,0.bin,headers}
}
