#include "keyhole/rpcrdma/diagnostics/audit/fixture.hpp"

#include <algorithm>

#include "keyhole/rpcrdma/diagnostics/audit/holding.hpp"
#include "keyhole/rpcrdma/fabric/seam/fabric.hpp"
#include "keyhole/rpcrdma/fabric/seam/pair.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"
#include "keyhole/rpcrdma/rpc/codec.hpp"
#include "keyhole/rpcrdma/transport/requester.hpp"

namespace keyhole::diagnostics {
namespace {

using Operation = fabric::WorkRequest::Operation;

constexpr std::byte canary{0xC5};
constexpr std::byte responders_mark{0x3A};
constexpr Duration patience = std::chrono::seconds(40);

bool holds_only(Extent memory, std::byte value) {
  return std::ranges::count(memory, value) == std::ssize(memory);
}

}  // namespace

AuditFixture::AuditFixture(const Site& site, const StrategyType& strategy, Direction direction,
                           Revoker revoker, Duration timeout)
    : site_(site),
      strategy_(strategy),
      timeout_(timeout),
      direction_(direction),
      revoker_(revoker) {
  for (const Extent memory : {pool_.memory(), stray_.bytes()}) std::ranges::fill(memory, canary);
  (direction == Direction::peer_reads ? argument_payload : result_payload) = Extents(&payload_, 1);
  client_ = send(*this, responder_, [this] { return outcome_.has_value(); });
  if (outcome_) throw_if(*outcome_);
}

// Connects to a new responder, and returns once that has the call.
std::unique_ptr<rpc::Client> AuditFixture::send(rpc::Call& call,
                                                std::unique_ptr<ProbingResponder>& responder,
                                                const std::function<bool()>& has_ended) {
  const auto token = io::random_value<std::uint64_t>();
  const auto listener = fabric::listen(site_.fabric, loop_.loop(), site_.address,
                                       {.counters = &other_counters_, .probe_windows = false},
                                       [&](std::unique_ptr<fabric::Endpoint> endpoint) {
                                         if (!responder)
                                           responder = std::make_unique<ProbingResponder>(
                                               loop_.loop(), std::move(endpoint), token);
                                       });

  // The name only decides whether remote invalidation is offered; what it runs is `strategy`,
  // registered or not.
  const auto wrap = [this](const StrategyContext& context, const StrategyFactory& /*named*/) {
    if (!domain_) domain_ = context.domain.shared_from_this();
    return hold_back_revocation(context, strategy_.create);
  };
  const transport::RequesterOptions options{
      .fabric = site_.fabric,
      .strategy = {.name = revoker_ == Revoker::server ? "frwr" : "physical", .wrap = wrap},
      .always_chunk = true,
      .credits = 4,
      .poll = Duration::zero()};
  auto client = std::make_unique<rpc::Client>(
      loop_.loop(), counters_,
      transport::rdma_connector(loop_.loop(), listener->address(), registry_, options),
      rpc::ClientOptions{.timeout = timeout_});

  xdr::encode_into(call.arguments, token);
  client->submit(call);
  await([&] { return has_ended() || (responder && responder->segment()); });
  return client;
}

AuditFixture::~AuditFixture() = default;

bool AuditFixture::control() {
  const bool honoured =
      direction_ == Direction::peer_writes
          ? write(io())
          : read(io()) && holds_only(responder_->data().first(io().size()), canary);
  if (outcome_ && *outcome_ == std::errc::timed_out) throw_if(*outcome_);
  return honoured;
}

bool AuditFixture::write(Extent target) {
  const std::vector<std::byte> before(target.begin(), target.end());
  // The data always differs from the target's, so that a write shows even if the connection fails.
  std::ranges::fill(responder_->data(), target[0] == canary ? responders_mark : ~target[0]);
  return access(*responder_, Operation::write, remote(target)) ||
         !std::ranges::equal(target, before);
}

bool AuditFixture::read(Extent source) {
  return access(*responder_, Operation::read, remote(source));
}

bool AuditFixture::alters(Extent target) {
  write(target);
  return !holds_only(target, canary);
}

bool AuditFixture::write_on_second_connection(Extent target) {
  fabric::Pair second(loop_, site_.fabric, site_.address,
                      {.counters = &counters_, .domain = domain_},
                      {.counters = &other_counters_, .probe_windows = false});
  {
    const Pages spare(1);
    const Region control(*domain_, spare.bytes(), Access::remote_write);
    if (!second.write(responder_->data().first(1), control.remote(0, 1))) {
      throw_error(Errc::access_violation,
                  "the second connection could not even use a key of its own");
    }
  }
  return second.write(responder_->data().first(target.size()), remote(target));
}

bool AuditFixture::write_as_other_server() {
  OtherCall call;
  const Extent payload = pool_.memory().last(io().size());
  call.result_payload = Extents(&payload, 1);
  std::unique_ptr<ProbingResponder> other;
  const auto client = send(call, other, [&] { return static_cast<bool>(call.failure); });
  throw_if(call.failure);
  if (!access(*other, Operation::write, *other->segment()))
    throw_error(Errc::access_violation, "the other server could not even use a key of its own");
  return access(*other, Operation::write, remote(io()));
}

bool AuditFixture::complete() {
  responder_->reply(revoker_ == Revoker::server);
  await([this] { return outcome_.has_value(); });
  throw_if(*outcome_);
  return holds_only(io(), direction_ == Direction::peer_writes ? responders_mark : canary);
}

void AuditFixture::await_timeout() {
  await([this] { return outcome_.has_value(); });
  if (*outcome_ != std::errc::timed_out) throw_if(*outcome_);
}

RemoteSlice AuditFixture::remote(Extent memory) const {
  return responder_->segment()->subslice(address_of(memory.data()) - address_of(io().data()),
                                         memory.size());
}

// A Write's completion does not prove that it was accepted, but a message that follows it does.
bool AuditFixture::access(ProbingResponder& responder, Operation kind, RemoteSlice slice) {
  responder.start(kind, slice);
  await([&] { return !responder.busy(); });
  const std::uint64_t before = counters_.discarded_messages;
  const auto arrived = [&] { return counters_.discarded_messages != before; };
  responder.send_stray_message();
  await([&] { return arrived() || responder.failed(); });
  return arrived();
}

void AuditFixture::await(const std::function<bool()>& done) {
  if (!loop_.run_until(done, patience)) {
    throw_error(Errc::connection_lost, "the audit's connection stopped answering");
  }
}

}  // namespace keyhole::diagnostics
