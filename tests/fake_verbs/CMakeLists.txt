add_library(fake-verbs SHARED
  access.cpp
  address.cpp
  completion_queue.cpp
  connection.cpp
  control.cpp
  device.cpp
  events.cpp
  execution.cpp
  id.cpp
  interfaces.cpp
  key_table.cpp
  memlock.cpp
  memory.cpp
  profile.cpp
  queue_pair.cpp
  receive_queue.cpp
  scheduler.cpp
  send_queue.cpp
  shared_contexts.cpp
  state.cpp)
keyhole_configure(fake-verbs)
target_include_directories(fake-verbs INTERFACE ..)
target_compile_definitions(fake-verbs INTERFACE FAKE_VERBS_PROFILES="${CMAKE_CURRENT_SOURCE_DIR}/profiles")
# rdma-core comes after the fake, and supplies only the functions that name events and statuses.
target_link_libraries(fake-verbs PUBLIC PkgConfig::verbs PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
target_link_options(fake-verbs PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(fake-verbs PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

add_subdirectory(checks)
