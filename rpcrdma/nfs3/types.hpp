#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <system_error>

#pragma GCC visibility push(default)

/// NFS version 3 (RFC 1813). The fields of every struct are in the order of the wire.
namespace keyhole::nfs3 {

/// Also MOUNT's status, whose values are among these.
enum class Status : std::uint32_t {
  ok = 0,
  not_owner = 1,
  not_found = 2,
  io_error = 5,
  no_such_address = 6,
  access_denied = 13,
  exists = 17,
  cross_device = 18,
  no_such_device = 19,
  not_a_directory = 20,
  is_a_directory = 21,
  invalid = 22,
  file_too_large = 27,
  no_space = 28,
  read_only = 30,
  too_many_links = 31,
  name_too_long = 63,
  not_empty = 66,
  over_quota = 69,
  stale = 70,
  remote = 71,
  bad_handle = 10001,
  not_in_sync = 10002,
  bad_cookie = 10003,
  not_supported = 10004,
  too_small = 10005,
  server_fault = 10006,
  bad_type = 10007,
  try_later = 10008,
  jukebox = try_later,  ///< its name in the RFC
};

/// A code that also compares equal to the nearest std::errc.
std::error_code make_error_code(Status status) noexcept;
std::error_condition make_error_condition(Status status) noexcept;
Status status_from_errno(int number) noexcept;

/// A server's name for a file. Only that server can see into it.
class FileHandle {
 public:
  static constexpr std::size_t max_size = 64;

  FileHandle() = default;
  /// Takes at most max_size bytes.
  explicit FileHandle(std::span<const std::byte> bytes) noexcept
      : size_(static_cast<std::uint8_t>(std::min(bytes.size(), max_size))) {
    std::copy_n(bytes.data(), size_, bytes_.data());
  }

  std::span<const std::byte> bytes() const noexcept { return {bytes_.data(), size_}; }

  friend bool operator==(const FileHandle&, const FileHandle&) = default;

 private:
  std::array<std::byte, max_size> bytes_{};
  std::uint8_t size_ = 0;
};

enum class FileType : std::uint32_t {
  regular = 1,
  directory = 2,
  block_device = 3,
  character_device = 4,
  symbolic_link = 5,
  socket = 6,
  fifo = 7,
};

struct Time {
  std::uint32_t seconds = 0;
  std::uint32_t nanoseconds = 0;

  friend auto operator<=>(const Time&, const Time&) = default;
};

struct Attributes {
  FileType type = FileType::regular;
  std::uint32_t mode = 0;
  std::uint32_t links = 0;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::uint64_t size = 0;
  std::uint64_t used = 0;
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
  std::uint64_t filesystem_id = 0;
  std::uint64_t file_id = 0;
  Time accessed;
  Time modified;
  Time changed;
};

/// What to do with one of a file's times.
struct NewTime {
  enum class How : std::uint32_t { keep = 0, server_time = 1, client_time = 2 };

  /// NFS has no times before 1970 or after 2106, and gives the nearest.
  static NewTime at(std::int64_t seconds, std::int64_t nanoseconds) noexcept {
    return {How::client_time,
            {static_cast<std::uint32_t>(std::clamp<std::int64_t>(seconds, 0, UINT32_MAX)),
             static_cast<std::uint32_t>(nanoseconds)}};
  }

  How how = How::keep;
  Time time;  ///< client_time
};

/// The attributes to set. Those left out stay as they are.
struct NewAttributes {
  std::optional<std::uint32_t> mode;
  std::optional<std::uint32_t> uid;
  std::optional<std::uint32_t> gid;
  std::optional<std::uint64_t> size;
  NewTime accessed;
  NewTime modified;
};

/// A device, a socket or a FIFO that is to be made.
struct NewNode {
  FileType type = FileType::fifo;
  NewAttributes attributes;
  std::uint32_t device_major = 0;  ///< if a device
  std::uint32_t device_minor = 0;  ///< if a device
};

/// The bits that ACCESS asks about.
namespace right {
inline constexpr std::uint32_t read = 0x01;
inline constexpr std::uint32_t lookup = 0x02;
inline constexpr std::uint32_t modify = 0x04;
inline constexpr std::uint32_t extend = 0x08;
inline constexpr std::uint32_t remove = 0x10;
inline constexpr std::uint32_t execute = 0x20;
}  // namespace right

enum class Stability : std::uint32_t { unstable = 0, data_sync = 1, file_sync = 2 };

using Verifier = std::array<std::byte, 8>;

}  // namespace keyhole::nfs3

template <>
struct std::is_error_condition_enum<keyhole::nfs3::Status> : std::true_type {};

#pragma GCC visibility pop
