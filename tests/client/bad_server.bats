#!/usr/bin/env bats
# The tools and the mount against a server that lists what no honest one would, and names that are not plain.

source "$BATS_TEST_DIRNAME/mount.bash"

setup() { cd "$BATS_TEST_TMPDIR" || return; }

teardown() {
  fusermount3 -quz mnt || true
  stop_server KILL
}

serve_badly() {
  stop_server KILL
  rm -f port
  bad-server "$1" >port 3>&- &
  SERVER=$!
  await test -s port
  URL="nfs://127.0.0.1:$(<port)/folder?proto=tcp"
}

@test "a name with ../ in it does not lead cp -r out of its target" {
  serve_badly escaping
  run -1 keyhole cp -r "$URL" target
  [[ $output == *"a name with a slash"* && -z $(find . -name escaped) ]]
}

@test "a listing with no end is given up, within bounded memory" {
  for how in endless empty; do
    serve_badly $how
    run -1 prlimit --data=$((1536 << 20)) keyhole cp -r "$URL" target
    [[ $output == *"the listing has no end"* ]]
  done
  mkdir mnt
  keyhole mount "$URL" mnt 3>&-
  run -1 perl -e 'opendir(D, "mnt") or exit 2; 1 while defined(readdir(D)); exit($! == 5)'
}

@test "a tree with no bottom stops cp -r and rm -r" {
  serve_badly bottomless
  run -1 keyhole cp -r "$URL" target
  [[ ${#lines[@]} == 1 && $output == *"more than 512 folders deep"* ]]
  run -1 keyhole rm -r "$URL"
  [[ ${#lines[@]} == 1 && $output == *"more than 512 folders deep"* ]]
}

@test "a file's name stays text in listings, errors, JSON, the server's log and the benchmark's reports" {
  name=$'\e[2J\n<script>\x9b\xff",=1'
  EXPORT=$BATS_TEST_TMPDIR/$name
  mkdir -p "$EXPORT/$name"
  ln -s "$name" "$EXPORT/link"
  start_server --rw --no-root-squash
  plain() { ! LC_ALL=C grep -q $'[\e\x9b\xff]' "$@"; }
  for command in ls "ls -l" stat df exports doctor cat "rm"; do
    # shellcheck disable=SC2086  # a command and its flag
    keyhole $command "$URL" >>shown 2>&1 || true
  done
  keyhole stat "$URL/link" >>shown
  keyhole ls --json "$URL" | tee -a shown | json_holds '.entries[0].name | startswith("\u001b[2J\n<script>")'
  keyhole-bench modes "$URL" --strategy frwr --size 4K --depth 1 --repeat 1 --time 1 --csv --html page.html >>shown 2>&1
  grep -qF '\x1b[2J\x0a<script>' shown
  plain shown "$SERVER_LOG" page.html
  run ! grep '<script>' page.html
}
