keyhole_library(server
  attribute_procedures.cpp
  caller.cpp
  data_procedures.cpp
  export.cpp
  file_index.cpp
  handles.cpp
  listing_procedures.cpp
  mount_service.cpp
  name_procedures.cpp
  network.cpp
  nfs_service.cpp
  node.cpp
  open_files.cpp
  server.cpp
  workers.cpp)
target_link_libraries(keyhole_server PUBLIC keyhole::rpcrdma PRIVATE PkgConfig::sodium)

keyhole_program(keyhole-server main.cpp)
target_link_libraries(keyhole-server PRIVATE keyhole::server CLI11::CLI11 fmt::fmt spdlog::spdlog)
