#include "keyhole/server/vfs/on_loop.hpp"

#include <sched.h>

#include <utility>

#include "keyhole/registration/memory.hpp"

namespace keyhole::server {
namespace {

constexpr blkcnt_t most_blocks_to_free = 8 * MiB / S_BLKSIZE;

thread_local bool is_on_loop = false;

}  // namespace

OnLoop::OnLoop() noexcept {
  clear_umask_of_this_thread();
  is_on_loop = true;
}

OnLoop::~OnLoop() { is_on_loop = false; }

void require_worker() {
  if (is_on_loop) throw NeedsWorker();
}

void require_worker_to_free(const Node& file) {
  if (file.status.st_blocks > most_blocks_to_free) require_worker();
}

void clear_umask_of_this_thread() noexcept {
  thread_local bool cleared = false;
  if (!std::exchange(cleared, true) && ::unshare(CLONE_FS) == 0) ::umask(0);
}

}  // namespace keyhole::server
