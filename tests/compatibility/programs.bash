# shellcheck shell=bash
# Runs the lines of the frozen lists. The functions without a caller here are for those lines.

source "$(dirname "${BASH_SOURCE[0]}")/../client/mount.bash"

# The lines find a server, and the same small tree in its export and in their own folder.
setup() {
  cd "$BATS_TEST_TMPDIR" || return
  start_server --rw --no-root-squash
  mkdir -p tree/folder mnt
  seq 30000 >tree/file
  touch -d @1000000000 tree/file
  ln -s file tree/link
  cp -a tree/. "$EXPORT"
}

teardown() {
  while fusermount3 -quz "$BATS_TEST_TMPDIR/mnt"; do :; done
  end_mounts
  stop_server TERM
}

# each_line COMMAND FILE...: passes it each line but comments, and names all those that fail.
each_line() {
  local line lines failures=()
  mapfile -t lines < <(grep -hv '^#\|^$' "${@:2}")
  ((${#lines[@]} > 0))
  for line in "${lines[@]}"; do
    "$1" "$line" </dev/null >"$BATS_TEST_TMPDIR/said" 2>&1 3>&- ||
      failures+=("$line" "    $(tail -n 5 "$BATS_TEST_TMPDIR/said")")
  done
  ((${#failures[@]} == 0)) || printf '%s\n' "these fail:" "${failures[@]}"
  ((${#failures[@]} == 0))
}

# exits STATUS COMMAND...
exits() {
  local status=0
  "${@:2}" || status=$?
  echo "its status was $status"
  ((status == $1))
}

# prints PATTERN COMMAND...: it succeeds, and says that on either stream.
prints() {
  local said
  said=$("${@:2}" 2>&1) && grep -E -- "$1" <<<"$said" && return
  echo "$said"
  return 1
}

# asks_for_verbs COMMAND...: it takes its arguments, and fails only for lack of a device or a peer.
asks_for_verbs() {
  local status=0
  timeout 5 "$@" || status=$?
  ((status == 0 || status == 1 || status == 124))
}

# another_server FLAG...: in place of the one that runs.
another_server() {
  stop_server TERM
  RDMA_PORT='' TCP_PORT=''
  start_server "$@"
  ! is_gone "$SERVER" || { cat "$SERVER_LOG" && false; }
}

# serve_exports TEXT: a server with that exports file.
serve_exports() {
  echo "$1" >exports
  EXPORTS=exports another_server --fabric auto
}

# mounts COMMAND...: it mounts the export on mnt, and returns.
mounts() { "$@" && cmp mnt/file tree/file && fusermount3 -u mnt; }

# mounts_in_foreground COMMAND...: it stays until mnt is unmounted.
mounts_in_foreground() {
  "$@" &
  DAEMONS[mnt]=$!
  await mountpoint -q mnt && ! is_gone $! && mounts true && wait $! && unset 'DAEMONS[mnt]'
}

standard_error_of() { { "$@" >/dev/null; } 2>&1; }

# Root has no limit otherwise.
with_memlock_limit() {
  ((EUID != 0)) || set -- setpriv --bounding-set=-ipc_lock "$@"
  prlimit --memlock=4194304 "$@"
}

job() {
  fio --name=job --ioengine="external:$ENGINE" --rw=read --bs=64k --size=128k --filename=file "$@"
}

# job_file FILE: with little data and no time limit, since only its options matter here.
job_file() {
  sed -e 's/^size=.*/size=1M/' -e '/^time_based/d' -e '/^stonewall/d' -e '/^unlink/d' "$1" >job.fio &&
    ENGINE=$ENGINE URL=$URL fio job.fio
}

# fields_of LINE: the path and the type of each field in the JSON that the line prints.
fields_of() {
  eval "$1" >"$BATS_TEST_TMPDIR/json" || return
  jq -r 'paths as $path | ($path | map(if type == "number" then "[]" else "." + . end) | add) +
    " " + (getpath($path) | type)' "$BATS_TEST_TMPDIR/json" | LC_ALL=C sort -u
}
