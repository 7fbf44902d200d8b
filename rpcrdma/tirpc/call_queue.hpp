#pragma once

#include <sys/eventfd.h>

#include <deque>
#include <mutex>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"

namespace keyhole::tirpc {

/// Hands calls from the event loop to the thread in svc_run(), whose poll() sees its descriptor as
/// readable while there are any. The connections' credits bound its length.
class CallQueue final : public rpc::Service {
 public:
  CallQueue() : count_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)) {
    if (!count_) throw_errno("cannot make a descriptor for svc_run()");
  }

  int descriptor() const noexcept { return count_.get(); }

  /// Null if there is none.
  rpc::ServerCall* take() noexcept {
    const std::scoped_lock lock(mutex_);
    eventfd_t one = 0;
    if (::eventfd_read(count_.get(), &one) != 0) return nullptr;
    rpc::ServerCall* call = calls_.front();
    calls_.pop_front();
    return call;
  }

  /// On the loop. Answers the queued calls, and any that come later, with SYSTEM_ERR.
  void close() {
    closed_ = true;
    while (rpc::ServerCall* call = take()) serve(*call);
  }

 private:
  void serve(rpc::ServerCall& call) override {
    if (closed_) {
      call.reject(rpc::Rejection::system_error);
      return call.reply();
    }
    const std::scoped_lock lock(mutex_);
    calls_.push_back(&call);
    ::eventfd_write(count_.get(), 1);
  }

  io::FileDescriptor count_;
  std::mutex mutex_;
  std::deque<rpc::ServerCall*> calls_;
  bool closed_ = false;
};

}  // namespace keyhole::tirpc
