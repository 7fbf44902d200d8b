#!/usr/bin/env bats
# Files that several mounts, or several users, share.

source "$BATS_TEST_DIRNAME/mount.bash"

setup() {
  umask 022
  cd "$BATS_TEST_TMPDIR" || return
  chmod 755 .
  EXPORT=$PWD/export
  mkdir -m 777 export
  start_server --rw --no-root-squash
}

teardown() {
  end_mounts
  [[ -z ${CRASHER:-} ]] || kill "$CRASHER"
  stop_server TERM
}

is_denied() {
  run ! "$@"
  [[ $output == *"Permission denied"* ]]
}

@test "two noac mounts append in turn to a file that both hold open" {
  mount_at one noac
  mount_at two noac
  exec {one}>>one/log {two}>>two/log
  for line in {1..20}; do echo "$line" >&"$((line % 2 ? one : two))"; done
  for view in export one two; do seq 20 | cmp - $view/log; done
  exec {one}>&- {two}>&-
}

@test "a large direct append stays in order, and RWF_NOAPPEND keeps its offset" {
  mount_at mnt nconnect=2
  echo first >export/log
  compile append <<<'const int size = 8 << 20, file = open(argv[1], O_WRONLY | O_APPEND | O_DIRECT);
    const int other = open(argv[2], O_WRONLY | O_APPEND);
    char* data = aligned_alloc(4096, size);
    must(read(0, data, size) == size && write(other, "second\n", 7) == 7);
    must(write(file, data, size) == size);
    struct iovec capital = {"F", 1};
    const int no_append = 0x20;
    if (pwritev2(file, &capital, 1, 0, no_append) != 1) /* before Linux 6.9 */
      must(errno == EOPNOTSUPP && pwrite(open(argv[2], O_WRONLY), "F", 1, 0) == 1);'
  head -c 8M /dev/urandom >data
  ./append mnt/log export/log <data
  cat <(printf 'First\nsecond\n') data | cmp - export/log
}

@test "an append goes to the file that has the name now" {
  mount_at one actimeo=600
  mount_at two actimeo=600
  for round in {1..10}; do
    echo old >>one/log
    echo "new $round" >two/next
    ((round % 2 == 0)) || mv two/log two/rotated
    sleep 0.02 # for the server's clock to tick
    ((round % 2 == 0)) || chmod 644 two/rotated
    mv two/next two/log
    echo appended >>one/log
    holds export/log "new $round"$'\nappended'
  done
}

@test "an open does not get a file that another client has removed, and still writes to" {
  mount_at one actimeo=600
  mount_at two
  for name in {1..6}; do
    exec {writer}>"two/$name"
    [[ -e one/$name ]]
    sleep 0.02 # for the server's clock to tick
    rm "two/$name"
    ((name < 4)) || echo old | dd conv=fsync status=none >&$writer
    echo new >>"one/$name"
    exec {writer}>&-
    holds "export/$name" new
  done
}

@test "a file that another client has renamed can be opened again through its descriptor" {
  mount_at mnt actimeo=600
  echo old >export/name
  exec {reader}<mnt/name
  sleep 0.02 # for the server's clock to tick
  mv export/name export/other
  holds "/proc/$BASHPID/fd/$reader" old
  exec {reader}<&-
}

@test "rmdir does not take a file that another client has put in a folder's place" {
  mount_at mnt actimeo=600
  mkdir mnt/name
  rmdir export/name
  echo kept >export/name
  run -1 rmdir mnt/name
  holds export/name kept
}

@test "clients that race to make a file and append to it all succeed" {
  mount_at one
  mount_at two
  touch one/{1..200}
  rm export/*
  for side in one two; do
    (for name in {1..200}; do echo $side >>"$side/$name"; done) 3>&- &
    writers+=($!)
  done
  for writer in "${writers[@]}"; do wait "$writer"; done
}

@test "an open that is refused does not leave the old size behind" {
  echo short >export/file
  mount_at mnt actimeo=600,uid=54321,gid=54321
  holds mnt/file short
  echo "and now longer" >>export/file
  is_denied sh -c ': >>mnt/file'
  cmp <(dd if=mnt/file status=none) export/file
}

@test "a change to a folder by another client drops the names that are cached of it" {
  touch export/{gone,kept}
  mount_at mnt actimeo=600
  stat mnt/gone >/dev/null
  sleep 0.02
  rm export/gone
  ls mnt >/dev/null
  stat -f mnt >/dev/null
  [[ ! -e mnt/gone ]]
}

@test ".. is listed with its own inode number, also after a move" {
  mkdir -p export/{a/inner,b}
  mount_at mnt
  compile above <<<'DIR* folder = opendir(argv[1]);
    for (struct dirent* entry; (entry = readdir(folder));)
      if (strcmp(entry->d_name, "..") == 0) printf("%lu", entry->d_ino);'
  [[ $(./above mnt/a/inner) == "$(stat -c %i mnt/a)" ]]
  mv mnt/a/inner mnt/b
  [[ $(./above mnt/b/inner) == "$(stat -c %i mnt/b)" ]]
}

@test "a member of the group writes to a set-group-ID file, which loses that bit" {
  needs_root
  mkdir export/team
  echo old | tee export/team/appended >export/team/f
  chown -R 1001:2000 export/team
  chmod -R 2775 export/team
  mount_at mnt allow_other
  as 1002:2000 sh -ec 'echo new >mnt/team/f; echo new >>mnt/team/appended'
  holds export/team/f new
  [[ $(stat -c %a {mnt,export}/team/{f,appended} | sort -u) == 775 ]]
}

@test "the server's idea of a user counts, not the mode bits" {
  needs_root
  stop_server TERM
  echo "$EXPORT 127.0.0.1(rw,insecure,all_squash,anonuid=1500,anongid=1500)" >exports
  EXPORTS=exports start_server
  mount_at mnt allow_other
  as 1001 sh -ec 'mkdir mnt/d; touch mnt/d/f; chmod 600 mnt/d/f; echo data >mnt/d/f; rm -r mnt/d'
}

@test "the mount's owner calls with the groups of the calling process" {
  needs_root
  stop_server TERM
  start_server --rw
  install -m 040 -g 2000 /etc/passwd export/shared
  mount_at mnt
  is_denied cat mnt/shared
  setpriv --groups 2000 cat mnt/shared >/dev/null
}

@test "an open file keeps its opener's rights" {
  needs_root
  mkdir -m 700 export/private
  touch export/private/entry
  mount_at mnt allow_other
  compile drop <<<'const int file = open("mnt/file", O_RDWR | O_CREAT, 0600);
    DIR* folder = opendir("mnt/private");
    must(file >= 0 && folder && setuid(1001) == 0);
    must(write(file, "data", 4) == 4 && ftruncate(file, 2) == 0 && close(file) == 0);
    int count = 0;
    while (readdir(folder)) ++count;
    must(count == 3);'
  ./drop
  holds export/file da
}

@test "what one user writes is not sent as another" {
  needs_root
  install -m 660 -o 1001 -g 2000 /dev/null export/file
  mount_at mnt allow_other
  # The second writer has lost its right by the time that it writes.
  compile both <<<'const int owner = open("mnt/file", O_WRONLY);
    must(setegid(2000) == 0 && seteuid(1002) == 0);
    const int member = open("mnt/file", O_WRONLY);
    must(member >= 0 && seteuid(0) == 0 && chmod("export/file", 0600) == 0);
    must(pwrite(owner, "ours", 4, 0) == 4);
    pwrite(member, "late", 4, 4);
    must(fsync(member) < 0 && errno == EACCES);'
  ./both
  holds export/file ours
}

@test "a name that one user has cached leads no other through a private folder" {
  needs_root
  mount_at mnt allow_other,actimeo=600
  as 1001 sh -ec 'mkdir -m 700 mnt/private; mkdir mnt/public; touch mnt/private/a mnt/public/b mnt/moved'
  is_denied as 1002 stat mnt/private/a
  as 1002 cat mnt/public/b mnt/moved
  before=$(counter calls)
  as 1002 stat mnt/public/b >/dev/null
  (($(counter calls) == before))
  as 1001 sh -ec 'chmod 700 mnt/public; mv mnt/moved mnt/private; stat -f mnt >/dev/null'
  is_denied as 1002 cat mnt/public/b
  is_denied as 1002 cat mnt/private/moved
}

@test "nobody opens another's FIFO against its mode" {
  needs_root
  mount_at mnt allow_other
  as 1001 sh -ec 'mkfifo -m 644 mnt/own; mkfifo -m 666 mnt/common; : <>mnt/own'
  is_denied as 1002 sh -c ': <>mnt/own'
  as 1002 sh -c ': <>mnt/common'
}

@test "the owner cannot truncate a read-only file by its name" {
  mount_at mnt uid=54321,gid=54321
  echo kept >mnt/file
  chmod 444 mnt/file
  is_denied perl -e 'truncate("mnt/file", 0) or die $!'
  holds export/file kept
}

# keep_crashing SEED: runs servers that each die after a few changes, and counts them in `crashes`.
keep_crashing() {
  RANDOM=$1
  trap 'stop_server TERM; exit' TERM
  while true; do
    DIE_AFTER=any:$((1 + RANDOM % 60)) LD_PRELOAD=$ROOT/build/tests/server-faults.so \
      XDG_STATE_HOME=$PWD/state keyhole-server "$EXPORT" --rw --no-root-squash --rdma-port "$RDMA_PORT" \
      --tcp-port "$TCP_PORT" --nfs-versions "${KEYHOLE_TEST_NFS:-4.2}" >>server.log 2>&1 &
    SERVER=$!
    wait $SERVER || echo >>crashes
  done 2>/dev/null
}

@test "random calls by several users on two mounts match a model, through crashes of the server" {
  needs_root
  mount_at one allow_other,actimeo=0
  mount_at two "allow_other,noac,proto=tcp,port=$TCP_PORT"
  stop_server TERM
  keep_crashing "${KEYHOLE_SEED:-1}" 3>&- &
  CRASHER=$!
  for seed in ${KEYHOLE_SEED:-$(seq "$([[ -z ${KEYHOLE_TEST_FULL:-} ]] && echo 3 || echo 30)")}; do
    mkdir -m 777 "model-$seed" "export/$seed"
    timeout 300 twin local "$seed" 2000 "model-$seed"{,} {export,one,two}/"$seed"
  done
  (($(wc -l <crashes) >= 10))
}

@test "random calls by several users on a mount that caches match a model" {
  needs_root
  mount_at mnt allow_other,lookupcache=all
  for seed in ${KEYHOLE_SEED:-$(seq "$([[ -z ${KEYHOLE_TEST_FULL:-} ]] && echo 5 || echo 50)")}; do
    mkdir -m 777 "model-$seed" "mnt/$seed"
    timeout 300 twin local "$seed" 2000 "model-$seed"{,} {export,mnt}/"$seed"
  done
}
