keyhole_library(bench STATIC
  audit/audit.cpp
  audit/holding.cpp
  audit/intruder.cpp
  audit/scene.cpp
  modes/chart.cpp
  modes/columns.cpp
  modes/ledger.cpp
  modes/load.cpp
  modes/mapping_cost.cpp
  modes/measure.cpp
  modes/observed.cpp
  modes/page.cpp
  modes/reports.cpp
  modes/target.cpp
  modes/workload.cpp
  site.cpp)
target_link_libraries(keyhole_bench
  PUBLIC keyhole::client keyhole::server
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

keyhole_program(keyhole-bench audit/command.cpp main.cpp modes/command.cpp)
target_link_libraries(keyhole-bench PRIVATE
  keyhole::bench CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

keyhole_program(tree-walk tree_walk.cpp)
target_link_libraries(tree-walk PRIVATE keyhole::client fmt::fmt)

keyhole_program(receive receive.cpp)
target_link_libraries(receive PRIVATE keyhole::client fmt::fmt)
