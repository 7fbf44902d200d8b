#include "keyhole/client/fuse/requests.hpp"

#include <unistd.h>

#include <csignal>
#include <fstream>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/detach.hpp"

namespace keyhole::fuse {
namespace {

using namespace std::chrono_literals;

constexpr Duration interruption_delay = 200ms;
constexpr std::size_t most_known_callers = 256;

// The kernel reports every signal, but programs do not expect a timer to make a file operation
// fail.
bool is_being_stopped(pid_t thread) {
  constexpr std::uint64_t stopping = (1U << (SIGKILL - 1)) | (1U << (SIGINT - 1)) |
                                     (1U << (SIGTERM - 1)) | (1U << (SIGQUIT - 1)) |
                                     (1U << (SIGHUP - 1));
  std::ifstream status("/proc/" + std::to_string(thread) + "/status");
  if (!status) return true;
  for (std::string word; status >> word;) {
    std::uint64_t pending = 0;
    if ((word == "SigPnd:" || word == "ShdPnd:") && status >> std::hex >> pending &&
        (pending & stopping) != 0)
      return true;
  }
  return false;
}

int errno_for_kernel(std::error_code error) noexcept {
  if (error == std::errc::operation_canceled) return EINTR;
  // As in nfs(5), a soft mount that gives up says EIO.
  return error == std::errc::timed_out ? EIO : errno_of(error);
}

}  // namespace

Requests::Requests(client::Session& session)
    : session_(session),
      owner_(::geteuid()),
      interruptions_(session.loop(), [this] { check_interrupted(); }) {}

void Requests::run(fuse_req_t request, io::Task<> task) {
  const auto running =
      running_.insert(running_.end(), {*this, request, fuse_req_ctx(request)->pid});
  const auto on_interrupt = [](fuse_req_t /*request*/, void* context) {
    Running& interrupted = *static_cast<Running*>(context);
    interrupted.interrupted = true;
    Timer& timer = interrupted.owner.interruptions_;
    if (!timer.running()) timer.expire_after(interruption_delay);
  };
  fuse_req_interrupt_func(request, on_interrupt, &*running);
  io::detach(supervise(running, std::move(task)), running->operation);
}

io::Task<> Requests::supervise(std::list<Running>::iterator running, io::Task<> task) {
  try {
    co_await std::move(task);
  } catch (const std::system_error& failure) {
    fuse_reply_err(running->request, errno_for_kernel(failure.code()));
  } catch (const std::bad_alloc&) {
    fuse_reply_err(running->request, ENOMEM);
  }
  running_.erase(running);
}

void Requests::check_interrupted() {
  std::vector<io::OperationId> doomed;
  for (const Running& running : running_) {
    if (!running.interrupted) continue;
    interruptions_.expire_after(interruption_delay);
    if (is_being_stopped(running.caller)) doomed.push_back(running.operation);
  }
  for (const io::OperationId operation : doomed) session_.cancel(operation);
}

File Requests::as_caller(fuse_req_t request, const File& file) {
  const fuse_ctx& context = *fuse_req_ctx(request);
  // The kernel's own requests have no process.
  if (context.uid == owner_ || (context.pid == 0 && context.uid == 0)) return file.as(File());
  // Its groups come from /proc, which is too slow to read for each request.
  if (callers_.size() > most_known_callers) callers_.clear();
  KnownCaller& known = callers_[{context.pid, context.uid, context.gid}];
  if (known.until < session_.loop().now()) {
    rpc::Identity identity{context.uid, context.gid};
    const int groups =
        fuse_req_getgroups(request, rpc::Identity::max_groups, identity.group_slots.data());
    identity.group_count =
        static_cast<std::uint32_t>(std::clamp<int>(groups, 0, rpc::Identity::max_groups));
    known = {File().as(identity), session_.loop().now() + 1s};
  }
  return file.as(known.example);
}

}  // namespace keyhole::fuse
