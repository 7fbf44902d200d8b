#include "keyhole/server/state/state_folder.hpp"

#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::server {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = "keyhole-state";
constexpr unsigned format = 1;

fs::path key_file(const fs::path& folder) { return fs::absolute(folder) / "handle-key"; }

void sync_folder(const fs::path& folder) {
  const io::FileDescriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened && ::fsync(opened.get()) != 0) throw_errno("cannot sync " + folder.string());
}

void make_folder(const fs::path& folder) {
  if (::access(folder.c_str(), F_OK) == 0) return;
  make_folder(folder.parent_path());
  if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST)
    throw_errno("cannot make " + folder.string());
  sync_folder(folder.parent_path());
}

// The file gets its name only when it is whole, and only if no other server was quicker.
void create_key_file(const fs::path& path) {
  const std::string text =
      fmt::format("{} {}\n{:02x}\n", magic, format, fmt::join(random_key(), ""));
  std::string draft = path.string() + ".XXXXXX";
  const io::FileDescriptor file(::mkostemp(draft.data(), O_CLOEXEC));
  if (!file) throw_errno("cannot write " + path.string());
  errno = ENOSPC;  // the reason for a short write
  const bool made = ::write(file.get(), text.data(), text.size()) == std::ssize(text) &&
                    ::fsync(file.get()) == 0 &&
                    (::link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const int failure = errno;
  ::unlink(draft.c_str());
  if (!made) throw_if(in_context("cannot write " + path.string(), errno_error(failure)));
  sync_folder(path.parent_path());
}

HashKey read_key_file(const fs::path& path) {
  std::ifstream in(path);
  if (!in) throw_errno("cannot read " + path.string());
  std::string word;
  unsigned version = 0;
  std::string digits;
  in >> word >> version >> digits;
  if (word == magic && version > format) {
    throw_error(Errc::unsupported,
                fmt::format("{} has format {}, and this server knows only {}; use a newer server",
                            path.string(), version, format));
  }
  HashKey key{};
  if (word != magic || version != format || digits.size() != 2 * key.size() ||
      sodium_hex2bin(key.data(), key.size(), digits.data(), digits.size(), nullptr, nullptr,
                     nullptr) != 0) {
    throw_if(
        explain(errno_error(EBADMSG),
                path.string() + " is damaged; restore it, or remove it and remount every client"));
  }
  return key;
}

}  // namespace

void prepare_state_folder(const fs::path& folder) {
  const fs::path path = key_file(folder);
  if (::access(path.c_str(), F_OK) == 0) return;
  make_folder(path.parent_path());
  create_key_file(path);
}

HashKey load_handle_key(const fs::path& folder) {
  prepare_state_folder(folder);
  return read_key_file(key_file(folder));
}

}  // namespace keyhole::server
