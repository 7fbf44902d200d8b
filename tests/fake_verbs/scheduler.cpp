#include "scheduler.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "execution.hpp"
#include "queue_pair.hpp"

namespace fake_verbs {
namespace {

constexpr unsigned polls_for_each_late_one = 4;

std::uint32_t seed_from_environment() {
  const char* const variable = ::secure_getenv("KEYHOLE_FAKE_SEED");
  const std::string_view text = variable != nullptr ? variable : "1";
  std::uint32_t seed = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seed);
  if (error != std::errc() || end != text.end())
    abort_with(fmt::format("KEYHOLE_FAKE_SEED is \"{}\", and must be a number of 32 bits", text));
  return seed;
}

template <class T>
bool add_once(std::vector<T*>& set, T* member) {
  if (std::ranges::find(set, member) != set.end()) return false;
  set.push_back(member);
  return true;
}

}  // namespace

Scheduler::Scheduler() : random_(seed_from_environment()) {}

void Scheduler::schedule(QueuePair& queue_pair) {
  if (!queue_pair.has_work()) return;
  add_once(ready_, &queue_pair);
  wake(queue_pair.send_completions);
  wake(queue_pair.receive_completions);
  if (queue_pair.peer != nullptr && queue_pair.sends.has_remote_requests())
    wake(queue_pair.peer->receive_completions);
}

void Scheduler::wake(const CompletionQueue& queue) {
  if (queue.armed == CompletionQueue::Armed::no || queue.notifies == nullptr) return;
  if (add_once(woken_, queue.notifies)) queue.notifies->events.wake();
}

void Scheduler::forget(QueuePair& queue_pair) { std::erase(ready_, &queue_pair); }

void Scheduler::forget(CompletionChannel& channel) { std::erase(woken_, &channel); }

template <class Predicate>
void Scheduler::run_those(Predicate wanted) {
  for (std::vector<QueuePair*> candidates;; candidates.clear()) {
    std::ranges::copy_if(ready_, std::back_inserter(candidates), wanted);
    if (candidates.empty()) break;
    QueuePair& chosen = *candidates[random_() % candidates.size()];
    if (!chosen.has_work() || execute_next(chosen) == Progress::blocked) forget(chosen);
  }
  if (!ready_.empty()) return;
  for (CompletionChannel* channel : std::exchange(woken_, {})) channel->events.stop_waking();
}

void Scheduler::run() {
  run_those([](const QueuePair* /*any*/) { return true; });
}

void Scheduler::run_unless_late(const CompletionQueue& polled) {
  if (ready_.empty()) return;
  if (polled.armed != CompletionQueue::Armed::no || random_() % polls_for_each_late_one != 0) run();
}

void Scheduler::run(QueuePair& queue_pair) {
  run_those([&](const QueuePair* candidate) { return candidate == &queue_pair; });
}

void Scheduler::run_senders_to(const ReceiveQueue& queue) {
  run_those([&](const QueuePair* sender) {
    return sender->peer != nullptr && &sender->peer->receives == &queue &&
           sender->sends.messages() > queue.size();
  });
}

void Scheduler::resume_senders_to(ReceiveQueue& queue) {
  for (QueuePair* receiver : queue.members) {
    if (receiver->peer != nullptr && std::exchange(receiver->peer->awaits_receive, false))
      schedule(*receiver->peer);
  }
}

}  // namespace fake_verbs
