keyhole_library(server
  config.cpp
  exports/options.cpp
  exports/words.cpp
  exports_file.cpp
  files/beneath.cpp
  files/caller.cpp
  files/creators.cpp
  files/export.cpp
  files/export_table.cpp
  files/file_index.cpp
  files/file_key.cpp
  files/file_system.cpp
  files/handles.cpp
  files/hashing.cpp
  files/listing.cpp
  files/node.cpp
  files/open_descriptors.cpp
  files/open_file.cpp
  files/open_files.cpp
  files/rescanner.cpp
  files/syncer.cpp
  files/tree.cpp
  files/tree_walk.cpp
  nfs/attribute_procedures.cpp
  nfs/batch.cpp
  nfs/creating_procedures.cpp
  nfs/data_procedures.cpp
  nfs/deferred.cpp
  nfs/listing_procedures.cpp
  nfs/mount_service.cpp
  nfs/name_procedures.cpp
  nfs/nfs_service.cpp
  nfs/operations.cpp
  nfs/reply_cache.cpp
  nfs/request.cpp
  nfs/workers.cpp
  nfs/write_batch.cpp
  server.cpp
  shard.cpp
  state_folder.cpp)
target_link_libraries(keyhole_server PUBLIC keyhole::rpcrdma PRIVATE fmt::fmt PkgConfig::sodium)

keyhole_public_headers(config.hpp exports_file.hpp server.hpp statistics.hpp)

if(NOT KEYHOLE_PROGRAMS)
  return()
endif()

keyhole_program(keyhole-server
  program/command_line.cpp
  program/main.cpp
  program/process.cpp
  program/reports.cpp)
target_link_libraries(keyhole-server PRIVATE
  keyhole::server CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog)
