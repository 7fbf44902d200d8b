#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/system/error_code.hpp>

#include "keyhole/client/session.hpp"
#include "keyhole/registration/error.hpp"

#pragma GCC visibility push(default)

// Runs a session's tasks for a completion handler or a blocked thread. Not part of the public API.
namespace keyhole::client {

template <class T>
struct SignatureOf {
  using type = void(boost::system::error_code, T);
};
template <>
struct SignatureOf<void> {
  using type = void(boost::system::error_code);
};

/// A task whose result goes to an Asio handler. It runs twice as a job: to start the task on the
/// loop, and then to call the handler from outside the transport's call stack.
template <class T, class Handler>
class AsyncOperation final : public io::Job {
 public:
  static void launch(boost::asio::io_context& context, const std::shared_ptr<Session>& session,
                     io::Task<T> task, Handler handler) {
    auto* operation = new AsyncOperation(context, session, std::move(task), std::move(handler));
    if (session->loop().running_in_this_thread()) return operation->run();
    session->loop().post(*operation);
  }

  // NOLINTBEGIN(*-new-delete-overloads)
  static void* operator new(std::size_t size) { return io::allocate_block(size); }
  static void operator delete(void* block, std::size_t size) { io::free_block(block, size); }
  // NOLINTEND(*-new-delete-overloads)

 private:
  using Executor =
      boost::asio::associated_executor_t<Handler, boost::asio::io_context::executor_type>;

  AsyncOperation(boost::asio::io_context& context, std::shared_ptr<Session> session,
                 io::Task<T> task, Handler handler)
      : session_(std::move(session)),
        task_(std::move(task)),
        handler_(std::move(handler)),
        work_(boost::asio::get_associated_executor(handler_, context.get_executor())) {
    auto slot = boost::asio::get_associated_cancellation_slot(handler_);
    if (!slot.is_connected()) return;
    // Only terminal cancellation, since part of the operation may have happened.
    slot.assign([weak = std::weak_ptr(session_), id = id_](boost::asio::cancellation_type type) {
      const auto alive = weak.lock();
      if (!alive || !(type & boost::asio::cancellation_type::terminal)) return;
      alive->loop().post([alive, id] { alive->cancel(id); });
    });
  }

  void run() override {
    if (std::exchange(started_, true)) return complete();
    task_.start(
        id_,
        [](void* context) noexcept {
          auto& self = *static_cast<AsyncOperation*>(context);
          self.session_->loop().post(self);
        },
        this);
  }

  void discard() noexcept override { delete this; }

  auto results() {
    using boost::system::error_code;
    if constexpr (std::is_void_v<T>) {
      try {
        task_.result();
      } catch (...) {
        return std::tuple<error_code>(current_error());
      }
      return std::tuple<error_code>();
    } else {
      try {
        return std::tuple<error_code, T>(error_code(), task_.result());
      } catch (...) {
        return std::tuple<error_code, T>(current_error(), T());
      }
    }
  }

  void complete() {
    const auto work = std::move(work_);
    auto call = [handler = std::move(handler_), arguments = results()]() mutable {
      boost::asio::get_associated_cancellation_slot(handler).clear();
      std::apply(std::move(handler), std::move(arguments));
    };
    delete this;  // first, so that the handler's next operation can have the memory
    boost::asio::dispatch(work.get_executor(), std::move(call));
  }

  std::shared_ptr<Session> session_;
  io::Task<T> task_;
  Handler handler_;
  boost::asio::executor_work_guard<Executor> work_;
  io::OperationId id_ = io::new_operation_id();
  bool started_ = false;
};

/// A task that another thread waits for.
template <class T>
class BlockingOperation final : io::Job {
 public:
  explicit BlockingOperation(io::Task<T> task) : task_(std::move(task)) {}

  T run_on(io::EventLoop& loop) {
    loop.post(*this);
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [this] { return done_; });
    if (discarded_) throw_if(errno_error(ECANCELED));
    return task_.result();
  }

 private:
  void run() override { task_.start(io::OperationId::none, signal, this); }

  void discard() noexcept override {
    discarded_ = true;
    signal(this);
  }

  static void signal(void* context) noexcept {
    auto& self = *static_cast<BlockingOperation*>(context);
    const std::scoped_lock lock(self.mutex_);
    self.done_ = true;
    self.finished_.notify_one();
  }

  io::Task<T> task_;
  std::mutex mutex_;
  std::condition_variable finished_;
  bool done_ = false;
  bool discarded_ = false;
};

}  // namespace keyhole::client

#pragma GCC visibility pop
