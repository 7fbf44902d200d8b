#pragma once

#include "device.hpp"
#include "memlock.hpp"

namespace fake_verbs {

struct CompletionQueue;

struct CompletionChannel : ibv_comp_channel, ContextUse {
  static constexpr const char* kind = "completion channel";

  explicit CompletionChannel(Context& opened);

  EventQueue<CompletionQueue*> events;
};

/// A slot of a work queue stays taken until its completion, or a later one, has been polled.
struct Slots {
  std::uint32_t capacity = 0;
  std::uint32_t taken = 0;
};

struct CompletionQueue : ibv_cq, ContextUse {
  static constexpr const char* kind = "completion queue";
  enum class Armed { no, for_solicited, for_any };

  struct Entry {
    ibv_wc completion;
    Slots* slots;
    std::uint32_t frees;
  };

  CompletionQueue(Context& opened, int capacity, CompletionChannel* notified, Charge charge);
  ~CompletionQueue();

  void add(const Entry& entry, bool solicited = false);
  int take(int most, ibv_wc* completions);
  /// Drops the entries of a queue pair that is being destroyed.
  void purge(std::uint32_t queue_pair);

  CompletionChannel* const notifies;
  Armed armed = Armed::no;
  int users = 0;
  Unacknowledged unacknowledged;

 private:
  std::deque<Entry> entries_;
  Charge charge_;
  Use counted_;
};

int poll_completions(ibv_cq* handle, int most, ibv_wc* completions);
int request_notification(ibv_cq* handle, int solicited_only);

}  // namespace fake_verbs
