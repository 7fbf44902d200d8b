#pragma once

#include <coroutine>
#include <cstddef>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "keyhole/rpcrdma/io/block_cache.hpp"
#include "keyhole/rpcrdma/io/operation_id.hpp"

// Not part of the API: it is installed only because other headers need it.

#pragma GCC visibility push(default)

namespace keyhole::io {

/// What the promises of all tasks share.
struct TaskPromise {
  struct ResumeAwaiter {
    static bool await_ready() noexcept { return false; }
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> task) const noexcept {
      TaskPromise& promise = task.promise();
      if (promise.awaiter) return promise.awaiter;
      promise.on_done(promise.context);
      return std::noop_coroutine();
    }
    void await_resume() const noexcept {}
  };

  // NOLINTBEGIN(*-new-delete-overloads, *-convert-member-functions-to-static)
  static void* operator new(std::size_t size) { return allocate_block(size); }
  static void operator delete(void* frame, std::size_t size) noexcept { free_block(frame, size); }

  std::suspend_always initial_suspend() const noexcept { return {}; }
  ResumeAwaiter final_suspend() const noexcept { return {}; }
  // NOLINTEND(*-new-delete-overloads, *-convert-member-functions-to-static)
  void unhandled_exception() noexcept { failure = std::current_exception(); }

  OperationId operation{};
  std::coroutine_handle<> awaiter;
  void (*on_done)(void*) noexcept = nullptr;
  void* context = nullptr;
  std::exception_ptr failure;
};

template <class T>
struct TaskResult {
  void return_value(T result) { value.emplace(std::move(result)); }
  T take() { return std::move(*value); }  // NOLINT(*-unchecked-optional-access)
  std::optional<T> value;
};

template <>
struct TaskResult<void> {
  void return_void() const noexcept {}
  void take() const noexcept {}
};

/// A coroutine that runs on an event loop, once it is awaited or started. It needs nothing of Asio,
/// and its frame is recycled. A task that it awaits is part of the same operation.
template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : TaskPromise, TaskResult<T> {  // NOLINT(*-identifier-naming)
    Task get_return_object() noexcept { return Task(Handle::from_promise(*this)); }
  };

  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  /// Runs the task from outside any coroutine. `on_done` may destroy it.
  void start(OperationId operation, void (*on_done)(void*) noexcept, void* context) {
    promise_type& promise = handle_.promise();
    promise.operation = operation;
    promise.on_done = on_done;
    promise.context = context;
    handle_.resume();
  }

  /// Once it is done: returns what it returned, or throws what it threw.
  T result() {
    if (handle_.promise().failure) std::rethrow_exception(handle_.promise().failure);
    return handle_.promise().take();
  }

  static bool await_ready() noexcept { return false; }
  template <class Promise>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> parent) noexcept {
    handle_.promise().operation = parent.promise().operation;
    handle_.promise().awaiter = parent;
    return handle_;
  }
  T await_resume() { return result(); }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Task(Handle handle) noexcept : handle_(handle) {}

  Handle handle_;
};

/// Awaits work that lives in the task's frame. `work.start(task, operation)` arranges for the task
/// to be resumed; if it returns a bool, false means that there is nothing to wait for.
template <class Work>
class Suspension {
 public:
  explicit Suspension(Work& work) noexcept : work_(work) {}

  static bool await_ready() noexcept { return false; }
  template <class Promise>
  auto await_suspend(std::coroutine_handle<Promise> task) {
    return work_.start(task, task.promise().operation);
  }
  void await_resume() const noexcept {}

 private:
  Work& work_;
};

template <class Work>
Suspension<Work> suspend(Work& work) noexcept {
  return Suspension<Work>(work);
}

}  // namespace keyhole::io

#pragma GCC visibility pop
