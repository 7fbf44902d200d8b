#pragma once

#include <random>
#include <vector>

namespace fake_verbs {

struct CompletionChannel;
struct CompletionQueue;
struct QueuePair;
struct ReceiveQueue;

/// Decides when posted requests run. The fake has no thread, so they run inside later calls: a
/// poll, the arming of a queue, or the reading of a completion channel. A thread that may be asleep
/// finds its channel readable, and runs them by reading it, after which there may be no event for
/// it.
class Scheduler {
 public:
  Scheduler();

  void seed(std::uint32_t value) { random_.seed(value); }

  /// Notes that the queue pair may have something to do, and wakes those who would notice it.
  void schedule(QueuePair& queue_pair);
  void forget(QueuePair& queue_pair);
  void forget(CompletionChannel& channel);

  /// Runs everything, one request at a time, each from a queue pair chosen at random.
  void run();
  /// Sometimes runs nothing, unless the caller's next step may be to sleep.
  void run_unless_late(const CompletionQueue& polled);
  void run(QueuePair& queue_pair);
  /// Lets Sends arrive before the receives that are about to be posted.
  void run_senders_to(const ReceiveQueue& queue);
  /// Retries the Sends that found the queue empty.
  void resume_senders_to(ReceiveQueue& queue);

 private:
  template <class Predicate>
  void run_those(Predicate wanted);
  void wake(const CompletionQueue& queue);

  std::mt19937 random_;
  std::vector<QueuePair*> ready_;
  std::vector<CompletionChannel*> woken_;
};

}  // namespace fake_verbs
