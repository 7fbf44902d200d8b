#pragma once

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/transport/responder.hpp"
#include "simulation/world.hpp"
#include "support/echo.hpp"
#include "support/scripted_nfs.hpp"

namespace keyhole::test {

/// Our responder in front of one file in memory. It answers late, out of order, in part or with
/// errors, and a crash loses all that is not stable. It serves the echo program too.
class CrashingServer : NonMovable {
 public:
  static constexpr std::uint16_t port = 20049;

  CrashingServer(World& world, std::size_t file_size, const transport::ResponderOptions& options)
      : stable(file_size), world_(world), options_(options), cached_(file_size) {
    nfs_.dispatcher.add(echo_procedure.program, echo_procedure.version, echo_);
    start();
  }

  void crash() {
    ++crashes;
    held_.clear();
    server_.reset();
    cached_ = stable;
  }

  void start() {
    if (server_) return;
    const auto on_closed = [this](const io::Address& /*peer*/, std::error_code reason) {
      world_.require(reason != Errc::access_violation && reason != Errc::protocol_violation,
                     "the server saw: " + reason.message());
    };
    server_.emplace(world_.loop, nfs_.dispatcher,
                    rpc::ServerOptions{.poll = {}, .on_closed = on_closed}, options_);
    server_->listen(fabric::Kind::loop, io::Address::loopback().with_port(port));
  }

  Bytes stable;
  std::uint64_t crashes = 0;

 private:
  bool serve(rpc::ServerCall& call) {
    const bool reads = ScriptedNfs::is(call, nfs3::Read::procedure);
    const bool writes = ScriptedNfs::is(call, nfs3::Write::procedure);
    if (!reads && !writes && !ScriptedNfs::is(call, nfs3::Commit::procedure)) return false;

    if (world_.misfortune(60)) {
      xdr::encode(call.begin_results(xdr::unit),
                  world_.one_of({nfs3::Status::try_later, nfs3::Status::no_space}));
    } else {
      reads ? read(call) : writes ? write(call) : commit(call);
    }
    using namespace std::chrono_literals;
    const Duration delay = world_.misfortune(60) ? world_.up_to(1s) : world_.up_to(200us);
    held_.emplace_back(world_.loop, [&call] { call.reply(); }).expire_after(delay);
    return true;
  }

  std::uint32_t all_or_part_of(std::uint32_t count) {
    return world_.below(8) != 0
               ? count
               : static_cast<std::uint32_t>((1 + world_.below(count / cell_size)) * cell_size);
  }

  void read(rpc::ServerCall& call) {
    const auto arguments = xdr::decode<nfs3::Read::Arguments>(call.arguments());
    const std::uint32_t count = all_or_part_of(arguments.count);
    xdr::encode(call.begin_results(nfs3::max_fixed_results + count), nfs3::Status::ok,
                nfs3::Read::Success{.count = count});
    call.put_payload(Extent(cached_).subspan(arguments.offset, count));
  }

  void write(rpc::ServerCall& call) {
    const auto arguments = xdr::decode<nfs3::Write::Arguments>(call.arguments());
    const xdr::Bytes whole = call.arguments().opaque();
    world_.require(std::ranges::find(whole, returned_mark) == whole.end(),
                   "a buffer was read after it was returned");
    const std::uint32_t count = all_or_part_of(arguments.count);
    std::ranges::copy(whole.first(count), &cached_[arguments.offset]);
    if (arguments.stability != nfs3::Stability::unstable)
      std::ranges::copy(whole.first(count), &stable[arguments.offset]);
    xdr::encode(call.begin_results(nfs3::max_fixed_results), nfs3::Status::ok,
                nfs3::Write::Success{{}, count, arguments.stability, verifier()});
  }

  void commit(rpc::ServerCall& call) {
    stable = cached_;
    xdr::encode(call.begin_results(nfs3::max_fixed_results), nfs3::Status::ok,
                nfs3::Commit::Success{{}, verifier()});
  }

  nfs3::Verifier verifier() const { return std::bit_cast<nfs3::Verifier>(crashes); }

  World& world_;
  transport::ResponderOptions options_;
  Bytes cached_;
  EchoService echo_;
  ScriptedNfs nfs_{[this](rpc::ServerCall& call) { return serve(call); }};
  std::optional<transport::RdmaServer> server_;
  std::list<Timer> held_;
};

}  // namespace keyhole::test
