#!/usr/bin/env bats
# shellcheck disable=SC2016  # for Perl
# The calls that the mount saves, and what must hold in spite of that.

source "$BATS_TEST_DIRNAME/mount.bash"

setup() {
  umask 022
  cd "$BATS_TEST_TMPDIR" || return
  chmod 755 .
  mkdir -m 777 export
  start_server --rw --no-root-squash
}

teardown() {
  end_mounts
  stop_server TERM
}

# calls [PROCEDURE...]: of both versions.
calls() {
  server_counters | jq 'if $ARGS.positional == [] then (.calls | add) + .compounds
    else [(.calls, .operations)[$ARGS.positional[]]] | add + 0 end' --args "$@"
}

describe() { (cd "$1" && find . -mindepth 1 -printf '%p %M %U %G %s %T@\n' | sort); }

@test "an untar takes at most six calls for each entry, and sets every attribute" {
  mkdir tree
  for name in {1..200}; do head -c $((name * 20)) /dev/urandom >"tree/$name"; done
  chmod 4755 tree/1
  chmod 400 tree/2
  ((EUID != 0)) || chown 1001:1002 tree/1?
  touch -d @1000000000 tree/*
  tar -cf tree.tar -C tree .
  mount_at mnt
  before=$(calls)
  tar -xpf tree.tar -C mnt
  (($(calls) - before <= 6 * 201))
  diff <(describe tree) <(describe export)
  diff <(describe tree) <(describe mnt)
}

@test "a small file is opened and read in one call by version 4, and in two by version 3" {
  for name in {1..50}; do head -c $((name * 600)) /dev/urandom >"export/$name"; done
  mount_at mnt actimeo=600
  ls -l mnt >/dev/null
  local each=1
  [[ ${KEYHOLE_TEST_NFS:-} != 3 ]] && printf '6.12\n%s\n' "$(uname -r)" | sort -CV || each=2
  before=$(calls)
  cat mnt/{1..50} | cmp - <(cat export/{1..50})
  (($(calls) - before == 50 * each))
}

@test "a file whose change attribute alone has moved since its lookup is read only once" {
  mount_at mnt actimeo=600
  # The server moves that attribute for a file that was written a moment ago.
  for name in {1..20}; do
    echo "$name" >"export/$name"
    [[ -s mnt/$name ]]
  done
  before=$(calls READ)
  cat mnt/{1..20} | cmp - <(seq 20)
  (($(calls READ) - before == 20))
}

@test "the first open of a small file shows what another client has made of it since the listing" {
  needs_root
  for name in same longer shorter emptied unreadable; do echo "what was listed" >"export/$name"; done
  mount_at mnt actimeo=600,allow_other
  ls -l mnt >/dev/null
  sleep 0.02 # for the server's clock to tick
  echo "what it has now" >export/same
  head -c 50000 /dev/urandom >>export/longer
  echo less >export/shorter
  : >export/emptied
  for name in same longer shorter emptied; do cmp "mnt/$name" "export/$name"; done
  chmod 600 export/unreadable
  run -1 as 1001 cat mnt/unreadable
  [[ $output == *"Permission denied" ]]
}

@test "a mapping of a small file has zeros beyond its end" {
  head -c 5000 /dev/urandom >export/file
  mount_at mnt
  compile map <<<'static char zeros[3192], expected[5000];
    const char* data = mmap(0, 8192, PROT_READ, MAP_PRIVATE, open("mnt/file", O_RDONLY), 0);
    must(data != MAP_FAILED && read(open("export/file", O_RDONLY), expected, 5000) == 5000);
    must(memcmp(data, expected, 5000) == 0 && memcmp(data + 5000, zeros, sizeof zeros) == 0);'
  ./map
}

@test "times that are set before the close show at once, and a later write or truncation moves them" {
  mount_at mnt
  compile times <<<'struct timespec old[2] = {{1000, 0}, {2000, 0}};
    struct stat now;
    for (int way = 0; way < 4; ++way) {
      char name[] = {109, 110, 116, 47, 48 + way, 0};
      const int file = open(name, O_WRONLY | O_CREAT | O_EXCL, 0644);
      must(write(file, "data", 4) == 4 && futimens(file, old) == 0);
      if (way == 0) must(fstat(file, &now) == 0 && now.st_mtime == 2000 && now.st_size == 4);
      if (way == 1) must(write(file, "more", 4) == 4);
      if (way == 2) must(ftruncate(file, 2) == 0);
      must(close(file) == 0);
    }'
  ./times
  [[ $(stat -c '%X %Y %s' export/{0,3} | sort -u) == "1000 2000 4" ]]
  (($(stat -c %Y export/1) > 2000 && $(stat -c %Y export/2) > 2000))
}

@test "times reach the server though their file stays open" {
  mount_at mnt
  compile stamp <<<'struct timespec old[2] = {{1000, 0}, {2000, 0}};
    const int file = open("mnt/file", O_WRONLY | O_CREAT | O_EXCL, 0644);
    must(write(file, "data", 4) == 4 && futimens(file, old) == 0);
    sleep(60);'
  ./stamp 3>&- &
  is_stamped() { [[ $(stat -c %Y export/file) == 2000 ]]; }
  await is_stamped
  kill $!
}

@test "an open sees what another client wrote over data that this mount still holds" {
  mount_at mnt
  perl -e 'open(F, ">", "mnt/file") and syswrite(F, "ours, longer") and stat(F) or die $!;
    open(G, ">", "export/file") and syswrite(G, "theirs") or die $!;
    open(R, "<", "mnt/file") or die $!;
    <R> eq "theirs" or die "stale"'
}

@test "a chown that the server refuses fails at once, and the times before it are kept" {
  needs_root
  mount_at mnt allow_other
  compile give <<<'struct timespec old[2] = {{1000, 0}, {2000, 0}};
    const int file = open("mnt/file", O_WRONLY | O_CREAT | O_EXCL, 0644);
    must(write(file, "data", 4) == 4 && futimens(file, old) == 0);
    must(fchown(file, 1002, -1) < 0 && errno == EPERM && close(file) == 0);'
  as 1001 ./give
  [[ $(stat -c '%u %Y' export/file) == "1001 2000" ]]
}

@test "writes that alternate with reads or with fstat are committed a few times, and are seen" {
  mount_at mnt
  for check in 'sysseek(R, $n * 4096, 0), sysread(R, $data, 5000); $data eq "x" x 100' '-s F == $n * 4096 + 100'; do
    before=$(calls COMMIT) start=$SECONDS
    perl -e 'open(F, ">", "mnt/file") and open(R, "<", "mnt/file") or die $!;
      for $n (0 .. 999) { sysseek(F, $n * 4096, 0), syswrite(F, "x" x 100) or die $!; '"$check"' or die $n }'
    (($(calls COMMIT) - before <= 2 + (SECONDS - start) / 5))
  done
}

@test "a writer still reads its own data, and its size, after a restart has lost them" {
  mount_at mnt actimeo=0
  mkfifo resume
  compile reread <<<'static char data[1 << 18], seen[1 << 18] __attribute__((aligned(4096)));
    struct stat now;
    const int file = open("mnt/file", O_WRONLY | O_CREAT, 0644), direct = open("mnt/file", O_RDONLY | O_DIRECT);
    memset(data + 8192, 7, sizeof data - 8192);
    must(pwrite(file, data + 8192, sizeof data - 8192, 8192) > 0 && fstat(file, &now) == 0);
    must(read(open("resume", O_RDONLY), seen, 1) == 1);
    must(fstat(file, &now) == 0 && now.st_size == sizeof data);
    must(read(direct, seen, sizeof seen) == sizeof seen && memcmp(seen, data, sizeof seen) == 0 && close(file) == 0);'
  ./reread 3>&- &
  local writer=$!
  await test -s export/file
  stop_server KILL
  truncate -s 0 export/file
  start_server --rw --no-root-squash
  echo >resume
  wait $writer
  [[ $(stat -c %s export/file) == 262144 ]]
}

@test "a listing is used again only while its folder is unchanged" {
  touch export/old
  mount_at mnt actimeo=600
  lists mnt old
  before=$(calls READDIR{,PLUS})
  lists mnt old
  (($(calls READDIR{,PLUS}) == before))
  sleep 0.02 # for the server's clock to tick
  touch export/theirs
  lists mnt $'old\ntheirs'
  touch mnt/ours
  lists mnt $'old\nours\ntheirs'
}

@test "an answer to access(2) is kept for its user, until the file changes" {
  needs_root
  install -m 600 -o 1001 /dev/null export/file
  mount_at mnt allow_other,actimeo=600
  as 1001 test -r mnt/file
  before=$(calls ACCESS)
  as 1001 test -w mnt/file
  (($(calls ACCESS) == before))
  run -1 as 1002 test -r mnt/file
  chmod 044 mnt/file
  run -1 as 1001 test -r mnt/file
  as 1002 test -r mnt/file
}

@test "with several threads, data is exact through a restart, and the counters and the strategy cover all" {
  head -c 64M /dev/urandom >data
  mount_at mnt threads=3,safety=none
  setfattr -n user.keyhole.registration -v bounce mnt
  cp data mnt/one 3>&- &
  local first=$!
  dd if=data of=mnt/two bs=100k status=none 3>&- &
  local second=$!
  wait $first
  wait $second
  server_counters | json_holds '.connections == 3'
  mkfifo resume
  perl -e 'open(F, ">", "mnt/lost") and syswrite(F, "x" x 100000) and stat(F) or die $!;
    open(R, "<", "resume") and <R> and close(F) or die $!' 3>&- &
  local writer=$!
  await test -s export/lost
  stop_server KILL
  truncate -s 0 export/lost
  start_server --rw --no-root-squash
  echo >resume
  wait $writer
  [[ $(stat -c %s export/lost) == 100000 ]]
  for name in one two; do
    cmp data export/$name
    dd if=mnt/$name iflag=direct bs=1M status=none | cmp - data
  done
  (($(counter bytes_copied) >= 4 * 60 << 20))
}

@test "with several threads, a signal ends a read that waits for the server, and so does an unmount" {
  head -c 1M /dev/urandom >export/file
  mount_at mnt threads=2
  exec {file}<mnt/file
  stop_server KILL
  run -124 timeout -s INT 0.5 perl -e 'sysread(STDIN, $data, 4096)' <&$file
  cat <&$file >/dev/null 2>&1 3>&- &
  exec {file}<&-
  kill -TERM "$DAEMON"
  wait "$DAEMON"
}

@test "data that is written is sent from registered memory, within the limit of memory" {
  mount_at mnt registration=mw
  dd if=/dev/zero of=mnt/file bs=1M count=400 status=none
  (($(counter transient_registrations) < 10 && $(counter bytes_copied) < 1 << 20))
  (($(awk '/VmHWM/ { print $2 }' "/proc/$DAEMON/status") < 140 * 1024))
}
