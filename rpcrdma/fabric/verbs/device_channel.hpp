#pragma once

#include <memory>

#include "keyhole/rpcrdma/fabric/verbs/device.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::fabric::verbs {

class CompletionQueue;

/// How a device wakes one event loop: a completion channel on a vector of its own, and a watch on
/// the asynchronous events. The loop's connections share it, so each needs only one descriptor,
/// which is that of the connection manager.
class DeviceChannel : NonMovable {
 public:
  /// Throws std::system_error.
  static std::shared_ptr<DeviceChannel> of(io::EventLoop& loop, rdma_cm_id& bound);

  DeviceChannel(io::EventLoop& loop, std::shared_ptr<Device> device);
  ~DeviceChannel();

  io::EventLoop& loop() const noexcept { return loop_; }
  const std::shared_ptr<Device>& device() const noexcept { return device_; }

  /// Confines the loop's thread to those of its CPUs that are on the device's NUMA node, if any is.
  void move_thread_near_device();

 private:
  friend class CompletionQueue;

  void on_completion_events();

  io::EventLoop& loop_;
  std::shared_ptr<Device> device_;
  CompletionChannelHandle completions_;
  // A copy, since two loops on one reactor could not watch the same descriptor.
  io::FileDescriptor async_events_;
  std::unique_ptr<io::Watch> completion_watch_;
  std::unique_ptr<io::Watch> async_watch_;
  int vector_ = 0;
  std::size_t armed_queues_ = 0;
  bool thread_moved_ = false;
};

}  // namespace keyhole::fabric::verbs
