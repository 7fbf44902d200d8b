keyhole_library(bench
  audit/conclusion.cpp
  modes/chart.cpp
  modes/columns.cpp
  modes/contenders.cpp
  modes/decision.cpp
  modes/evidence.cpp
  modes/json.cpp
  modes/ledger.cpp
  modes/load.cpp
  modes/mapping_cost.cpp
  modes/measure.cpp
  modes/mix.cpp
  modes/observed.cpp
  modes/page.cpp
  modes/ratio.cpp
  modes/rounds.cpp
  modes/standings.cpp
  modes/target.cpp
  modes/text.cpp
  modes/verdict.cpp
  modes/workload.cpp
  processes.cpp
  prose.cpp)
target_link_libraries(keyhole_bench
  PUBLIC keyhole::client keyhole::diagnostics keyhole::server
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

keyhole_program(keyhole-bench audit/command.cpp main.cpp modes/command.cpp)
target_link_libraries(keyhole-bench PRIVATE
  keyhole::bench CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

pkg_check_modules(peers IMPORTED_TARGET libnfs libtirpc)
if(peers_FOUND AND KEYHOLE_BENCHMARKS)
  keyhole_program(keyhole-compare
    peers/bare.cpp
    peers/comparison.cpp
    peers/connections.cpp
    peers/keyhole.cpp
    peers/libnfs.cpp
    peers/main.cpp
    peers/tirpc.cpp
    peers/transport.cpp)
  target_link_libraries(keyhole-compare PRIVATE
    keyhole::bench CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json PkgConfig::peers)
  # Its headers and libtirpc's define the same names.
  set_source_files_properties(peers/libnfs.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  add_dependencies(keyhole-compare keyhole-server)
endif()

keyhole_program(tree-walk tree_walk.cpp)
target_link_libraries(tree-walk PRIVATE keyhole::client fmt::fmt)

keyhole_program(receive receive.cpp)
target_link_libraries(receive PRIVATE keyhole::client fmt::fmt)

keyhole_program(adapter-load adapter_load.cpp)
target_link_libraries(adapter-load PRIVATE keyhole::bench fmt::fmt)

keyhole_program(stable-files stable_files.cpp)
target_link_libraries(stable-files PRIVATE keyhole::client fmt::fmt)
