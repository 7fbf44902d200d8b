#pragma once

#include <thread>

#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "keyhole/server/exec/log.hpp"
#include "keyhole/server/exports/export_builder.hpp"

namespace keyhole::server {

/// Keeps the snapshot of the exports in step with their configuration, and with the machine's
/// folders, mounts and host names. A thread of its own tries again what cannot be served.
/// Thread-safe.
class ExportKeeper : NonMovable {
 public:
  /// Throws std::system_error.
  ExportKeeper(std::vector<ExportConfig> configs, Storage storage, Log& log);
  ~ExportKeeper() { stop(); }

  /// From now on, its thread calls `on_changed` after each snapshot that it has made.
  void start(std::function<void()> on_changed);
  void stop();

  /// It may block for a few seconds. Throws std::system_error, and then changes nothing.
  void reconfigure(std::vector<ExportConfig> configs);
  ExportBuilder::Result current() const;

 private:
  void rebuild(const std::vector<ExportConfig>& configs, ExportBuilder::Links links);
  void start_thread_if_needed();
  void watch();

  Log& log_;
  std::mutex build_mutex_;  // guards the next four
  ExportBuilder builder_;
  std::vector<ExportConfig> configs_;
  std::function<void()> on_changed_;
  std::thread thread_;
  mutable std::mutex current_mutex_;
  ExportBuilder::Result current_;
  io::FileDescriptor mount_table_;
  io::FileDescriptor wake_up_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace keyhole::server
