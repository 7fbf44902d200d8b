keyhole_library(client
  c/connection.cpp
  c/driver.cpp
  c/files.cpp
  c/locks.cpp
  c/loop_thread.cpp
  c/opening.cpp
  c/requests.cpp
  cache/data_loop.cpp
  cache/overlay.cpp
  cache/read_ahead.cpp
  cache/replay.cpp
  cache/retained_writes.cpp
  cache/write_behind.cpp
  cache/write_memory.cpp
  client.cpp
  core/buffer_queue.cpp
  core/listing.cpp
  core/mount_options.cpp
  core/outcomes.cpp
  core/path_walk.cpp
  core/receive.cpp
  core/transfer.cpp
  file.cpp
  net/address_list.cpp
  net/connections.cpp
  net/path.cpp
  net/path_plan.cpp
  net/path_set.cpp
  net/rpcbind.cpp
  nfs3/backend.cpp
  nfs3/changes.cpp
  nfs3/io_call.cpp
  nfs3/mounting.cpp
  nfs3/readdir.cpp
  nfs4/attributes.cpp
  nfs4/backend.cpp
  nfs4/changes.cpp
  nfs4/compound.cpp
  nfs4/errors.cpp
  nfs4/extensions.cpp
  nfs4/io_call.cpp
  nfs4/leases.cpp
  nfs4/lock_recovery.cpp
  nfs4/lock_table.cpp
  nfs4/mounting.cpp
  nfs4/readdir.cpp
  nfs4/router.cpp
  options.cpp
  session.cpp
  session/data.cpp
  session/locks.cpp
  session/metadata.cpp
  url.cpp)
target_link_libraries(keyhole_client PUBLIC keyhole::rpcrdma PRIVATE fmt::fmt)

keyhole_public_headers(client.hpp file.hpp file_info.hpp keyhole.h launch.hpp options.hpp session.hpp statistics.hpp url.hpp)

if(KEYHOLE_FIO AND KEYHOLE_FIO_SOURCE)
  add_subdirectory(fio)
endif()
if(NOT KEYHOLE_PROGRAMS)
  return()
endif()

keyhole_program(keyhole
  tools/attributes.cpp
  tools/cat.cpp
  tools/copy/context.cpp
  tools/copy/cp.cpp
  tools/copy/data.cpp
  tools/copy/deletion.cpp
  tools/copy/draft.cpp
  tools/copy/ends.cpp
  tools/copy/errors.cpp
  tools/copy/exclusions.cpp
  tools/copy/file_copy.cpp
  tools/copy/leftovers.cpp
  tools/copy/local_folder.cpp
  tools/copy/metadata.cpp
  tools/copy/overlap.cpp
  tools/copy/progress.cpp
  tools/copy/remote_folder.cpp
  tools/copy/streams.cpp
  tools/copy/sync.cpp
  tools/copy/tree_copy.cpp
  tools/describe.cpp
  tools/disk_usage.cpp
  tools/doctor.cpp
  tools/doctor_devices.cpp
  tools/doctor_server.cpp
  tools/interruption.cpp
  tools/list.cpp
  tools/local_io.cpp
  tools/local_stream.cpp
  tools/main.cpp
  tools/names.cpp
  tools/ping.cpp
  tools/remote.cpp
  tools/report.cpp
  tools/self_test/command.cpp
  tools/self_test/conclusion.cpp
  tools/self_test/isolation.cpp
  tools/self_test/json_report.cpp
  tools/self_test/local.cpp
  tools/self_test/server.cpp
  tools/self_test/steps.cpp
  tools/self_test/text_report.cpp)
target_link_libraries(keyhole PRIVATE
  keyhole::client keyhole::diagnostics CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

if(KEYHOLE_FUSE)
  target_sources(keyhole PRIVATE
    fuse/attribute_operations.cpp
    fuse/callers.cpp
    fuse/coherence.cpp
    fuse/device.cpp
    fuse/directory_operations.cpp
    fuse/dispatch.cpp
    fuse/file_locks.cpp
    fuse/file_operations.cpp
    fuse/inodes.cpp
    fuse/listing_cache.cpp
    fuse/lock_operations.cpp
    fuse/mount.cpp
    fuse/name_operations.cpp
    fuse/notifier.cpp
    fuse/open_operations.cpp
    fuse/proc.cpp
    fuse/range_operations.cpp
    fuse/removing_operations.cpp
    fuse/request.cpp
    fuse/requests.cpp
    fuse/retried_opens.cpp
    fuse/write_back.cpp
    fuse/xattr_operations.cpp
    tools/daemon.cpp
    tools/mount.cpp
    tools/mount_metrics.cpp
    tools/mount_point.cpp)
  target_link_libraries(keyhole PRIVATE keyhole::metrics PkgConfig::fuse)
  foreach(helper mount.keyhole mount.fuse.keyhole)
    add_custom_command(TARGET keyhole POST_BUILD
      COMMAND "${CMAKE_COMMAND}" -E create_symlink keyhole "$<TARGET_FILE_DIR:keyhole>/${helper}")
  endforeach()
else()
  target_sources(keyhole PRIVATE tools/mount_absent.cpp)
endif()
