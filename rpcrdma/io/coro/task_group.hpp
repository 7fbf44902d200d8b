#pragma once

#include <list>

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/rpcrdma/io/task.hpp"

namespace keyhole::io {

/// Runs tasks concurrently for one coroutine, which must await join() before it destroys the group.
class TaskGroup : NonMovable {
 public:
  explicit TaskGroup(std::size_t limit) : limit_(limit) {}

  /// Starts `task` as soon as fewer than the limit are running.
  Task<> spawn(Task<> task) {
    Waiter room{*this, limit_ - 1};
    co_await suspend(room);
    Member& member = members_.emplace_back(Member{this, std::move(task), {}});
    member.position = std::prev(members_.end());
    member.task.start(room.operation, on_done, &member);
  }

  /// Waits for all of them, and then throws what the first to fail threw.
  Task<> join() {
    Waiter all{*this, 0};
    co_await suspend(all);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  bool failed() const noexcept { return failure_ != nullptr; }

 private:
  struct Member {
    TaskGroup* group;
    Task<> task;
    std::list<Member>::iterator position;
  };

  struct Waiter {
    bool start(std::coroutine_handle<> waiting, OperationId id) {
      operation = id;
      if (group.members_.size() <= most_running) return false;
      task = waiting;
      group.waiter_ = this;
      return true;
    }

    TaskGroup& group;
    std::size_t most_running;
    std::coroutine_handle<> task{};
    OperationId operation{};
  };

  static void on_done(void* context) noexcept {
    Member& member = *static_cast<Member*>(context);
    TaskGroup& group = *member.group;
    try {
      member.task.result();
    } catch (...) {
      if (!group.failure_) group.failure_ = std::current_exception();
    }
    group.members_.erase(member.position);
    if (group.waiter_ != nullptr && group.members_.size() <= group.waiter_->most_running) {
      std::exchange(group.waiter_, nullptr)->task.resume();
    }
  }

  std::size_t limit_;
  std::list<Member> members_;
  Waiter* waiter_ = nullptr;
  std::exception_ptr failure_;
};

}  // namespace keyhole::io
