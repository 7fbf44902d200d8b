#include "keyhole/server/exec/read_target.hpp"

namespace keyhole::server {
namespace {

// It stays in the CPU's cache from the read to the CRC and the send. It is also a little less than
// four frames on loopback, so that no piece ends in a tiny one.
constexpr std::size_t piece_size = 252 * KiB;

}  // namespace

std::optional<std::size_t> ReadTarget::read_cached(const OpenFile& file) {
  file.pattern.note_read(file.descriptor.get(), offset_, room_.size());
  // Data may be sent only while the caller is still allowed to read it.
  struct stat status{};
  if (room().size() > piece_size && call_.can_send_ahead() && file.still_allowed(status)) {
    do {
      if (server::read_cached(file, offset(), room_.first(piece_size)) != piece_size) break;
      call_.send_ahead(piece_size);
    } while (room().size() > piece_size && call_.can_send_ahead());
  }
  return server::read_cached(file, offset(), room());
}

}  // namespace keyhole::server
