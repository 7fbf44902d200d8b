#include "keyhole/rpcrdma/tirpc/common.hpp"

#include "keyhole/rpcrdma/text/option_value.hpp"

namespace keyhole::tirpc {
namespace {

thread_local std::string last_failure;

XDR stream_of(Extent bytes, xdr_op operation) noexcept {
  XDR stream{};
  xdrmem_create(&stream, reinterpret_cast<char*>(bytes.data()), static_cast<u_int>(bytes.size()),
                operation);
  return stream;
}

}  // namespace

bool CommonOptions::try_set(const std::string& name, std::optional<std::string_view> value) {
  const transport::OptionValue parsed(name, value);
  if (name == "port") {
    port = parsed.number<std::uint16_t>();
  } else if (name == "max-message") {
    max_message = parsed.size(KiB, 256 * MiB);
  } else {
    return false;
  }
  return true;
}

std::vector<std::string_view> CommonOptions::names(std::vector<std::string_view> others) {
  others.insert(others.begin(), {"port", "max-message"});
  return others;
}

XDR reader_of(xdr::Bytes bytes) noexcept { return stream_of(as_source(bytes), XDR_DECODE); }

bool free_decoded(xdrproc_t codec, void* object) noexcept {
  XDR stream = stream_of({}, XDR_FREE);
  return codec(&stream, object) != 0;
}

netbuf netbuf_of(const io::Address& address) noexcept {
  return {address.size(), address.size(),
          const_cast<sockaddr*>(address.data())};  // NOLINT(*-const-cast)
}

char* netid_of(const io::Address& address) noexcept {
  return const_cast<char*>(address.family() == AF_INET ? "rdma" : "rdma6");  // NOLINT(*-const-cast)
}

void note_failure(std::string message) noexcept { last_failure = std::move(message); }

}  // namespace keyhole::tirpc

const char* keyhole_tirpc_error() { return keyhole::tirpc::last_failure.c_str(); }
