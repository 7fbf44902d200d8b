keyhole_library(server
  config.cpp
  core/engine.cpp
  core/export_keeper.cpp
  core/shard.cpp
  exec/activity.cpp
  exec/batch.cpp
  exec/caller_lookups.cpp
  exec/disk_reads.cpp
  exec/log.cpp
  exec/loop_resources.cpp
  exec/read_target.cpp
  exec/workers.cpp
  exports/export.cpp
  exports/export_builder.cpp
  exports/export_set.cpp
  exports/folder.cpp
  exports/host.cpp
  exports/options.cpp
  exports/parser.cpp
  exports/words.cpp
  exports_file.cpp
  nfs3/attribute_procedures.cpp
  nfs3/conversions.cpp
  nfs3/creating_procedures.cpp
  nfs3/data_procedures.cpp
  nfs3/deferred.cpp
  nfs3/duplicate_request_cache.cpp
  nfs3/listing_procedures.cpp
  nfs3/mount_service.cpp
  nfs3/name_procedures.cpp
  nfs3/nfs_service.cpp
  nfs3/operations.cpp
  nfs3/request.cpp
  nfs3/write_batch.cpp
  server.cpp
  state/state_folder.cpp
  vfs/attributes.cpp
  vfs/creation.cpp
  vfs/credentials.cpp
  vfs/data.cpp
  vfs/file_cache.cpp
  vfs/handles.cpp
  vfs/listing.cpp
  vfs/names.cpp
  vfs/node.cpp
  vfs/on_loop.cpp
  vfs/open_file.cpp
  vfs/os/beneath.cpp
  vfs/os/file_key.cpp
  vfs/os/file_system.cpp
  vfs/read_pattern.cpp
  vfs/shared_syncs.cpp
  vfs/syncer.cpp
  vfs/tree/creators.cpp
  vfs/tree/file_index.cpp
  vfs/tree/open_descriptors.cpp
  vfs/tree/path_hints.cpp
  vfs/tree/rescanner.cpp
  vfs/tree/tree.cpp
  vfs/tree/tree_walk.cpp
  vfs/util/hashing.cpp
  vfs/volume.cpp)
target_link_libraries(keyhole_server PUBLIC keyhole::rpcrdma PRIVATE fmt::fmt PkgConfig::sodium PkgConfig::uring)

keyhole_public_headers(config.hpp exports_file.hpp server.hpp statistics.hpp)

if(NOT KEYHOLE_PROGRAMS)
  return()
endif()

keyhole_program(keyhole-server
  program/check.cpp
  program/command_line.cpp
  program/daemon.cpp
  program/main.cpp
  program/metrics.cpp
  program/process.cpp
  program/reports.cpp
  program/rpcbind.cpp
  program/status.cpp
  program/status_socket.cpp)
target_link_libraries(keyhole-server PRIVATE
  keyhole::server keyhole::metrics PkgConfig::rpcbind CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog)
