#!/usr/bin/env bats
# The server dies between doing a thing and answering, or stays away, or has no room.

source "$BATS_TEST_DIRNAME/mount.bash"

setup() {
  umask 022
  cd "$BATS_TEST_TMPDIR" || return
  EXPORT=$PWD/export
  mkdir export
  COMPLAINT=
}

teardown() {
  end_mounts
  stop_server TERM
  ! mountpoint -q export || umount -l export
}

serve() { start_server --rw --no-root-squash; }
serve_faultily() { LD_PRELOAD=$ROOT/build/tests/server-faults.so serve; }
serve_from_8_mib() {
  needs_root
  mount -t tmpfs -o size=8M none export
  serve
}

# In a process of its own, since a server that is started later would inherit the shell's descriptor.
hold_open() {
  (exec sleep 120) <"$1" 3>&- &
  HOLDER=$!
  await grep -qx sleep "/proc/$HOLDER/comm"
}
let_go() {
  kill "$HOLDER"
  wait "$HOLDER" || true
}

# across_crash FUNCTION[:N] COMMAND...: the server dies after that call, and $MEANWHILE runs before it is
# back. The command must succeed, or else print $COMPLAINT and exit with 1.
across_crash() {
  stop_server TERM
  DIE_AFTER=$1 serve_faultily
  timeout 60 "${@:2}" 2>errors 3>&- &
  local job=$! ended=0
  await is_gone "$SERVER"
  wait "$SERVER" || ended=$?
  ((ended == 128 + 9))
  eval "${MEANWHILE:-}"
  serve
  ended=0
  wait $job || ended=$?
  cat errors
  [[ $ended == "$((${#COMPLAINT} > 0))" && $(<errors) == *"$COMPLAINT"* ]]
}

@test "what the mount made or removed before the crash is not an error after it" {
  serve
  mount_at mnt
  across_crash mkdirat mkdir mnt/folder
  across_crash symlinkat ln -s folder mnt/link
  across_crash mknodat mkfifo mnt/fifo
  across_crash fsync sh -c 'echo data >mnt/file'
  across_crash linkat sh -C -c 'echo data >mnt/exclusive'
  across_crash linkat ln mnt/file mnt/hard
  across_crash renameat mv mnt/hard mnt/moved
  across_crash unlinkat rm mnt/file
  across_crash unlinkat rmdir mnt/folder
  [[ $(cd export && echo *) == "exclusive fifo link moved" ]]
  holds export/moved data
}

@test "nor is an exclusive create on a file system that has no O_TMPFILE, and it leaves no other name" {
  serve() { REFUSE=O_TMPFILE LD_PRELOAD=$ROOT/build/tests/server-faults.so start_server --rw --no-root-squash; }
  serve
  mount_at mnt
  for step in O_CREAT linkat unlinkat; do
    across_crash $step sh -C -c "echo data >mnt/$step"
    holds "export/$step" data
    [[ $(ls -A export) == "$step" ]]
    rm "export/$step"
  done
}

@test "nor is it for the commands" {
  serve
  echo data >file
  across_crash mkdirat keyhole mkdir "$URL/folder"
  across_crash renameat keyhole cp file "$URL/folder"
  across_crash renameat keyhole mv "$URL/folder/file" "$URL/moved"
  across_crash unlinkat keyhole rm -r "$URL/folder"
  [[ $(ls -A export) == moved ]]
}

@test "what another client has put there instead is still an error" {
  serve
  mount_at mnt
  COMPLAINT="File exists"
  MEANWHILE="touch export/folder/pid" across_crash mkdirat mkdir mnt/folder
  MEANWHILE="ln -sfn other export/link" across_crash symlinkat ln -sT ours mnt/link
}

@test "a removal or a rename is not repeated on a new file of that name" {
  serve
  mount_at mnt
  for remover in "rm mnt/lock" "keyhole rm $URL/lock" "mv mnt/lock mnt/moved" "keyhole mv $URL/lock $URL/moved"; do
    echo ours >mnt/lock
    # shellcheck disable=SC2086  # a command and its arguments
    MEANWHILE="echo theirs >export/lock" across_crash fsync $remover
    holds export/lock theirs
  done
  holds export/moved ours
}

@test "a removal that the server never got takes the file that has the name, whatever was cached" {
  serve
  mount_at mnt actimeo=600
  echo old >export/file
  stat mnt/file >/dev/null
  echo new >export/next
  mv export/next export/file
  kill -STOP "$SERVER"
  timeout 60 rm mnt/file 3>&- &
  local job=$!
  sleep 0.3
  kill -KILL "$SERVER"
  stop_server
  serve
  wait $job
  is_empty export
}

@test "a rename onto an open file keeps both, whether or not the old one can be linked" {
  serve
  mount_at mnt
  # With no link, the first rename is the one that moves the old file aside.
  for case in :1 linkat:1 linkat:2; do
    echo old >mnt/target
    echo new >mnt/new
    hold_open mnt/target
    REFUSE=${case%:*} across_crash "renameat:${case#*:}" mv mnt/new mnt/target
    holds export/target new
    [[ $(dd iflag=direct status=none <"/proc/$HOLDER/fd/0") == old ]]
    let_go
    await lists export target
  done
}

@test "an open file that was moved aside is not moved back onto another" {
  serve
  mount_at mnt
  echo old >mnt/target
  echo new >mnt/new
  hold_open mnt/target
  # The rename proper then fails, since its source is gone.
  COMPLAINT="No such file"
  REFUSE=linkat MEANWHILE="rm export/new; echo other >export/target" across_crash renameat mv mnt/new mnt/target
  holds export/target other
  let_go
  grep -q "mnt/target: a rename that was to replace it failed" mnt.log
  holds export/.nfs* old
}

@test "a mapping's lost pages reach the log, and the next fsync once" {
  serve_from_8_mib
  mount_at mnt
  compile fill <<<'const int size = 14 << 20, file = open(argv[1], O_RDWR | O_CREAT, 0644);
    must(ftruncate(file, size) == 0);
    char* data = mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    must(data != MAP_FAILED && close(file) == 0);
    must(munmap(memset(data, 1, size), size) == 0);'
  ./fill mnt/mapped
  await grep -q "mnt/mapped: written data is lost: No space left" mnt.log
  run -1 sync mnt/mapped
  [[ $output == *"No space left"* ]]
  sync mnt/mapped
  cmp mnt/mapped export/mapped
}

@test "each open file hears of a failed write once, and then goes on" {
  serve_from_8_mib
  mount_at mnt
  head -c 8M /dev/zero >export/ballast
  compile go-on <<<'const int one = open(argv[1], O_RDWR | O_CREAT, 0644), two = open(argv[1], O_RDWR);
    char byte = 0;
    must(pwrite(one, "x", 1, 0) == 1);
    must(close(dup(one)) < 0 && errno == ENOSPC);
    must(fsync(one) < 0 && errno == ENOSPC);
    must(unlink(argv[2]) == 0);
    must(fsync(one) == 0 && pread(one, &byte, 1, 0) == 0);
    must(pwrite(one, "y", 1, 0) == 1 && fsync(one) == 0 && close(one) == 0);
    must(fsync(two) < 0 && errno == ENOSPC);
    must(fsync(two) == 0 && close(two) == 0);'
  ./go-on mnt/file export/ballast
  holds export/file y
}

@test "an open SQLite database works again once the disk has room" {
  serve_from_8_mib
  mount_at mnt
  head -c 7M /dev/zero >export/ballast
  run -1 --separate-stderr sqlite3 mnt/base <<<"create table t(x);
    insert into t values (randomblob(2000000));
.system rm export/ballast
    insert into t values (randomblob(2000000));
    select count(*) from t;
    pragma integrity_check;"
  # shellcheck disable=SC2154  # run sets stderr
  [[ $output == $'1\nok' && $(wc -l <<<"$stderr") == 1 ]]
}

@test "a removed file's space is free for the next call" {
  serve_from_8_mib
  head -c 6M /dev/urandom >data
  for _ in 1 2 3; do
    keyhole cp data "$URL/file"
    keyhole rm "$URL/file"
  done
  keyhole cp data "$URL/file"
  keyhole cp /dev/null "$URL/file"
  keyhole cp data "$URL/other"
}

@test "a program can exit while the server is away, and its data is written later" {
  serve
  mount_at mnt
  compile writer <<<'const int file = open(argv[1], O_WRONLY | O_CREAT, 0644);
    char byte = 0;
    must(write(file, "data", 4) == 4 && read(0, &byte, 1) == 1);'
  mkfifo go
  ./writer mnt/file <go 3>&- &
  local writer=$!
  exec {go}>go
  await test -s export/file
  stop_server KILL
  truncate -s 0 export/file
  echo >&$go
  await is_gone $writer
  grep -q "mnt/file: its writer has exited" mnt.log
  serve
  await holds export/file data
}

@test "nor is one with a dirty mapping held, when other files have taken all the room" {
  serve
  mount_at mnt
  compile mapper <<<'const int file = open(argv[1], O_RDWR | O_CREAT, 0644);
    char* page = mmap(0, 1, PROT_WRITE, MAP_SHARED, file, 0);
    must(ftruncate(file, 1) == 0 && page != MAP_FAILED);
    *page = 0;
    must(read(0, page, 1) == 1);'
  mkfifo go
  ./mapper mnt/file <go 3>&- &
  local mapper=$!
  exec {go}>go {other}>mnt/other
  await grep -qs pipe_read "/proc/$mapper/wchan"
  kill -STOP "$SERVER"
  dd if=/dev/zero bs=1M count=100 status=none >&$other 3>&- &
  # It waits once it has begun the last slab of 4 MiB that fits.
  await grep -q '^wchar: 96[0-9]\{6\}$' "/proc/$!/io"
  printf x >&$go
  await is_gone $mapper
  kill -CONT "$SERVER"
  await holds export/file x
}

@test "a signal ends the mount though a read waits for the server" {
  head -c 1M /dev/zero >export/file
  serve
  mount_at mnt actimeo=600
  mkfifo go
  sh -c 'exec 0<>mnt/file; read -r _ <go; exec cat' >/dev/null 2>&1 3>&- &
  exec {go}>go
  kill -STOP "$SERVER"
  echo >&$go
  sleep 0.3
  kill -TERM "$DAEMON"
  await is_gone "$DAEMON"
  kill -CONT "$SERVER"
}

@test "softreval answers from the cache while the server is away, and softerr says why it fails" {
  echo data >export/file
  serve
  mount_at hard softreval,timeo=2,retrans=0,actimeo=1
  mount_at soft softerr,nosoftreval,timeo=2,retrans=0,actimeo=1
  stat hard/file soft/file >/dev/null
  stop_server KILL
  sleep 1.1
  [[ $(timeout 30 stat -c %s hard/file) == 5 ]]
  run -1 stat soft/file
  [[ $output == *"Connection timed out"* ]]
}
