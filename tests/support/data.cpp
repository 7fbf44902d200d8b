#include "support/data.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <random>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/pin_budget.hpp"

namespace keyhole::test {

Bytes pattern(std::size_t size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Bytes bytes(round_up(size, sizeof(std::uint64_t)));
  for (std::size_t offset = 0; offset < size; offset += sizeof(std::uint64_t)) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[offset], &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

Bytes from_hex(std::string_view digits) {
  std::string packed(digits);
  std::erase(packed, ' ');
  Bytes bytes;
  for (std::size_t index = 0; index < packed.size(); index += 2) {
    bytes.push_back(static_cast<std::byte>(std::stoi(packed.substr(index, 2), nullptr, 16)));
  }
  return bytes;
}

Bytes flatten(Extents extents) {
  Bytes bytes;
  for (const Extent extent : extents) bytes.insert(bytes.end(), extent.begin(), extent.end());
  return bytes;
}

testing::AssertionResult same_bytes(std::span<const std::byte> actual,
                                    std::span<const std::byte> expected) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " bytes, not " << expected.size();
  }
  if (actual.empty() || std::memcmp(actual.data(), expected.data(), actual.size()) == 0) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "they differ from byte " << std::ranges::mismatch(actual, expected).in1 - actual.begin()
         << " of " << actual.size();
}

std::error_code error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::system_error& failure) {
    return failure.code();
  }
  return {};
}

Bytes read_file(const std::filesystem::path& path) {
  Bytes bytes(std::filesystem::file_size(path));
  std::ifstream in(path, std::ios::binary);
  in.exceptions(std::ios::failbit);
  in.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

void write_file(const std::filesystem::path& path, std::span<const std::byte> contents) {
  std::ofstream out(path, std::ios::binary);
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out.write(reinterpret_cast<const char*>(contents.data()), std::ssize(contents)).flush();
}

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) {
  std::string name = std::filesystem::canonical(parent) / "keyhole-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw_errno(name);
  path_ = name;
  std::filesystem::permissions(path_, std::filesystem::perms{0755});
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

PinLimit::PinLimit(std::size_t bytes) : previous_(pin_budget::limit()) {
  pin_budget::set_limit(bytes);
}

PinLimit::~PinLimit() { pin_budget::set_limit(previous_); }

WithoutCapability::WithoutCapability(unsigned capability) {
  if (::syscall(SYS_capget, &header_, previous_.data()) != 0) throw_errno("capget");
  auto reduced = previous_;
  reduced.at(CAP_TO_INDEX(capability)).effective &= ~(1U << (capability % 32));
  if (::syscall(SYS_capset, &header_, reduced.data()) != 0) throw_errno("capset");
}

WithoutCapability::~WithoutCapability() { ::syscall(SYS_capset, &header_, previous_.data()); }

std::size_t pinned_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmPin:")) return std::stoul(line.substr(line.find(':') + 1)) * KiB;
  }
  throw std::runtime_error("/proc/self/status has no VmPin");
}

}  // namespace keyhole::test
