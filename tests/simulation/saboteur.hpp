#pragma once

#include <map>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/strategy.hpp"
#include "keyhole/rpcrdma/fabric/loop/faults.hpp"
#include "keyhole/rpcrdma/transport/wire/header.hpp"
#include "simulation/world.hpp"

namespace keyhole::test {

/// Delays and fails work requests and registrations, and watches the credits and the domains as it
/// does.
class Saboteur : NonMovable {
 public:
  explicit Saboteur(World& world) : world_(world) {
    fabric::loop::inject_faults(world.loop,
                                [this](const fabric::loop::Event& event) { return decide(event); });
  }
  ~Saboteur() { fabric::loop::inject_faults(world_.loop, {}); }

  auto strategy_wrapper() {
    return [this](const StrategyContext& context, const StrategyFactory& create) {
      domains_.push_back(context.domain.weak_from_this());
      return std::make_unique<Unreliable>(world_, create(context));
    };
  }

  /// Keys live in their domain.
  bool any_domain_is_left() const {
    return !std::ranges::all_of(domains_, [](const auto& domain) { return domain.expired(); });
  }

 private:
  class Unreliable final : public Strategy {
   public:
    Unreliable(World& world, std::unique_ptr<Strategy> real)
        : world_(world), real_(std::move(real)) {}

    Mapping* map(const MapRequest& request, std::error_code& error) override {
      if (!world_.misfortune(40)) return real_->map(request, error);
      error = make_error(
          world_.one_of({Errc::busy, Errc::pin_limit, Errc::unpinnable, Errc::unsupported}));
      return nullptr;
    }

   private:
    World& world_;
    std::unique_ptr<Strategy> real_;
  };

  struct Connection {
    std::uint32_t granted = 1;
    std::uint32_t unanswered = 0;
  };

  fabric::loop::Fault decide(const fabric::loop::Event& event) {
    using namespace std::chrono_literals;
    using Outcome = fabric::loop::Fault::Outcome;
    if (event.transfer != nullptr &&
        event.transfer->operation == fabric::WorkRequest::Operation::send)
      count_credits(event);
    if (world_.misfortune(50))
      return {world_.one_of<Duration>({0ms, 1ms}),
              world_.one_of({Outcome::error_completion, Outcome::disconnect})};
    if (world_.misfortune(150)) return {world_.up_to(700ms)};
    return {world_.below(8) == 0 ? world_.up_to(100us) : Duration()};
  }

  // A connection is known by the key of its send buffers.
  void count_credits(const fabric::loop::Event& event) {
    xdr::Reader in(event.transfer->local.bytes());
    world_.require(header_.decode(in) == transport::Header::Verdict::good,
                   "a malformed header was sent");
    if (event.side == fabric::loop::Event::Side::connector) {
      Connection& connection = connections_[callers_[header_.xid] = event.transfer->local.key];
      world_.require(++connection.unanswered <= connection.granted, "the credits were exceeded");
    } else {
      Connection& connection = connections_[callers_[header_.xid]];
      --connection.unanswered;
      connection.granted = std::max(connection.granted, header_.credits);
    }
  }

  World& world_;
  transport::Header header_;
  std::map<rpc::Xid, LocalKey> callers_;
  std::map<LocalKey, Connection> connections_;
  std::vector<std::weak_ptr<ProtectionDomain>> domains_;
};

}  // namespace keyhole::test
