#include "events.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <condition_variable>

namespace fake_verbs {
namespace {

struct Acknowledged : std::condition_variable {};

}  // namespace

Signal::Signal() : descriptor_(::eventfd(0, EFD_CLOEXEC)) {}

Signal::~Signal() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

// It writes even if it is raised already, for those who watch for edges.
void Signal::raise() { raised_ = ::eventfd_write(descriptor_, 1) == 0; }

void Signal::lower() {
  eventfd_t count = 0;
  if (std::exchange(raised_, false)) ::eventfd_read(descriptor_, &count);
}

bool Signal::await(Lock& lock) const {
  if ((::fcntl(descriptor_, F_GETFL) & O_NONBLOCK) != 0) return false;
  pollfd readable{.fd = descriptor_, .events = POLLIN};
  lock.unlock();
  ::poll(&readable, 1, -1);
  lock.lock();
  return true;
}

void Unacknowledged::add() {
  ++count_;
  taker_ = std::this_thread::get_id();
}

void Unacknowledged::acknowledge(unsigned count) {
  if (count > count_) misuse("more events were acknowledged than were taken");
  count_ -= count;
  the<Acknowledged>().notify_all();
}

void Unacknowledged::await(Lock& lock, const char* function) const {
  if (count_ != 0 && taker_ == std::this_thread::get_id())
    misuse("{} would wait for ever for an event that is not acknowledged", function);
  the<Acknowledged>().wait(lock, [this] { return count_ == 0; });
}

}  // namespace fake_verbs
