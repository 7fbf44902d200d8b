# rpcgen's codec for NFSv3, to test and to measure ours against.
find_program(KEYHOLE_RPCGEN rpcgen REQUIRED)
pkg_check_modules(tirpc REQUIRED IMPORTED_TARGET libtirpc)

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")
# rpcgen will not overwrite a file, and it makes the #include from the input's path as given.
add_custom_command(
  OUTPUT "${generated}/nfs3.h" "${generated}/nfs3.c"
  COMMAND "${CMAKE_COMMAND}" -E rm -f "${generated}/nfs3.h" "${generated}/nfs3.c"
  COMMAND "${KEYHOLE_RPCGEN}" -h -o "${generated}/nfs3.h" nfs3.x
  COMMAND "${KEYHOLE_RPCGEN}" -c -o "${generated}/nfs3.c" nfs3.x
  DEPENDS nfs3.x
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  VERBATIM)

add_library(keyhole_rpcgen_nfs3 STATIC "${generated}/nfs3.c" "${generated}/nfs3.h")
target_include_directories(keyhole_rpcgen_nfs3 SYSTEM PUBLIC "${generated}")
target_link_libraries(keyhole_rpcgen_nfs3 PUBLIC PkgConfig::tirpc)

keyhole_test(xdr-tests codec_test.cpp)
target_link_libraries(xdr-tests PRIVATE keyhole_rpcgen_nfs3)

if(KEYHOLE_TIRPC)
  keyhole_test_program(rpcgen-nfs-client ../../interop/rpcgen_nfs_client.cpp)
  target_link_libraries(rpcgen-nfs-client PRIVATE keyhole::tirpc keyhole_rpcgen_nfs3)
endif()

if(KEYHOLE_BENCHMARKS)
  find_package(benchmark REQUIRED)
  keyhole_program(xdr-benchmark codec_benchmark.cpp)
  target_link_libraries(xdr-benchmark PRIVATE
    keyhole::rpcrdma keyhole_rpcgen_nfs3 benchmark::benchmark_main)
endif()
