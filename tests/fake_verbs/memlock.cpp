#include "memlock.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>

#include "state.hpp"

namespace fake_verbs {
namespace {

bool may_lock_any_amount() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return ::syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[0].effective & (1U << CAP_IPC_LOCK)) != 0;
}

std::size_t limit_in_force() {
  if (const auto& limit = the<Memlock>().limit) return *limit;
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  return may_lock_any_amount() ? RLIM_INFINITY : limit.rlim_cur;
}

}  // namespace

std::size_t page_bytes() { return static_cast<std::size_t>(::getpagesize()); }

Charge::~Charge() { the<Memlock>().pinned -= bytes_; }

int Charge::add(std::size_t bytes) {
  std::size_t& pinned = the<Memlock>().pinned;
  const std::size_t limit = limit_in_force();
  if (limit == 0) return EPERM;
  if (bytes > limit || pinned > limit - bytes) return ENOMEM;
  pinned += bytes;
  bytes_ += bytes;
  return 0;
}

int Charge::add_ring(std::size_t entries, std::size_t entry_bytes) {
  const std::size_t bytes = entries * entry_bytes;
  return bytes == 0 ? 0 : add(std::max(std::bit_ceil(bytes), page_bytes()));
}

}  // namespace fake_verbs
