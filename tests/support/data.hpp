#pragma once

#include <linux/capability.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>
#include <system_error>
#include <vector>

#include <gtest/gtest.h>

#include "keyhole/registration/memory.hpp"
#include "keyhole/registration/non_movable.hpp"

namespace keyhole::test {

using Bytes = std::vector<std::byte>;

/// The same bytes for the same seed, and different ones at every offset.
Bytes pattern(std::size_t size, std::uint64_t seed = 1);
Bytes from_hex(std::string_view digits);
Bytes flatten(Extents extents);

/// Says where they differ, instead of printing a megabyte.
testing::AssertionResult same_bytes(std::span<const std::byte> actual,
                                    std::span<const std::byte> expected);

/// The code of the std::system_error that `action` throws; none if it throws nothing.
std::error_code error_of(const std::function<void()>& action);

Bytes read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::span<const std::byte> contents);

class TemporaryFolder : NonMovable {
 public:
  explicit TemporaryFolder(const std::filesystem::path& parent = testing::TempDir());
  ~TemporaryFolder();

  const std::filesystem::path& path() const noexcept { return path_; }

 private:
  std::filesystem::path path_;
};

/// Sets the pin budget for as long as it lives.
class PinLimit : NonMovable {
 public:
  explicit PinLimit(std::size_t bytes);
  ~PinLimit();

 private:
  std::size_t previous_;
};

/// Takes an effective capability from this thread for as long as it lives.
class WithoutCapability : NonMovable {
 public:
  explicit WithoutCapability(unsigned capability);
  ~WithoutCapability();

 private:
  __user_cap_header_struct header_{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> previous_{};
};

/// What the kernel says that this process has pinned.
std::size_t pinned_bytes();

}  // namespace keyhole::test
