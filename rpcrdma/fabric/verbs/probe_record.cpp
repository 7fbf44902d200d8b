#include "keyhole/rpcrdma/fabric/verbs/probe_record.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdlib>
#include <cstring>

#include <fmt/format.h>

#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::fabric::verbs {
namespace {

constexpr std::uint32_t record_format = 1;
constexpr std::size_t largest_record = 1024;

// The identity follows it. A record never leaves its machine, so it is in the machine's byte order.
struct StoredProbe {
  std::uint32_t format;
  std::uint32_t size;
  std::int64_t cost;
  std::int64_t expiry;
  std::uint64_t flags;
};

// The bits of StoredProbe::flags.
enum Bit : std::uint8_t { probed, wide, narrow, bounds, reported, bit_count };

bool is_private(const io::FileDescriptor& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 && status.st_uid == ::geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Not in the home folder, which may be shared with other machines, or be on a Keyhole mount.
io::FileDescriptor open_record_folder() {
  const char* runtime = ::secure_getenv("XDG_RUNTIME_DIR");
  const std::string path = fmt::format(
      "{}/keyhole-{}", runtime != nullptr && *runtime == '/' ? runtime : "/tmp", ::geteuid());
  ::mkdir(path.c_str(), S_IRWXU);
  io::FileDescriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return is_private(folder) ? std::move(folder) : io::FileDescriptor();
}

}  // namespace

std::vector<std::byte> ProbeRecord::encode() const {
  const WindowFindings found = findings.value_or(WindowFindings());
  std::bitset<bit_count> flags;
  flags.set(probed, findings.has_value())
      .set(wide, found.wide_windows)
      .set(narrow, found.narrow_windows)
      .set(bounds, found.bounds_enforced)
      .set(reported, found.invalidation_reported);
  std::vector<std::byte> bytes(sizeof(StoredProbe) + identity.size());
  const StoredProbe stored{record_format, static_cast<std::uint32_t>(bytes.size()),
                           found.cost.count(), expiry.time_since_epoch().count(),
                           flags.to_ullong()};
  std::memcpy(bytes.data(), &stored, sizeof stored);
  std::ranges::copy(std::as_bytes(std::span(identity)), bytes.begin() + sizeof stored);
  return bytes;
}

ProbeRecord ProbeRecord::decode(std::span<const std::byte> bytes) {
  StoredProbe stored{};
  if (bytes.size() < sizeof stored) return {};
  std::memcpy(&stored, bytes.data(), sizeof stored);
  if (stored.format != record_format || stored.size != bytes.size() || stored.cost < 0) return {};

  const auto text = bytes.subspan(sizeof stored);
  ProbeRecord record{.identity = {reinterpret_cast<const char*>(text.data()), text.size()},
                     .expiry = TimePoint(Duration(stored.expiry))};
  if (const std::bitset<bit_count> flags(stored.flags); flags[probed]) {
    record.findings = {flags[wide], flags[narrow], flags[bounds], flags[reported],
                       Duration(stored.cost)};
  }
  return record;
}

ProbeRecord load_probe_record(const std::string& name) {
  const io::FileDescriptor folder = open_record_folder();
  if (!folder) return {};
  const io::FileDescriptor file(
      ::openat(folder.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::array<std::byte, largest_record> bytes{};
  const ssize_t size = is_private(file) ? ::read(file.get(), bytes.data(), bytes.size()) : -1;
  return size > 0 ? ProbeRecord::decode(std::span(bytes).first(static_cast<std::size_t>(size)))
                  : ProbeRecord();
}

// A reader may find the file still empty, and then probes for itself.
void save_probe_record(const std::string& name, const ProbeRecord& record) {
  const io::FileDescriptor folder = open_record_folder();
  if (!folder) return;
  ::unlinkat(folder.get(), name.c_str(), 0);
  const io::FileDescriptor file(::openat(
      folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const std::vector<std::byte> bytes = record.encode();
  if (file && ::write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
    ::unlinkat(folder.get(), name.c_str(), 0);
}

}  // namespace keyhole::fabric::verbs
