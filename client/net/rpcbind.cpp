#include "keyhole/client/net/rpcbind.hpp"

#include <charconv>

#include "keyhole/client/net/remote_call.hpp"

namespace keyhole::client::rpcbind {
namespace {

constexpr std::uint32_t own_program = 100000;
constexpr rpc::Procedure get_port{own_program, 2, 3};
constexpr rpc::Procedure get_address{own_program, 3, 3};
constexpr std::size_t longest_answer = 256;

// Version 2, which every server has, knows only IPv4.
io::Task<std::uint32_t> ask_for_port(rpc::Client& rpcbind, std::uint32_t program,
                                     std::uint32_t version) {
  std::uint32_t found = 0;
  RemoteCall query(rpcbind, get_port, program, version, std::uint32_t{IPPROTO_TCP}, found);
  query.max_results = longest_answer;
  query.decoder = [&found](rpc::Reply& reply) { found = reply.results().u32(); };
  co_await query.perform();
  co_return found;
}

io::Task<std::uint32_t> ask_for_address(rpc::Client& rpcbind, std::uint32_t program,
                                        std::uint32_t version) {
  std::uint32_t found = 0;
  const std::string_view network = "tcp6";
  const std::string_view unused;
  RemoteCall query(rpcbind, get_address, program, version, network, unused, unused);
  query.max_results = longest_answer;
  query.decoder = [&found](rpc::Reply& reply) {
    found = port_of(xdr::decode<std::string_view>(reply.results())).value_or(0);
  };
  co_await query.perform();
  co_return found;
}

}  // namespace

io::Task<std::uint16_t> find_port(rpc::Client& rpcbind, int family, std::uint32_t program,
                                  std::uint32_t version) {
  io::Task<std::uint32_t> query =
      (family == AF_INET6 ? ask_for_address : ask_for_port)(rpcbind, program, version);
  std::uint32_t found = 0;
  std::error_code error = errno_error(ENOENT);
  try {
    found = co_await std::move(query);
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::operation_canceled) throw;
    error = failure.code();
  }
  rpcbind.hang_up();
  if (found == 0 || found > UINT16_MAX) throw_if(error);
  co_return static_cast<std::uint16_t>(found);
}

std::optional<std::uint16_t> port_of(std::string_view universal_address) noexcept {
  unsigned number = 0;
  for (const unsigned shift : {0U, 8U}) {
    const std::size_t dot = universal_address.rfind('.');
    if (dot == std::string_view::npos) return std::nullopt;
    const std::string_view digits = universal_address.substr(dot + 1);
    std::uint8_t byte = 0;
    const auto parsed = std::from_chars(digits.begin(), digits.end(), byte);
    if (parsed.ec != std::errc() || parsed.ptr != digits.end()) return std::nullopt;
    number |= unsigned{byte} << shift;
    universal_address = universal_address.substr(0, dot);
  }
  return static_cast<std::uint16_t>(number);
}

}  // namespace keyhole::client::rpcbind
