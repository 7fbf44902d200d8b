#pragma once

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/transport/responder.hpp"
#include "simulation/world.hpp"
#include "support/echo.hpp"
#include "support/scripted_nfs.hpp"

namespace keyhole::test {

/// One file that several servers share. Each sees what the others have written, but only the server
/// that took an unstable write can make it stable, and the write is lost with that server.
struct SharedFile {
  explicit SharedFile(std::size_t size) : stable(size), cached(size), holders(size / cell_size) {}

  void commit(const void* server) { settle(server, cached, stable); }
  void crash(const void* server) {
    ++crashes;
    settle(server, stable, cached);
  }

  Bytes stable;
  Bytes cached;
  std::vector<const void*> holders;  // of each cell
  std::uint64_t crashes = 0;

 private:
  void settle(const void* server, const Bytes& from, Bytes& to) {
    for (std::size_t cell = 0; cell < holders.size(); ++cell) {
      if (holders[cell] == server)
        std::copy_n(&from[cell * cell_size], cell_size, &to[cell * cell_size]);
    }
  }
};

/// Our responder in front of that file. It answers late, out of order, in part or with errors, and
/// can crash or fall silent. It serves the echo program too.
class CrashingServer : NonMovable {
 public:
  static constexpr std::uint16_t port = 20049;

  static io::Address address_of(std::size_t number) {
    return io::Address::parse("127.0.0." + std::to_string(number + 1), port).value();
  }

  CrashingServer(World& world, SharedFile& file, std::size_t number,
                 const transport::ResponderOptions& options)
      : world_(world), file_(file), address_(address_of(number)), options_(options) {
    nfs_.dispatcher.add(echo_procedure.program, echo_procedure.version, echo_);
    start();
  }

  void crash() {
    ++crashes_;
    held_.clear();
    server_.reset();
    file_.crash(this);
  }

  /// It goes on working, but no reply gets out.
  void fall_silent(Duration time) { silent_until_ = world_.loop.now() + time; }

  void start() {
    if (server_) return;
    const auto on_closed = [this](const io::Address& /*peer*/, std::error_code reason) {
      world_.require(reason != Errc::access_violation && reason != Errc::protocol_violation,
                     "the server saw: " + reason.message());
    };
    server_.emplace(world_.loop, nfs_.dispatcher,
                    rpc::ServerOptions{.poll = {}, .on_closed = on_closed}, options_);
    server_->listen(fabric::Kind::loop, address_);
  }

 private:
  bool serve(rpc::ServerCall& call) {
    const bool reads = ScriptedNfs::is(call, nfs3::Read::procedure);
    const bool writes = ScriptedNfs::is(call, nfs3::Write::procedure);
    const Duration silence = std::max(silent_until_ - world_.loop.now(), Duration());
    if (ScriptedNfs::is(call, nfs3::Null::procedure) && silence > Duration()) {
      call.begin_results(0);
      held_.emplace_back(world_.loop, [&call] { call.reply(); }).expire_after(silence);
      return true;
    }
    if (!reads && !writes && !ScriptedNfs::is(call, nfs3::Commit::procedure)) return false;

    if (world_.misfortune(60)) {
      xdr::encode(call.begin_results(xdr::unit),
                  world_.one_of({nfs3::Status::try_later, nfs3::Status::no_space}));
    } else {
      reads ? read(call) : writes ? write(call) : commit(call);
    }
    using namespace std::chrono_literals;
    const Duration delay = world_.misfortune(60) ? world_.up_to(1s) : world_.up_to(200us);
    held_.emplace_back(world_.loop, [&call] { call.reply(); }).expire_after(silence + delay);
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
    call.put_payload(Extent(file_.cached).subspan(arguments.offset, count));
  }

  void write(rpc::ServerCall& call) {
    const auto arguments = xdr::decode<nfs3::Write::Arguments>(call.arguments());
    const xdr::Bytes whole = call.arguments().opaque();
    world_.require(std::ranges::find(whole, returned_mark) == whole.end(),
                   "a buffer was read after it was returned");
    const std::uint32_t count = all_or_part_of(arguments.count);
    std::ranges::copy(whole.first(count), &file_.cached[arguments.offset]);
    std::fill_n(&file_.holders[arguments.offset / cell_size], count / cell_size, this);
    if (arguments.stability != nfs3::Stability::unstable)
      std::ranges::copy(whole.first(count), &file_.stable[arguments.offset]);
    xdr::encode(call.begin_results(nfs3::max_fixed_results), nfs3::Status::ok,
                nfs3::Write::Success{{}, count, arguments.stability, verifier()});
  }

  void commit(rpc::ServerCall& call) {
    file_.commit(this);
    xdr::encode(call.begin_results(nfs3::max_fixed_results), nfs3::Status::ok,
                nfs3::Commit::Success{{}, verifier()});
  }

  // Those of two servers are often equal, which proves nothing.
  nfs3::Verifier verifier() const { return std::bit_cast<nfs3::Verifier>(crashes_); }

  World& world_;
  SharedFile& file_;
  io::Address address_;
  transport::ResponderOptions options_;
  std::uint64_t crashes_ = 0;
  TimePoint silent_until_;
  EchoService echo_;
  ScriptedNfs nfs_{[this](rpc::ServerCall& call) { return serve(call); }};
  std::optional<transport::RdmaServer> server_;
  std::list<Timer> held_;
};

}  // namespace keyhole::test
