#include "keyhole/server/vfs/tree/path_hints.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "keyhole/rpcrdma/rpc/codec.hpp"
#include "keyhole/server/vfs/util/hashing.hpp"

namespace keyhole::server {
namespace {

constexpr std::size_t hint_count = 65536;
using Hint = std::array<std::byte, 512>;  // in XDR: the inode number, the generation and the path

off_t offset_of_hint(FileId file) noexcept {
  std::array<std::byte, sizeof file> key{};
  xdr::Writer out(key);
  xdr::encode(out, file);
  return static_cast<off_t>(hash(key) % hint_count * sizeof(Hint));
}

}  // namespace

PathHints::PathHints(const std::optional<std::filesystem::path>& table)
    : table_(table ? ::open(table->c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                            S_IRUSR | S_IWUSR)
                   : -1) {}

void PathHints::note(FileId file, std::string_view path) const noexcept {
  if (sizeof file + xdr::unit + path.size() > sizeof(Hint)) return;
  Hint hint{};
  xdr::Writer out(hint);
  xdr::encode(out, file, path);
  [[maybe_unused]] const ssize_t ignored =
      ::pwrite(table_.get(), hint.data(), hint.size(), offset_of_hint(file));
}

std::optional<std::string> PathHints::find(FileId file) const {
  Hint hint{};
  if (!table_ ||
      ::pread(table_.get(), hint.data(), hint.size(), offset_of_hint(file)) != std::ssize(hint))
    return std::nullopt;
  xdr::Reader in(hint);
  const auto found = xdr::decode<FileId>(in);
  const auto path = xdr::decode<std::string_view>(in);
  return in.ok() && found == file ? std::optional(std::string(path)) : std::nullopt;
}

}  // namespace keyhole::server
