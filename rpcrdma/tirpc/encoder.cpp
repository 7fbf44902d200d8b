#include "keyhole/rpcrdma/tirpc/encoder.hpp"

#include <cstring>
#include <new>

namespace keyhole::tirpc {
namespace {

/// An XDR stream that grows. As with xdrmem_create(), a codec may go back and fill something in.
class Encoder {
 public:
  explicit Encoder(std::vector<std::byte>& bytes) : bytes_(bytes) { bytes_.clear(); }

  bool run(xdrproc_t codec, void* object) noexcept {
    XDR stream{.x_op = XDR_ENCODE, .x_ops = &operations, .x_private = this};
    const bool encoded = codec(&stream, object) != 0;
    bytes_.resize(position_);
    return encoded;
  }

 private:
  static Encoder& of(XDR* stream) noexcept { return *static_cast<Encoder*>(stream->x_private); }

  bool put(const void* data, std::size_t size) noexcept {
    if (size > UINT_MAX - position_) return false;
    const xdr::Bytes given(static_cast<const std::byte*>(data), size);
    const std::size_t overwritten = std::min(size, bytes_.size() - position_);
    try {
      bytes_.insert(bytes_.end(), given.subspan(overwritten).begin(), given.end());
    } catch (const std::bad_alloc&) {
      return false;
    }
    copy_bytes(given.first(overwritten), bytes_.data() + position_);
    position_ += size;
    return true;
  }

  bool seek(std::size_t position) noexcept {
    if (position > bytes_.size()) return false;
    position_ = position;
    return true;
  }

  std::vector<std::byte>& bytes_;
  std::size_t position_ = 0;

  static const XDR::xdr_ops operations;
};

const XDR::xdr_ops Encoder::operations{
    .x_getlong = [](XDR* /*stream*/, long* /*value*/) -> bool_t { return FALSE; },
    .x_putlong = [](XDR* stream, const long* value) -> bool_t {
      const std::uint32_t word = htonl(static_cast<std::uint32_t>(*value));
      return of(stream).put(&word, sizeof word);
    },
    .x_getbytes = [](XDR* /*stream*/, char* /*data*/, u_int /*size*/) -> bool_t { return FALSE; },
    .x_putbytes = [](XDR* stream, const char* data, u_int size) -> bool_t {
      return of(stream).put(data, size);
    },
    .x_getpostn = [](XDR* stream) { return static_cast<u_int>(of(stream).position_); },
    .x_setpostn = [](XDR* stream, u_int position) -> bool_t { return of(stream).seek(position); },
    // Codecs can do without x_inline, and growing the vector would invalidate its pointers.
    .x_inline = [](XDR* /*stream*/, u_int /*size*/) -> std::int32_t* { return nullptr; },
    .x_destroy = [](XDR* /*stream*/) {}};

}  // namespace

bool encode_into(std::vector<std::byte>& bytes, xdrproc_t codec, void* object) noexcept {
  Encoder encoder(bytes);
  return codec == nullptr || encoder.run(codec, object);
}

}  // namespace keyhole::tirpc
