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
    : site_(site), direction_(direction), revoker_(revoker) {
  for (const Extent memory : {pool_.memory(), stray_.bytes()}) std::ranges::fill(memory, canary);

  const auto token = io::random_value<std::uint64_t>();
  const auto listener = fabric::listen(site.fabric, loop_.loop(), site.address,
                                       {.counters = &other_counters_, .probe_windows = false},
                                       [&](std::unique_ptr<fabric::Endpoint> endpoint) {
                                         if (!responder_)
                                           responder_ = std::make_unique<ProbingResponder>(
                                               loop_.loop(), std::move(endpoint), token);
                                       });

  // The name only decides whether remote invalidation is offered; what it runs is `strategy`,
  // registered or not.
  const auto wrap = [this, &strategy](const StrategyContext& context,
                                      const StrategyFactory& /*named*/) {
    domain_ = context.domain.shared_from_this();
    return hold_back_revocation(context, strategy.create);
  };
  const transport::RequesterOptions options{
      .fabric = site.fabric,
      .strategy = {.name = revoker == Revoker::server ? "frwr" : "physical", .wrap = wrap},
      .always_chunk = true,
      .credits = 4,
      .poll = Duration::zero()};
  client_ = std::make_unique<rpc::Client>(
      loop_.loop(), counters_,
      transport::rdma_connector(loop_.loop(), listener->address(), registry_, options),
      rpc::ClientOptions{.timeout = timeout});

  xdr::encode_into(arguments, token);
  (direction == Direction::peer_reads ? argument_payload : result_payload) = Extents(&payload_, 1);
  client_->submit(*this);
  await([this] { return outcome_ || (responder_ && responder_->segment()); });
  if (outcome_) throw_if(*outcome_);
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
  return access(Operation::write, target) || !std::ranges::equal(target, before);
}

bool AuditFixture::read(Extent source) { return access(Operation::read, source); }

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
bool AuditFixture::access(Operation kind, Extent memory) {
  responder_->start(kind, remote(memory));
  await([this] { return !responder_->busy(); });
  const std::uint64_t before = counters_.discarded_messages;
  const auto arrived = [&] { return counters_.discarded_messages != before; };
  responder_->send_stray_message();
  await([&] { return arrived() || responder_->failed(); });
  return arrived();
}

void AuditFixture::await(const std::function<bool()>& done) {
  if (!loop_.run_until(done, patience)) {
    throw_error(Errc::connection_lost, "the audit's connection stopped answering");
  }
}

}  // namespace keyhole::diagnostics
