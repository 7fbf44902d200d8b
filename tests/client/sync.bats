#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031  # each test sets its own operands
# `keyhole sync`. Most tests take each of its three directions in turn.

source "$BATS_TEST_DIRNAME/../support/programs.bash"

WAYS=(up down across)

setup() {
  umask 022
  cd "$BATS_TEST_TMPDIR" || return
  chmod 755 .
  start_server --rw --no-root-squash
}

teardown() {
  [[ -z ${SYNC:-} ]] || kill -KILL "$SYNC" || true
  stop_server TERM
  chmod -R u+rwx "$BATS_TEST_TMPDIR"
}

# go WAY: sets SRC and DST, the folders, and FROM and TO, their operands. Only SRC exists.
go() {
  SRC=$EXPORT/$1-src DST=$EXPORT/$1-dst FROM=$URL/$1-src TO=$URL/$1-dst
  [[ $1 != up ]] || SRC=$1-src FROM=$1-src
  [[ $1 != down ]] || DST=$1-dst TO=$1-dst
  mkdir "$SRC"
}

describe() { (cd "$1" && find . -printf '%p %M %U:%G %n %T@ %l\n' | sort); }

are_equal() {
  diff -r --no-dereference -x fifo "$SRC" "$DST"
  diff <(describe "$SRC") <(describe "$DST")
}

# syncs CONDITION [FLAG...]: it must succeed, with a summary that meets the condition.
syncs() {
  run -0 --separate-stderr keyhole sync --json "${@:2}" "$FROM" "$TO"
  json_holds "$1" <<<"$output"
}

# Modes bind it, on this machine and on the server.
as_a_user() {
  ((EUID != 0)) || set -- setpriv --reuid 1001 --regid 1001 --clear-groups "$@"
  "$@"
}
make_users_copy() {
  cp "$(command -v keyhole)" keyhole
  ((EUID != 0)) || chown -R 1001:1001 .
}

@test "it makes a copy, sends only what has changed, and can be repeated" {
  for way in "${WAYS[@]}"; do
    go "$way"
    make_sample_tree "$SRC"
    ln "$SRC/1.bin" "$SRC/headers/hard"
    mkfifo "$SRC/fifo"
    ((EUID != 0)) || chown 1234:5678 "$SRC/4095.bin"
    syncs '.files > 20 and .links == 2 and .directories >= 3'
    are_equal
    syncs '[.files, .links, .directories, .updated, .deleted] | add == 0'
    echo more >>"$SRC/4097.bin"
    chmod 600 "$SRC/0.bin"
    ln -sfn elsewhere "$SRC/link"
    syncs '.files == 1 and .bytes == 4102 and .updated == 1 and .links == 1'
    are_equal
  done
  run -0 keyhole sync "$FROM/" "$TO/"
  [[ $output == "copied 0 files (0 B), 0 folders and 0 links in "*" unchanged, 0 updated, 0 deleted, 0 failed" ]]
}

@test "without extended attributes to compare, a run that finds nothing to do makes no call for each file" {
  stop_server TERM
  KEYHOLE_TEST_NFS=3 start_server --rw --no-root-squash
  go up
  touch "$SRC"/{1..500}
  syncs '.files == 500'
  calls() { server_counters | jq '(.calls | add) + .compounds'; }
  before=$(calls)
  syncs '.unchanged == 500' -o vers=3
  (($(calls) - before < 30))
}

@test "--checksum goes by the contents alone" {
  for way in "${WAYS[@]}"; do
    go "$way"
    head -c 3000001 /dev/urandom | tee "$SRC/touched" >"$SRC/altered"
    syncs '.files == 2'
    touch "$SRC/touched"
    printf x | dd of="$DST/altered" bs=1 seek=3000000 conv=notrunc status=none
    printf y | dd of="$SRC/altered" bs=1 seek=3000000 conv=notrunc status=none
    touch -r "$SRC/altered" "$DST/altered"
    syncs '.files == 1 and .updated == 1' --checksum
    are_equal
  done
}

@test "a dry run names what a real one then does, and changes nothing" {
  for way in "${WAYS[@]}"; do
    go "$way"
    touch "$SRC"/{kept,gone,mode}
    syncs '.files == 3' --dry-run
    [[ ! -e $DST ]]
    syncs '.files == 3'
    mkdir "$SRC/folder"
    touch "$SRC/folder/"$'new\n'
    rm "$SRC/gone"
    chmod 600 "$SRC/mode"
    before=$(describe "$DST")
    run -0 keyhole sync -n --delete "$FROM" "$TO"
    [[ $output == *"copy   "*'/folder/new\x0a'*"update "*/mode*"delete "*/gone*"would copy 1 file "* ]]
    [[ $(describe "$DST") == "$before" ]]
    syncs '.files == 1 and .updated == 1 and .deleted == 1' --delete
    are_equal
  done
}

@test "--delete spares what is excluded, and does not follow a link out of the target" {
  mkdir outside
  echo kept >outside/file
  for way in "${WAYS[@]}"; do
    go "$way"
    mkdir -p "$SRC"/{was-a-link,cache,deep/cache} "$DST"/{extra/inner,logs,was-a-folder/inner}
    touch "$SRC"/{was-a-link/file,was-a-folder,a.log,cache/file,deep/cache/file} "$DST"/{extra/inner/file,logs/{b.log,other}}
    ln -s "$PWD/outside" "$DST/was-a-link"
    ln -s "$PWD/outside" "$DST/link"
    run -1 keyhole sync --exclude '*.log' --exclude /cache/ "$FROM" "$TO"
    [[ $output == *"was-a-folder: it is a folder, which only --delete replaces"* && -e $DST/extra ]]
    syncs '.deleted == 7' --delete --exclude '*.log' --exclude /cache/
    [[ $(cd "$DST" && find . ! -type d | sort | xargs) == "./deep/cache/file ./logs/b.log ./was-a-folder ./was-a-link/file" ]]
    holds outside/file kept
  done
}

@test "patterns exclude what rsync's do" {
  go up
  mkdir -p "$SRC"/{a/test_data,b/a}
  touch "$SRC"/{,a/,a/test_data/,b/,b/a/}{test_one.py,loader.py}
  for pattern in '**/test_*.py' 'a/*.py' '/a/*.py' 'a/' '/b/**.py' 'a/**/l*' '*a' 'a/***' '- loader.py'; do
    rm -rf "$DST" theirs
    keyhole sync --exclude "$pattern" "$FROM" "$TO"
    rsync -a --exclude "$pattern" "$SRC/" theirs
    diff -r "$DST" theirs
  done
}

@test "new attributes do not reach a file outside the target through a hard link" {
  go up
  touch "$SRC"/{mode,label}
  syncs '.files == 2'
  cp -al "$DST" "$EXPORT/snapshot"
  chmod 600 "$SRC/mode"
  setfattr -n user.label -v new "$SRC/label"
  syncs '.files == 2' -o vers=4.2
  [[ $(stat -c %a "$EXPORT/snapshot/mode") == 644 && -z $(getfattr -d "$EXPORT/snapshot/label") ]]
}

@test "names that are no longer one file in the source are parted in the target" {
  for way in "${WAYS[@]}"; do
    go "$way"
    for name in pair quartet; do
      echo same >"$SRC/$name"
      ln "$SRC/$name" "$SRC/$name-parted"
    done
    syncs '.files == 2'
    for name in pair quartet; do cp -p --remove-destination "$SRC/$name" "$SRC/$name-parted"; done
    for name in quartet quartet-parted; do ln "$SRC/$name" "$SRC/$name-link"; done
    chmod 600 "$SRC/quartet-parted"
    syncs '.files == 2'
    are_equal
    syncs '.unchanged == 6'
  done
}

@test "a folder that holds something excluded does not give way to a file" {
  go up
  mkdir -p "$DST/name"
  touch "$SRC/name" "$DST/name/kept.log"
  run -1 keyhole sync --delete --exclude '*.log' "$FROM" "$TO"
  [[ $output == *"name: it is a folder that could not be emptied"* && -e $DST/name/kept.log ]]
}

@test "a user who cannot give files away still follows a change of their group" {
  ((EUID == 0)) || skip "it acts as another user"
  go down
  touch "$SRC"/{1..200}
  cp "$(command -v keyhole)" keyhole
  chmod 777 .
  for group in 2000 2001; do
    chgrp -R $group "$SRC"
    setpriv --reuid 1001 --regid 1001 --groups 2000,2001 ./keyhole sync "$FROM" "$TO"
    [[ $(stat -c %u:%g "$DST"/* | sort -u) == "1001:$group" ]]
  done
}

@test "--delete deletes nothing when a part of the source cannot be read" {
  for way in "${WAYS[@]}"; do
    go "$way"
    mkdir -p "$SRC"/{a,z} "$DST"/{a,z}
    touch "$SRC"/{new,z/file} "$DST"/{extra,a/extra,z/file}
    make_users_copy
    chmod 0 "$SRC/z"
    run -1 as_a_user ./keyhole sync --delete "$FROM" "$TO"
    [[ $output == *"-src/z: Permission denied"*"nothing more is deleted"* ]]
    ls "$DST"/{new,extra,a/extra,z/file}
    chmod 755 "$SRC/z"
  done
}

@test "a folder gives way only to a file that is whole, and before anything else is deleted" {
  for way in "${WAYS[@]}"; do
    go "$way"
    mkdir -p "$SRC/a" "$DST"/{a,name}
    echo data | tee "$SRC/name" "$DST"/{extra,a/extra} >"$DST/name/file"
    make_users_copy
    chmod 0 "$SRC/name"
    # A server lets a file's owner read it whatever its mode.
    [[ $way == up ]] || chown 1002 "$SRC/name" || continue
    run -1 as_a_user ./keyhole sync --delete "$FROM" "$TO"
    [[ $output == *"-src/name: Permission denied"*"nothing more is deleted"* ]]
    ls "$DST"/{extra,a/extra,name/file}
    chmod 644 "$SRC/name"
    syncs '.files == 1 and .deleted == 4' --delete --dry-run
    syncs '.files == 1 and .deleted == 4' --delete
    are_equal
  done
}

@test "--delete keeps a file's old name when its new one cannot be written" {
  go down
  head -c 1M /dev/urandom >"$SRC/old"
  syncs '.files == 1'
  mv "$SRC"/{old,new}
  run -1 env --ignore-signal=XFSZ prlimit --fsize=65536 keyhole sync --delete "$FROM" "$TO"
  [[ $output == *"-dst/new: File too large"*"nothing more is deleted"* ]]
  lists "$DST" old
}

@test "a folder that --delete spares keeps its mode" {
  go up
  mkdir -p "$DST/extra"
  touch "$DST"/extra/{kept.log,other}
  chmod 555 "$DST/extra"
  syncs '.deleted == 1' --delete --exclude '*.log'
  [[ $(stat -c %a "$DST/extra") == 555 ]]
}

@test "so does one that it cannot remove" {
  ((EUID == 0)) || skip "it acts as another user"
  go down
  mkdir -p "$DST/roots/extra"
  chmod 555 "$DST/roots/extra"
  make_users_copy
  chown 0 "$DST/roots"
  run -1 as_a_user ./keyhole sync --delete "$FROM" "$TO"
  [[ $output == *"roots/extra: Permission denied"* && $(stat -c %a "$DST/roots/extra") == 555 ]]
}

@test "neither end may swallow the other" {
  mkdir -p "$EXPORT/outer/inner"
  echo data >"$EXPORT/outer/inner/file"
  for from in "$EXPORT" "$URL"; do
    run -1 keyhole sync --delete "$from/outer/inner" "$URL/outer"
    [[ $output == *"/outer/inner: not deleted: it is the source"* ]]
    run -1 keyhole sync "$from/outer" "$URL/outer/copy"
    [[ $output == *"into itself"* ]]
    keyhole sync --exclude /copy "$from/outer" "$URL/outer/copy"
    holds "$EXPORT/outer/inner/file" data
  done
  mkdir "$EXPORT/outer/inner/inner"
  echo nested >"$EXPORT/outer/inner/inner/file"
  run -1 keyhole sync --delete "$URL/outer/inner" "$URL/outer"
  [[ $output == *"would overwrite the source"* ]]
  holds "$EXPORT/outer/inner/file" data
  run -1 keyhole sync "$EXPORT/outer/file" "$URL/outer"
  [[ $output == *"is a folder, but the source is not"* ]]
}

@test "a target that exists inside the source is refused before anything in it is replaced" {
  mkdir -p "$EXPORT/tree/between/target"
  echo top >"$EXPORT/tree/file"
  echo kept >"$EXPORT/tree/between/target/file"
  ln -s "$EXPORT/tree/between/target" link
  refuses() {
    run -1 keyhole "$@"
    [[ $output == *"into itself"* ]]
    lists "$EXPORT/tree/between/target" file
    holds "$EXPORT/tree/between/target/file" kept
  }
  for from in "$EXPORT/tree" "$URL/tree"; do
    refuses sync "$from" "$URL/tree/between/target"
    refuses cp -r "$from/." "$URL/tree/between/target"
  done
  refuses sync "$URL/tree" link
  # No parent of the target on the server is this source.
  refuses sync "$EXPORT/.." "$URL/tree/between/target"
  keyhole sync --exclude between/ "$URL/tree" link
  holds link/file top
}

@test "a folder of the source that only has the target's name is copied" {
  go up
  mkdir "$DST" "$SRC/${DST##*/}"
  syncs '.directories == 1'
  are_equal
}

@test "the source is recognised inside the target although its top cannot be written" {
  ((EUID == 0)) || skip "it needs two users"
  mkdir -p "$EXPORT/outer/inner/folder"
  echo data >"$EXPORT/outer/inner/folder/file"
  make_users_copy
  chown 1002 "$EXPORT/outer/inner"
  for from in "${EXPORT##*/}" "$URL"; do
    run -1 as_a_user ./keyhole sync --delete "$from/outer/inner" "$URL/outer"
    [[ $output == *"/outer/inner: not deleted: it is the source"* ]]
    holds "$EXPORT/outer/inner/folder/file" data
  done
  mkdir -p "$EXPORT/outer/inner/inner/folder"
  echo nested >"$EXPORT/outer/inner/inner/folder/file"
  run -1 as_a_user ./keyhole sync "$URL/outer/inner" "$URL/outer"
  [[ $output == *"would overwrite the source"* ]]
  holds "$EXPORT/outer/inner/folder/file" data
}

@test "a folder that only has the source's inode number is filled, although it cannot be searched" {
  ((EUID == 0)) || skip "it needs file systems of its own"
  stop_server
  mkdir target
  make_users_copy
  # shellcheck disable=SC2016,SC2034  # for start_server. Each tmpfs numbers its inodes from 1.
  INSIDE=(unshare --mount sh -ec 'mount -t tmpfs tmpfs export; mkdir -p export/top/folder
    echo data >export/top/folder/file; stat -c %i export/top >inode; exec "$@"' -)
  start_server
  export -f as_a_user
  # shellcheck disable=SC2016
  run -0 unshare --mount bash -ec 'mount -t tmpfs tmpfs target; mkdir -m 0 target/folder
    [[ $(stat -c %i target/folder) == $(<inode) ]]; chown -R 1001 target
    as_a_user ./keyhole sync "$1" target; cat target/folder/file' - "$URL/top"
  [[ ${lines[-1]} == data ]]
}

@test "a source that is refused as its own target keeps its mode" {
  mkdir -m 555 "$EXPORT/tree"
  make_users_copy
  run -1 as_a_user ./keyhole sync "$URL/tree" "$URL/tree"
  [[ $output == *"into itself"* && $(stat -c %a "$EXPORT/tree") == 555 ]]
}

@test "a user keeps read-only files and folders up to date" {
  for way in "${WAYS[@]}"; do
    go "$way"
    mkdir "$SRC/folder"
    for round in first second; do
      chmod -R u+w "$SRC"
      rm -f "$SRC"/folder/*
      echo $round | tee "$SRC/folder/$round" >"$SRC/folder/file"
      chmod -R a-w "$SRC"
      make_users_copy
      as_a_user ./keyhole sync --delete "$FROM" "$TO"
      are_equal
    done
  done
}

@test "by 4.2 it follows changes of extended attributes" {
  for way in "${WAYS[@]}"; do
    go "$way"
    touch "$SRC/file"
    for name in kept changed gone; do setfattr -n user.$name -v 1 "$SRC/file"; done
    syncs '.files == 1' -o vers=4.2
    setfattr -n user.changed -v 2 "$SRC/file"
    setfattr -x user.gone "$SRC/file"
    syncs '.files == 0 and .updated == 1' -o vers=4.2
    [[ $(getfattr -d "$DST/file" | grep user | xargs) == "user.changed=2 user.kept=1" ]]
  done
}

# signal_at SIZE SIGNAL [FLAG...]: starts a slow run, and sends it the signal once a draft is that large.
signal_at() {
  has_reached() { [[ -n $(find "$DST" -name '.keyhole-*' -size "+$1") ]]; }
  env --default-signal=INT keyhole sync -o rsize=8K,wsize=8K,credits=1 "${@:3}" "$FROM" "$TO" 3>&- &
  SYNC=$!
  await_closely has_reached "$1"
  kill "-$2" $SYNC
}

stop_at() {
  signal_at "$@"
  wait $SYNC || true
  SYNC=
  [[ ! -e $DST/large ]]
}

@test "a large file is resumed after Ctrl-C or kill -9, unless its source has changed" {
  head -c 200M /dev/urandom >data
  for way in "${WAYS[@]}"; do
    go "$way"
    [[ $way != across ]] || TO+="?proto=tcp&port=$TCP_PORT"
    cp data "$SRC/large"
    mkdir "$DST"
    stop_at 130M KILL
    touch "$DST/.keyhole-0123456789abcdef"
    syncs '.resumed_bytes >= 128 * 1048576'
    are_equal
    rm "$DST/large"
    stop_at 10M INT
    draft=$(ls -A "$DST")
    ((16#${draft##*-} >= 10 << 20))
    touch -r "$SRC/large" stamp
    printf changed | dd of="$SRC/large" conv=notrunc status=none
    touch -r stamp "$SRC/large"
    [[ $way != up ]] || FROM+=/large TO+=/large
    syncs '.resumed_bytes == 0'
    diff -r "$SRC" "$DST"
    rm -r "$SRC" "$DST"
  done
}

@test "holes are kept through a resumed run, and --checksum looks into them" {
  dd if=/dev/urandom of=image bs=1M seek=1 count=100 status=none
  dd if=/dev/urandom of=image bs=1M seek=120 count=1 status=none
  truncate -s 140M image
  for way in "${WAYS[@]}"; do
    go "$way"
    [[ $way != across ]] || TO+="?proto=tcp&port=$TCP_PORT"
    cp --sparse=always image "$SRC/large"
    mkdir "$DST"
    stop_at 2M INT
    syncs '.resumed_bytes > 0'
    are_equal
    (($(du -m "$DST/large" | cut -f 1) < 110))
    syncs '.files == 0' --checksum
    printf x | dd of="$DST/large" bs=1M seek=130 conv=notrunc status=none
    touch -r "$SRC/large" "$DST/large"
    syncs '.files == 1' --checksum --dry-run
    rm -r "$SRC" "$DST"
  done
}

@test "--delete removes nothing that the source had when it was copied" {
  for change in 'mv up-src/a up-src/b' 'mv up-src old && mkdir up-src'; do
    go up
    touch "$SRC/a"
    syncs '.files == 1'
    touch "$DST/extra"
    head -c 100M /dev/urandom >"$SRC/large"
    signal_at 1M STOP --delete
    [[ ! -e $DST/large ]]
    sh -c "$change"
    kill -CONT $SYNC
    wait $SYNC
    SYNC=
    lists "$DST" $'a\nlarge'
    rm -r "$SRC" "$DST"
  done
}

@test "a file is copied although the folder in its way has gone meanwhile" {
  go up
  mkdir -p "$DST/a"
  touch "$SRC/a"
  head -c 100M /dev/urandom >"$SRC/large"
  signal_at 1M STOP --delete
  [[ ! -e $DST/large ]]
  rmdir "$DST/a"
  kill -CONT $SYNC
  wait $SYNC
  SYNC=
  are_equal
}

@test "it goes on through a crash of the server" {
  go up
  head -c 100M /dev/urandom >"$SRC/large"
  touch "$SRC"/{1..300}
  keyhole sync -o wsize=8K,credits=1 "$FROM" "$TO" 3>&- &
  SYNC=$!
  has_data() { [[ -n $(find "$DST" -size +1M 2>/dev/null) ]]; }
  await has_data
  stop_server KILL
  start_server --rw --no-root-squash
  wait $SYNC
  SYNC=
  are_equal
}

@test "a terminal shows the rate and the time left" {
  go up
  fallocate -l 1G "$SRC/large"
  run script -qec "timeout -s INT 1 keyhole sync -o wsize=4K,credits=1 '$FROM' '$TO'" /dev/null
  [[ $output == *" of 1 GiB  "*"/s  "*":"*" left"* ]]
}
