#include "keyhole/server/exports/host.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <grp.h>
#include <mntent.h>
#include <netdb.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <mutex>

#include <fmt/format.h>

#include "keyhole/server/exports/words.hpp"

namespace keyhole::server {
namespace {

namespace fs = std::filesystem;
using exports::reject;

constexpr auto kernel_file_systems = std::to_array<std::string_view>(
    {"autofs",     "binfmt_misc", "bpf",      "cgroup",   "cgroup2", "configfs",
     "debugfs",    "devpts",      "devtmpfs", "efivarfs", "fusectl", "hugetlbfs",
     "mqueue",     "nfsd",        "nsfs",     "proc",     "pstore",  "rpc_pipefs",
     "securityfs", "selinuxfs",   "sysfs",    "tracefs"});

// Returns 0 or getaddrinfo()'s error.
int resolve(const std::string& host, std::vector<Network>& networks) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int failure = ::getaddrinfo(host.c_str(), nullptr, &wanted, &first); failure != 0)
    return failure;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next)
    networks.push_back(Network::parse(io::Address(*one->ai_addr).host()));
  return 0;
}

bool is_outage(int failure) noexcept { return failure == EAI_AGAIN || failure == EAI_SYSTEM; }

// Whoever owns an address chooses its PTR record, so that alone proves nothing.
// Empty if the client has no name, and nothing if no name server answered.
std::optional<std::string> name_of(const io::Address& client) {
  std::array<char, NI_MAXHOST> name{};
  int failure = ::getnameinfo(client.data(), client.size(), name.data(), name.size(), nullptr, 0,
                              NI_NAMEREQD);
  std::vector<Network> addresses;
  if (failure == 0) failure = resolve(name.data(), addresses);
  if (is_outage(failure)) return std::nullopt;
  const bool confirmed =
      std::ranges::any_of(addresses, [&](const Network& one) { return one.contains(client); });
  return confirmed ? name.data() : "";
}

// As Linux does, this also tries the name without its domain, and the address.
bool is_in_netgroup(const std::string& group, const std::string& name, const std::string& address) {
  static std::mutex mutex;  // innetgr() is not thread-safe
  const std::scoped_lock lock(mutex);
  return std::ranges::any_of(
      std::array{name, name.substr(0, name.find('.')), address}, [&](const std::string& host) {
        // NOLINTNEXTLINE(*-mt-unsafe)
        return !host.empty() && ::innetgr(group.c_str(), host.c_str(), nullptr, nullptr) == 1;
      });
}

}  // namespace

void require_directory(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    reject(fmt::format("cannot export {}: {}", path.string(),
                       (error ? error : errno_error(ENOTDIR)).message()));
  }
}

void require_mounted(const fs::path& path) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), 0, 0, &status) != 0 ||
      (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0) {
    reject("nothing is mounted on " + path.string() + ", which the option mountpoint requires");
  }
}

std::vector<Network> addresses_of(const std::string& host) {
  std::vector<Network> networks;
  if (const int failure = resolve(host, networks); failure != 0) {
    throw_if(explain(errno_error(is_outage(failure) ? EAGAIN : ENOENT),
                     fmt::format("cannot resolve '{}': {}; check the name, or use an address", host,
                                 ::gai_strerror(failure))));
  }
  return networks;
}

bool is_resolver_outage(std::error_code error) noexcept {
  return error == std::errc::resource_unavailable_try_again;
}

std::set<fs::path> mount_points() {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(::setmntent("/proc/self/mounts", "re"),
                                                    ::endmntent);
  if (!table) throw_errno("cannot read /proc/self/mounts");
  std::set<fs::path> points;
  std::vector<char> line(4 * PATH_MAX);
  for (mntent entry{};
       ::getmntent_r(table.get(), &entry, line.data(), static_cast<int>(line.size())) != nullptr;) {
    // A later mount on the same point hides the earlier.
    if (std::ranges::count(kernel_file_systems, entry.mnt_type) == 0) {
      points.insert(entry.mnt_dir);
    } else {
      points.erase(entry.mnt_dir);
    }
  }
  return points;
}

std::optional<NameMatches> match_client(const io::Address& client,
                                        const std::vector<Network>& patterns) {
  const std::optional<std::string> found = name_of(client);
  if (!found) return std::nullopt;
  const std::string& name = *found;
  const std::string address = client.bare_host();
  NameMatches matches;
  for (const Network& pattern : patterns) {
    const std::string& text = pattern.to_string();
    // Otherwise the name 192.0.2.1.example.com would match 192.0.2.*.
    const bool is_for_addresses = text.find_first_not_of("0123456789.*?[]-") == std::string::npos &&
                                  text.find_first_of("0123456789") != std::string::npos;
    if (pattern.breadth() == Network::Breadth::netgroup
            ? is_in_netgroup(text.substr(1), name, address)
            : (is_for_addresses || !name.empty()) &&
                  ::fnmatch(text.c_str(), (is_for_addresses ? address : name).c_str(),
                            FNM_CASEFOLD) == 0) {
      matches.insert(text);
    }
  }
  return matches;
}

std::optional<std::vector<gid_t>> groups_of(uid_t user) {
  std::vector<char> room(64 * KiB);
  passwd entry{};
  passwd* found = nullptr;
  if (::getpwuid_r(user, &entry, room.data(), room.size(), &found) != 0) return std::nullopt;
  if (found == nullptr) return std::vector<gid_t>();
  std::vector<gid_t> groups(NGROUPS_MAX);
  int count = NGROUPS_MAX;
  ::getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count);
  return std::vector(groups.begin(), groups.begin() + std::clamp(count, 0, NGROUPS_MAX));
}

}  // namespace keyhole::server
