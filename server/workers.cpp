#include "keyhole/server/workers.hpp"

namespace keyhole::server {
namespace {
constexpr std::size_t max_threads = 16;
}

Workers::Workers(io::EventLoop& loop, OpenFiles& open_files)
    : loop_(loop), open_files_(open_files) {
  threads_.emplace_back([this] { serve(); });
}

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wanted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  for (Work* work : all_) loop_.withdraw(*work);
}

void Workers::run(Request request, Procedure procedure) {
  Work& work = work_.take(*this);
  work.request.emplace(std::move(request));
  work.procedure = procedure;

  std::unique_lock lock(mutex_);
  queue_.push(&work);
  const bool short_handed = queue_.size() > idle_threads_ && threads_.size() < max_threads;
  lock.unlock();
  wanted_.notify_one();
  try {
    if (short_handed) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): those that exist will get to it
  }
}

void Workers::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_threads_;
    wanted_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    --idle_threads_;
    if (stopping_) return;
    Work& work = *queue_.pop();
    lock.unlock();
    work.execute();
    loop_.post(work);
    lock.lock();
  }
}

// NOLINTBEGIN(*-unchecked-optional-access): it is set for as long as the work is on loan

void Workers::Work::execute() noexcept {
  try {
    procedure(*request);
  } catch (const std::exception&) {
    request->call.reject(rpc::Rejection::system_error);
  }
}

void Workers::Work::run() {
  if (request->opened) owner.open_files_.add(std::move(request->file));
  request->call.reply();
  request.reset();
  owner.work_.give_back(*this);
}

// NOLINTEND(*-unchecked-optional-access)

}  // namespace keyhole::server
