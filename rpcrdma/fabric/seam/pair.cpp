#include "keyhole/rpcrdma/fabric/seam/pair.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::fabric {
namespace {

constexpr std::size_t message_size = 64;

struct Flag final : Completer {
  void on_completion(const Completion& /*completion*/) override { raised = true; }
  bool raised = false;
};

}  // namespace

Pair::End::End(io::EventLoop& loop, std::unique_ptr<Endpoint> endpoint, std::uint64_t pair_token,
               bool passive)
    : memory(2 * message_size),
      driver(loop, std::move(endpoint), Duration::zero(), *this),
      token(pair_token),
      accepts(passive) {}

Pair::End::~End() { driver.endpoint().disconnect(errno_error(ECANCELED)); }

void Pair::End::on_ready() {
  Endpoint& endpoint = driver.endpoint();
  const auto secret = std::as_bytes(std::span(&token, 1));
  const auto offered = endpoint.peer_private_data();
  // The listener is briefly open to the network, so the private data must hold our token.
  if (accepts && (offered.size() < secret.size() ||
                  !std::ranges::equal(offered.first(secret.size()), secret))) {
    throw_error(Errc::handshake_failed, "a stranger connected to the self-test's port");
  }
  region = Region(*endpoint.domain(), memory.bytes(), Access::local_write);
  post_receive();
  endpoint.establish(secret);
}

void Pair::End::on_completion(const Completion& completion) {
  if (!completion.ok()) return;
  ++received;
  invalidated = completion.invalidated;
  post_receive();
}

void Pair::End::post_receive() {
  driver.endpoint().post_receive(region.local(memory.bytes().first(message_size)), *this);
}

void Pair::End::send(std::optional<RemoteKey> key) {
  driver.endpoint().post({.operation = WorkRequest::Operation::send,
                          .local = region.local(memory.bytes().subspan(message_size, message_size)),
                          .invalidate = key});
}

Pair::Pair(io::OwnedLoop& loop, Kind kind, const io::Address& address,
           const EndpointOptions& owner_options, const EndpointOptions& peer_options,
           Duration patience)
    : loop_(loop), patience_(patience) {
  const auto token = io::random_value<std::uint64_t>();
  const auto listener = listen(
      kind, loop.loop(), address.with_port(0), peer_options, [&](std::unique_ptr<Endpoint> end) {
        if (!peer_) peer_ = std::make_unique<End>(loop.loop(), std::move(end), token, true);
      });
  owner_ = std::make_unique<End>(
      loop.loop(), connect(kind, loop.loop(), listener->address(), owner_options), token, false);

  const auto established = [&] {
    return owner().state() == Endpoint::State::established && peer_ &&
           peer().state() == Endpoint::State::established;
  };
  // On iWARP the initiator must send the first message.
  if (!wait(established) || !deliver(*owner_, *peer_, std::nullopt)) {
    throw_if(peer_ && peer().failed() ? peer().failure() : owner().failure());
  }
}

Pair::~Pair() = default;

bool Pair::write(std::span<const std::byte> data, RemoteSlice target) {
  return transfer(WorkRequest::Operation::write, as_source(data), target);
}

bool Pair::read(RemoteSlice source, Extent data) {
  return transfer(WorkRequest::Operation::read, data, source);
}

bool Pair::round_trip(std::optional<RemoteKey> key) {
  return deliver(*owner_, *peer_, std::nullopt) && deliver(*peer_, *owner_, key);
}

void Pair::disconnect() {
  owner().disconnect(errno_error(ECANCELED));
  peer().disconnect(errno_error(ECANCELED));
}

bool Pair::transfer(WorkRequest::Operation operation, Extent data, RemoteSlice remote) {
  const Pages pages(std::max<std::size_t>(data.size(), 1));
  const Extent copy = pages.bytes().first(data.size());
  const Region region(*peer().domain(), pages.bytes(), Access::remote_write);
  std::ranges::copy(data, copy.begin());

  Flag done;
  peer().post({.operation = operation,
               .local = region.local(copy),
               .remote = remote.subslice(0, data.size()),
               .completer = &done});
  // Even after a failure, `done` and the memory must stay until the request has completed.
  if (!loop_.run_until([&] { return done.raised; }, patience_)) {
    disconnect();
    loop_.run_until([&] { return done.raised; }, Duration::max());
    throw_if(explain(errno_error(ETIMEDOUT), "an RDMA operation of the self-test never completed"));
  }
  // A Write's completion does not prove that it arrived, but a Send that follows it does.
  if (!deliver(*peer_, *owner_, std::nullopt)) return false;
  if (operation == WorkRequest::Operation::read) std::ranges::copy(copy, data.begin());
  return true;
}

bool Pair::deliver(End& from, End& to, std::optional<RemoteKey> key) {
  const std::size_t before = to.received;
  from.send(key);
  const auto arrived = [&] { return to.received != before; };
  if (owner().domain()->capabilities().iwarp && to.accepts && before == 0) {
    const auto ended = [&] { return arrived() || owner().failed(); };
    if (!loop_.run_until(ended, first_fpdu_timeout)) owner().post(empty_write);
  }
  return wait(arrived);
}

bool Pair::wait(const std::function<bool()>& done) {
  const auto broken = [&] { return owner().failed() || (peer_ && peer().failed()); };
  if (!loop_.run_until([&] { return done() || broken(); }, patience_)) {
    throw_if(explain(errno_error(ETIMEDOUT), "the self-test's connection stopped answering"));
  }
  return done();
}

}  // namespace keyhole::fabric
