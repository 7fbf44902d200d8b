# shellcheck shell=bash
# shellcheck disable=SC2154  # bats sets output and lines
# Runs the examples, however they were built.

load ../support/programs

teardown() {
  stop_server
  [[ -z ${SORT_SERVER:-} ]] || kill "$SORT_SERVER"
}

serve_a_file() {
  # shellcheck disable=SC2119  # no flags
  start_server
  head -c 3000001 /dev/urandom >"$EXPORT/file"
}

# check_file_examples FOLDER
check_file_examples() {
  "$1/read-file" "$URL/file" | cmp - "$EXPORT/file"
  "$1/read-file-c" "$URL" file | cmp - "$EXPORT/file"
  "$1/strategy" "$URL/file" 2>"$BATS_TEST_TMPDIR/said" | cmp - "$EXPORT/file"
  [[ $(<"$BATS_TEST_TMPDIR/said") == "scrubbed opened 3 chunks" ]]

  run -1 "$1/read-file" "$URL/absent"
  [[ $output == *"No such file"* ]]
  run -1 "$1/read-file-c" "$URL" absent
  [[ $output == *"No such file"* ]]
}

# check_transport_examples FOLDER
check_transport_examples() {
  run -0 "$1/window"
  [[ ${lines[0]} == "writing 'bound!' is honoured, and the memory holds 'bound!'" ]]
  [[ ${lines[1]} == "writing 'stale!' is refused, and the memory holds 'bound!'" ]]
  run -0 "$1/service"
  [[ $output == "1000001 bytes came back whole: 1 connection, 3 calls, 1 Read chunk, 1 Write chunk" ]]
}

# check_rpcgen_example FOLDER
check_rpcgen_example() {
  local log=$BATS_TEST_TMPDIR/sort.log count
  "$1/sort-server" 127.0.0.1 port=0 >"$log" 3>&- &
  SORT_SERVER=$!
  await grep -q '^port' "$log"
  for count in 1 250000; do
    run -0 "$1/sort-client" 127.0.0.1 $count "$(tr ' ' = <"$log")"
    [[ $output == "$count numbers are in order" ]]
  done
}
