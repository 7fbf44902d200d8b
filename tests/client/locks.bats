#!/usr/bin/env bats
# shellcheck disable=SC2016  # for Perl
# Locks between two mounts, with the default options.

source "$BATS_TEST_DIRNAME/mount.bash"
PATH=$ROOT/tests/interop/guest:$PATH

setup() {
  umask 022
  cd "$BATS_TEST_TMPDIR" || return
  chmod 755 .
  mkdir -m 777 export
  echo old >export/file
  HOLDERS=()
}

teardown() {
  kill "${HOLDERS[@]}" 2>/dev/null || true
  end_mounts
  stop_server TERM
}

serve() { start_server --rw --no-root-squash "$@"; }

# mount_two [OPTIONS]
mount_two() {
  mount_at one "${1:-}"
  mount_at two "${1:-}"
}

# hold COMMAND...: it must run its last arguments under a lock. Sets HOLDER.
hold() {
  rm -f held
  "$@" sh -c ': >held; exec sleep 120' 3>&- &
  HOLDER=$!
  HOLDERS+=("$HOLDER")
  await test -e held
}

let_go() {
  kill -KILL "$HOLDER"
  wait "$HOLDER" || true
}

# let_lapse HOLDER: once that reads the FIFO `resume`, the other mount takes its lock over and writes. Waits for it to end.
let_lapse() {
  exec {resume}>resume
  kill -STOP "${DAEMONS[one]}"
  lock-range wait two/file 0 0 sh -c 'echo new >two/file'
  kill -CONT "${DAEMONS[one]}"
  echo >&$resume
  wait "$1"
}

@test "fcntl and flock locks hold against the other mount and the server's programs, until their process dies" {
  serve
  mount_two
  hold lock-range try one/file 10 10
  run -1 lock-range try two/file 19 5
  run -1 lock-range try export/file 19 5
  lock-range try two/file 20 5
  let_go
  lock-range try two/file 0 0

  hold flock -F -s one/file
  run -1 flock -n two/file true
  flock -n -s two/file true
  let_go
  flock -w 30 two/file true
}

@test "a process's locks go at any close, an open file's at its last, and F_GETLK tells of them" {
  serve
  mount_two
  compile owners <<<'const int ours = open("one/file", O_RDWR), theirs = open("two/file", O_RDWR);
    struct flock lock = {F_WRLCK, SEEK_SET, 5, 7}, found = {F_RDLCK};
    must(fcntl(ours, F_SETLK, &lock) == 0 && fcntl(theirs, F_OFD_SETLK, &lock) < 0 && errno == EAGAIN);
    must(fcntl(theirs, F_GETLK, &found) == 0 && found.l_type == F_WRLCK && found.l_start == 5 && found.l_len == 7);
    must(close(open("one/file", O_RDONLY)) == 0 && fcntl(theirs, F_OFD_SETLK, &lock) == 0);
    const int again = open("two/file", O_RDWR), twin = dup(theirs);
    must(fcntl(again, F_OFD_SETLK, &lock) < 0 && close(again) == 0 && close(theirs) == 0);
    must(fcntl(ours, F_SETLK, &lock) < 0 && errno == EAGAIN);
    alarm(30);
    must(close(twin) == 0 && fcntl(ours, F_SETLKW, &lock) == 0);'
  ./owners
}

@test "a wait ends at a signal, and leaves no lock behind" {
  serve
  mount_two
  hold lock-range try one/file 0 0
  run -124 timeout 0.3 lock-range wait two/file 0 0
  run -1 flock -w 0.3 two/file true
  lock-range wait two/file 0 0 3>&- &
  local waiter=$!
  let_go
  wait $waiter
  lock-range try export/file 0 0
}

@test "a wait goes on when another thread closes the file, and a cycle of waiters is refused" {
  serve
  mount_two
  hold lock-range try one/file 0 0
  perl -Mthreads -MFcntl -e 'open(F, "+<", "two/file") or die $!;
    threads->create(sub { select(undef, undef, undef, 0.2); open(G, "<", "two/file"); close(G); kill(9, $ARGV[0]) })->detach;
    fcntl(F, F_SETLKW, $all = pack("s s x4 q q i x4", F_WRLCK, 0, 0, 0, 0)) or die $!' "$HOLDER"
  compile cycle <<<'const int file = open("two/file", O_RDWR);
    int ready[2], status;
    must(pipe(ready) == 0 && lockf(file, F_LOCK, 1) == 0);
    const int child = fork();
    struct flock own = {F_WRLCK, SEEK_SET, child ? 0 : 1, 1}, theirs = {F_WRLCK, SEEK_SET, child ? 1 : 0, 1};
    must(child ? read(ready[0], &status, 1) == 1 : fcntl(file, F_SETLK, &own) == 0 && write(ready[1], "", 1) == 1);
    const int refused = fcntl(file, F_SETLKW, &theirs) < 0 && errno == EDEADLK;
    must(close(file) == 0);
    if (!child) return refused;
    must(wait(&status) == child && refused + WEXITSTATUS(status) == 1);'
  timeout 30 ./cycle
}

@test "a lock shows what its last holder wrote, though both keep the file open and cache it" {
  serve
  mount_two actimeo=600
  compile count <<<'const int file = open(argv[1], O_RDWR);
    for (long round = 0, value; round < 100; ++round) {
      must(lockf(file, F_LOCK, 0) == 0 && pread(file, &value, 8, 0) == 8);
      ++value;
      must(pwrite(file, &value, 8, 0) == 8 && lockf(file, F_ULOCK, 0) == 0);
    }'
  head -c 8 /dev/zero >export/file
  ./count one/file 3>&- &
  ./count two/file
  wait $!
  (($(od -An -td8 export/file) == 200))
}

@test "a lock shows the file's size, while other programs on its mount lock and write elsewhere in it" {
  serve
  mount_two actimeo=600
  compile append <<<'const int file = open(argv[1], strcmp(argv[2], "append") ? O_RDWR : O_RDWR | O_APPEND);
    struct flock lock = {F_WRLCK, SEEK_SET, 0, 1}, unlock = {F_UNLCK};
    struct stat status;
    static char all[65536];
    for (int round = 0; round < 150; ++round) {
      must(fcntl(file, F_SETLKW, &lock) == 0);
      if (!strcmp(argv[2], "fstat")) must(fstat(file, &status) == 0 && lseek(file, status.st_size, SEEK_SET) > 0);
      if (!strcmp(argv[2], "seek")) must(lseek(file, 0, SEEK_END) > 0);
      if (!strcmp(argv[2], "read")) must(lseek(file, 0, SEEK_SET) == 0 && read(file, all, sizeof all) > 0);
      must(write(file, "a whole line\n", 13) == 13 && fcntl(file, F_SETLK, &unlock) == 0);
      usleep(2000);
    }'
  compile meddle <<<'const int file = open(argv[1], O_RDWR);
    struct flock lock = {F_WRLCK, SEEK_SET, 1, 1}, unlock = {F_UNLCK};
    for (alarm(120);; usleep(100))
      must(fcntl(file, F_SETLKW, &lock) == 0 && (argc < 3 || pwrite(file, "l", 1, 1) == 1) && fcntl(file, F_SETLK, &unlock) == 0);'
  for how in append fstat seek read; do
    echo old >"export/$how"
    ./meddle "two/$how" 3>&- &
    HOLDERS=($!)
    ./meddle "one/$how" and-write 3>&- &
    HOLDERS+=($!)
    ./append "one/$how" $how 3>&- &
    ./append "two/$how" $how
    wait $!
    kill "${HOLDERS[@]}"
    echo "$how: $(grep -cx "a whole line" "export/$how") lines"
    (($(grep -cx "a whole line" "export/$how") == 300))
  done
}

@test "readers that share a lock on one mount all see a file that the other has rewritten" {
  serve
  mount_two actimeo=600
  echo 1 >export/file
  local readers=() reader
  for _ in 1 2 3 4; do
    perl -MFcntl=:flock,:seek -e 'open(F, "<", "two/file") or die $!;
      for (1 .. 400) {
        flock(F, LOCK_SH) && ($end = sysseek(F, 0, SEEK_END)) && sysseek(F, 0, SEEK_SET) && sysread(F, $text, 100) or die $!;
        $text eq ($end - 1) x ($end - 1) . "\n" or die "it ends at $end, and holds $text";
        flock(F, LOCK_UN);
        select(undef, undef, undef, 0.002);
      }' 3>&- &
    readers+=($!)
  done
  perl -MFcntl=:flock,:seek -e 'open(F, "+<", "one/file") or die $!;
    for (1 .. 300) {
      $length = 9 - $_ % 9;
      flock(F, LOCK_EX) && truncate(F, 0) && sysseek(F, 0, SEEK_SET) && syswrite(F, $length x $length . "\n") or die $!;
      flock(F, LOCK_UN);
      select(undef, undef, undef, 0.002);
    }'
  for reader in "${readers[@]}"; do wait "$reader"; done
}

@test "a signal does not end a downgrade" {
  serve
  mount_at one
  perl -MFcntl -MTime::HiRes=ualarm -e 'open(F, "+<", "one/file") or die $!;
    sub set { fcntl(F, F_SETLKW, my $all = pack("s s x4 q q i x4", $_[0], 0, 0, 0, 0)) }
    $SIG{ALRM} = sub {};
    for (1 .. 500) {
      set(F_WRLCK) or die $!;
      ualarm($_);
      set(F_RDLCK) or die $!;
      ualarm(0);
    }'
}

@test "a cycle is refused when one of its waiters began by waiting for the other mount" {
  serve
  mount_two
  compile cycle <<<'const int theirs = open("two/file", O_RDWR), file = open("one/file", O_RDWR);
    struct flock first = {F_WRLCK, SEEK_SET, 0, 1}, second = {F_WRLCK, SEEK_SET, 1, 1};
    struct flock third = {F_WRLCK, SEEK_SET, 2, 1}, both = {F_WRLCK, SEEK_SET, 1, 2};
    int ready[2], status;
    must(pipe(ready) == 0 && fcntl(theirs, F_SETLK, &second) == 0);
    const int child = fork();
    if (!child) must(fcntl(file, F_SETLK, &first) == 0 && write(ready[1], "", 1) == 1);
    if (child) must(read(ready[0], &status, 1) == 1 && usleep(200000) == 0);
    if (child) must(fcntl(file, F_SETLK, &third) == 0 && close(theirs) == 0);
    const int refused = fcntl(file, F_SETLKW, child ? &first : &both) < 0 && errno == EDEADLK;
    must(close(file) == 0);
    if (!child) return refused;
    must(wait(&status) == child && refused + WEXITSTATUS(status) == 1);'
  timeout 30 ./cycle
}

@test "SQLite on two mounts keeps every commit through a crash of the server" {
  serve
  mount_two
  count-in-sqlite 60 one/db two/db 3>&- &
  local writers=$!
  has_commits() { (($(od -An -tu4 --endian=big -j 24 -N 4 export/db) > 20)); }
  await test -s export/db
  await has_commits
  stop_server KILL
  serve
  wait $writers
}

@test "several SQLite processes on each of two mounts grow and shrink a database with no error" {
  serve
  mount_two
  sqlite3 one/db 'create table blobs (writer, data); create table counted (number); insert into counted values (0)'
  local writers=() writer
  for writer in {1..6}; do
    for ((round = 1; round <= 24; ++round)); do
      echo "begin immediate; insert into blobs values ($writer, randomblob(20000)); update counted set number = number + 1; commit;"
      ((round % 4)) || echo "delete from blobs where writer = $writer; vacuum;"
      echo 'pragma quick_check;'
    done | sqlite3 -bail -cmd '.timeout 120000' -cmd 'pragma synchronous = off' "$( ((writer % 2)) && echo one || echo two)/db" >"checks-$writer" 3>&- &
    writers+=($!)
  done
  for writer in "${writers[@]}"; do wait "$writer"; done
  [[ $(sort -u checks-*) == ok && $(sqlite3 export/db 'pragma integrity_check; select * from counted') == $'ok\n144' ]]
}

@test "two users' locks are reclaimed after a crash" {
  needs_root
  install -m 755 "$(command -v lock-range)" lock-range
  install -m 600 -o 1001 /dev/null export/first
  install -m 600 -o 1002 /dev/null export/second
  chmod 777 .
  serve
  mount_two allow_other
  hold setpriv --reuid 1001 --clear-groups ./lock-range try one/first 0 0
  hold setpriv --reuid 1002 --clear-groups ./lock-range try one/second 0 0
  stop_server KILL
  serve
  run -1 timeout 20 lock-range try two/first 0 0
  run -1 lock-range try two/second 0 0
}

@test "a lock that lapses fails its holder's reads and writes, and nobody else's" {
  serve --lease 2
  mount_two
  mkfifo resume
  compile lapse <<<'const int file = open("one/file", O_RDWR), other = open("one/file", O_WRONLY);
    char byte;
    must(lockf(file, F_LOCK, 0) == 0 && pwrite(file, "bad", 3, 0) == 3);
    must(read(open("resume", O_RDONLY), &byte, 1) == 1);
    must(fsync(file) < 0 && errno == EIO && pread(file, &byte, 1, 0) < 0 && errno == EIO);
    must(pwrite(other, "bad", 3, 0) < 0 && errno == EIO && lockf(file, F_LOCK, 0) < 0 && errno == EIO);
    must(lockf(file, F_ULOCK, 0) == 0 && lockf(file, F_LOCK, 0) == 0 && pread(file, &byte, 1, 0) == 1 && byte == 110);'
  ./lapse 3>&- &
  let_lapse $!
  holds export/file new
  holds one/file new
  grep "a lock is lost" one.log
}

@test "a flock that lapses fails its holder's writes through another descriptor too" {
  serve --lease 2
  mount_two
  mkfifo resume
  perl -Mthreads -MFcntl=:flock -e 'open(F, "<", "one/file") && open(G, "+<", "one/file") or die $!;
    threads->create(sub { flock(F, LOCK_EX) })->join or die $!;
    open(R, "<", "resume") && <R>;
    !sysread(F, $byte, 1) && !syswrite(G, "bad") && $!{EIO} or die $!' 3>&- &
  let_lapse $!
  holds export/file new
}

@test "nolock and local_lock= keep their kinds of lock on the mount" {
  serve
  for case in "nolock 0 0" "local_lock=all 0 0" "local_lock=posix 0 1" "local_lock=flock 1 0" "lock 1 1"; do
    read -r options by_fcntl by_flock <<<"$case"
    mount_at "$options" "$options"
    hold lock-range try export/file 0 0
    run "-$by_fcntl" lock-range try "$options/file" 0 0
    run "-$by_flock" flock -n "$options/file" true
    let_go
    run -1 flock "$options/file" flock -n "$options/file" true
  done
}

@test "by version 3 locks stay on the mount, which says so once, and refuses the option lock" {
  serve
  mount_two vers=3
  hold flock -F one/file
  run -1 flock -n one/file true
  flock -n two/file true
  (($(grep -c "version 3 has no locks" one.log) == 1))
  run -2 keyhole mount -o vers=3,lock "$URL" .
  [[ $output == *"lock cannot be honoured"* ]]
}

@test "a grace period that holds back reads does not hold back the open of a small file" {
  serve
  mount_at gone
  touch gone/made
  kill -KILL "$DAEMON"
  stop_server KILL
  echo "  90 1 0" | tee state/keyhole/clients/*-* # it had a share reservation
  serve
  mount_at one
  timeout 10 sh -c ': <one/file'
  run -124 timeout 1 cat one/file
}
