#!/usr/bin/env bats
# The installed library, as other projects use it.

load examples

setup_file() {
  # Moved, so that nothing can depend on where it was installed.
  cmake --install "$ROOT/build" --prefix "$BATS_FILE_TMPDIR/first" >/dev/null
  export PREFIX=$BATS_FILE_TMPDIR/moved
  mv "$BATS_FILE_TMPDIR/first" "$PREFIX"
  LIBRARIES=$(dirname "$(find "$PREFIX" -name libkeyhole.so)")
  export LIBRARIES PKG_CONFIG_PATH=$LIBRARIES/pkgconfig
}

exported() { nm --dynamic --defined-only --demangle --without-symbol-versions "$LIBRARIES"/libkeyhole{.so.1,-cxx.so.2,-tirpc.so.1}; }

needed_by() { objdump -p "$1" | awk '$1 == "NEEDED" && /keyhole/ { print $2 }'; }

@test "a separate CMake project finds it, and every example runs" {
  local build=$BATS_TEST_TMPDIR/build
  cmake -S "$PREFIX/share/doc/keyhole/docs/examples" -B "$build" -G Ninja -DCMAKE_PREFIX_PATH="$PREFIX" \
    -DCMAKE_CXX_VISIBILITY_PRESET=hidden
  ninja -C "$build" -j "$(nproc)"
  ldd "$build/read-file" | grep -F "libkeyhole-cxx.so.2 => $LIBRARIES"
  [[ $(needed_by "$build/read-file-c") == libkeyhole.so.1 ]]
  serve_a_file
  check_file_examples "$build"
  check_transport_examples "$build"
  check_rpcgen_example "$build"
}

@test "a C compiler and pkg-config are enough" {
  cd "$BATS_TEST_TMPDIR"
  # shellcheck disable=SC2046  # a list of flags
  cc -std=c99 -Wall -Wextra -Werror "$ROOT/docs/examples/read_file.c" $(pkg-config --cflags --libs keyhole) -o read
  [[ $(needed_by read) == libkeyhole.so.1 ]]
  serve_a_file
  LD_LIBRARY_PATH=$LIBRARIES ./read "$URL" file | cmp - "$EXPORT/file"

  # shellcheck disable=SC2046
  cc -x c - $(pkg-config --cflags --libs keyhole-tirpc) -o refused \
    <<<$'#include <keyhole/rpcrdma/tirpc.h>\nint main(void) { return keyhole_svc_create("?", 0) ? 0 : 7; }'
  LD_LIBRARY_PATH=$LIBRARIES run -7 ./refused
}

@test "each header compiles by itself, with only what is installed" {
  # shellcheck disable=SC2046
  find "$PREFIX/include" -type f -print0 | xargs -0 -n 1 -P "$(nproc)" \
    c++ -std=c++20 -fsyntax-only -x c++ $(pkg-config --cflags keyhole-tirpc)
}

@test "the libraries export the listed functions, no fewer and no more" {
  exported | sed -n 's/^[0-9a-f]* T //p' | LC_ALL=C sort -u >"$BATS_TEST_TMPDIR/symbols"
  diff -u "$BATS_TEST_DIRNAME/symbols.txt" "$BATS_TEST_TMPDIR/symbols"
}

@test "they export nothing of a class that no installed header defines, and of others only Asio's marks" {
  local name
  for name in $(exported | grep -oE '^[0-9a-f]+ . (\w+ (name )?for )?keyhole[A-Za-z0-9_:]+' | grep -oE '::[A-Z]\w+' | sort -u); do
    grep -rqE "(class|struct) ${name#::}\b[^;]*$" "$PREFIX/include" || {
      echo "$name is exported"
      return 1
    }
  done
  [[ -n $name ]]
  run -0 grep -viE '^$|:$|keyhole' <(exported)
  run -1 grep -v 'boost::asio::detail::keyword_tss_ptr' <<<"$output"
}
