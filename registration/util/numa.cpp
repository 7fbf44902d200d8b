#include "keyhole/registration/util/numa.hpp"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>

#include <fmt/format.h>

namespace keyhole::numa {

void prefer(std::optional<unsigned> node, Extent pages) noexcept {
  constexpr std::size_t most_nodes = 1024;
  constexpr std::size_t word_bits = sizeof(unsigned long) * CHAR_BIT;
  if (!node || *node >= most_nodes) return;
  std::array<unsigned long, most_nodes / word_bits> nodes{};
  nodes[*node / word_bits] = 1UL << (*node % word_bits);
  // The kernel reads one bit fewer than it is told.
  ::syscall(SYS_mbind, pages.data(), pages.size(), MPOL_PREFERRED, nodes.data(), most_nodes + 1, 0);
}

void confine_thread(unsigned node) {
  cpu_set_t cpus;
  if (::sched_getaffinity(0, sizeof cpus, &cpus) != 0) return;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) == 0) continue;
    const std::string link = fmt::format("/sys/devices/system/node/node{}/cpu{}", node, cpu);
    if (::access(link.c_str(), F_OK) != 0) CPU_CLR(cpu, &cpus);
  }
  if (CPU_COUNT(&cpus) > 0) ::sched_setaffinity(0, sizeof cpus, &cpus);
}

}  // namespace keyhole::numa
