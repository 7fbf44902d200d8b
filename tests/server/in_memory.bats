#!/usr/bin/env bats
# An export on tmpfs, whose calls the event loop runs itself.

source "$BATS_TEST_DIRNAME/../client/mount.bash"

setup() {
  umask 022
  cd "$BATS_TEST_TMPDIR" || return
  chmod 755 .
  EXPORT=$(mktemp -d -p /dev/shm)
  chmod 777 "$EXPORT"
  start_server --rw --no-root-squash
}

teardown() {
  end_mounts
  stop_server TERM
  rm -r "$EXPORT"
}

on_workers() { server_counters | jq '(.calls | add - .NULL) + .compounds - .calls_on_loop'; }

# check_workers VERSION
check_workers() {
  mount_at mnt "vers=$1"
  touch mnt/first # by version 4, a client's first open is recorded on the disk
  head -c 20M /dev/zero | tee "$EXPORT/replaced" "$EXPORT/removed" >"$EXPORT/cut"
  before=$(on_workers)
  mkdir mnt/folder
  echo data >mnt/folder/file
  mv mnt/folder/file mnt/small
  (($(on_workers) == before))
  mv mnt/small mnt/replaced
  rm mnt/removed
  truncate -s 1 mnt/cut
  (($(on_workers) == before + 3))
  [[ $(cd "$EXPORT" && stat -c '%n %s' cut re*) == $'cut 1\nreplaced 5' ]]
}

@test "by version 3 changes need no worker, unless they free much memory" { check_workers 3; }
@test "nor do they by version 4" { check_workers 4.2; }

open_files() { server_counters | jq .open_files; }
keeps_many_after_a_scan() { keyhole cp -r "$URL" "$(mktemp -d -p .)" && (($(open_files) > 16)); }

@test "small files that are read once are not kept open, and those that are read again are" {
  for name in {1..100}; do echo "$name" >"$EXPORT/$name"; done
  keyhole cp -r "$URL" copy
  diff -r "$EXPORT" copy
  (($(open_files) <= 16))
  await keeps_many_after_a_scan
}

@test "LOOKUPs that arrive together each find the name in their own directory" {
  for folder in {1..20}; do
    mkdir "$EXPORT/$folder"
    for name in {1..5}; do echo "$folder/$name" >"$EXPORT/$folder/$name"; done
  done
  PYTHONPATH=$ROOT/build/python /usr/bin/python3 -c 'import keyhole, sys
paths = sys.argv[2:]
assert keyhole.Client(sys.argv[1]).read_files(paths) == [f"{path}\n".encode() for path in paths]' "$URL" {1..20}/{1..5}
  server_counters | json_holds '.calls.LOOKUP == 120 and .calls.GETATTR <= 1'
}

@test "random calls by several users match a model" {
  needs_root
  mount_at mnt allow_other
  for seed in 1 2; do
    mkdir -m 777 "model-$seed" "mnt/$seed"
    timeout 300 twin local "$seed" 2000 "model-$seed"{,} {"$EXPORT",mnt}/"$seed"
  done
}
