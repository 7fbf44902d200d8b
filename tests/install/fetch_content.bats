#!/usr/bin/env bats
# Keyhole built as part of another project, from a git URL, with the optional parts switched off.

load examples

setup_file() {
  # A repository of the files as they are now, committed or not.
  local origin=$BATS_FILE_TMPDIR/origin
  git init -q -b main "$origin"
  git -C "$ROOT" ls-files -z --cached --others --exclude-standard |
    tar -C "$ROOT" --null -T - --ignore-failed-read -c | tar -C "$origin" -x
  git -C "$origin" add .
  git -C "$origin" -c user.name=test -c user.email=test@localhost commit -qm "Test"

  export BUILD=$BATS_FILE_TMPDIR/build
  cmake -S "$ROOT/docs/examples" -B "$BUILD" -G Ninja -DKEYHOLE_GIT="file://$origin" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="env;CCACHE_BASEDIR=$BUILD;ccache" \
    -DCMAKE_UNITY_BUILD=ON -DKEYHOLE_PROGRAMS=ON -DKEYHOLE_VERBS=OFF -DKEYHOLE_FUSE=OFF -DKEYHOLE_TIRPC=OFF \
    -DKEYHOLE_FIO=OFF -DKEYHOLE_FIO_SOURCE=/nonexistent >&2
  ninja -C "$BUILD" -j "$(nproc)" read-file-c keyhole >&2
}

@test "a project that fetches Keyhole reads a file with it" {
  serve_a_file
  "$BUILD/read-file-c" "$URL" file | cmp - "$EXPORT/file"
}

@test "without verbs and FUSE, the tools link neither, work, and say what is missing" {
  local keyhole=$BUILD/_deps/keyhole-build/bin/keyhole
  run -0 ldd "$keyhole"
  [[ $output != *verbs* && $output != *rdmacm* && $output != *fuse* ]]
  serve_a_file
  "$keyhole" cat "$URL/file" | cmp - "$EXPORT/file"
  run -1 "$keyhole" ls -o fabric=verbs "$URL"
  [[ $output == *-DKEYHOLE_VERBS=ON* ]]
  run -1 "$keyhole" mount "$URL" "$BATS_TEST_TMPDIR"
  [[ $output == *-DKEYHOLE_FUSE=ON* ]]
}
