#include "keyhole/bench/modes/observed.hpp"

#include <map>

#include "keyhole/registration/util/recycler.hpp"

namespace keyhole::bench {
namespace {

TimePoint now() { return std::chrono::steady_clock::now(); }

class ObservedFabric final : public ProtectionDomain, public KeyQueue {
 public:
  ObservedFabric(ProtectionDomain& domain, KeyQueue& queue, Ledger& ledger)
      : ProtectionDomain(domain.capabilities(), domain.pinning(), domain.counters(),
                         domain.idle_pins()),
        domain_(domain),
        queue_(queue),
        ledger_(ledger) {}

  Registration register_memory(Extents extents, Access access, std::error_code& error) override {
    const Registration made = domain_.register_memory(extents, access, error);
    if (error) return made;
    Registered& region =
        regions_[made.handle] = {made.remote_key, {extents.begin(), extents.end()}};
    for (const Extent extent : pinning() == Pinning::pinned ? extents : Extents()) {
      region.pinned += whole_pages(extent).size();
    }
    ledger_.pinned(region.pinned);
    if (allows(access, Access::remote_read) || allows(access, Access::remote_write)) {
      ledger_.opened(made.remote_key, extents);
    }
    return made;
  }

  void deregister(RegionHandle handle) noexcept override {
    domain_.deregister(handle);
    const auto region = regions_.extract(handle);
    ledger_.unpinned(region.mapped().pinned);
    ledger_.closed(region.mapped().key, now());
  }

  Key allocate_key(KeyKind kind, std::error_code& error) override {
    return domain_.allocate_key(kind, error);
  }
  RemoteKey next_value(const Key& key) noexcept override { return domain_.next_value(key); }

  void free_key(KeyHandle handle) noexcept override {
    domain_.free_key(handle);
    if (const auto value = values_.extract(handle)) ledger_.closed(value.mapped(), now());
  }

  void post(const KeyRequest& request) override {
    KeyRequest forwarded = request;
    if (request.operation == KeyRequest::Operation::invalidate) {
      Invalidation& invalidation = invalidations_.take(*this);
      invalidation.key = request.key.value;
      invalidation.completer = std::exchange(forwarded.completer, &invalidation);
    } else {
      values_[request.key.handle] = request.key.value;
      ledger_.opened(request.key.value, reach_of(request));
    }
    queue_.post(forwarded);
  }

  void flush() override { queue_.flush(); }
  void settle_invalidations() override { queue_.settle_invalidations(); }

 private:
  struct Registered {
    RemoteKey key{};
    std::vector<Extent> extents;
    std::size_t pinned = 0;
  };

  struct Invalidation final : Completer {
    explicit Invalidation(ObservedFabric& fabric) : owner(fabric) {}

    void on_completion(const Completion& completion) override {
      if (completion.ok()) owner.ledger_.closed(key, now());
      owner.invalidations_.give_back(*this);
      if (completer != nullptr) completer->on_completion(completion);
    }

    ObservedFabric& owner;
    RemoteKey key{};
    Completer* completer = nullptr;
  };

  Extents reach_of(const KeyRequest& request) const {
    if (request.operation == KeyRequest::Operation::fast_register) return request.pages;
    if (capabilities().window_bounds) return {&request.extent, 1};
    return regions_.at(request.parent).extents;
  }

  ProtectionDomain& domain_;
  KeyQueue& queue_;
  Ledger& ledger_;
  std::map<RegionHandle, Registered> regions_;
  std::map<KeyHandle, RemoteKey> values_;
  Recycler<Invalidation> invalidations_;
};

class ObservedStrategy final : public Strategy {
 public:
  ObservedStrategy(const StrategyContext& context, const StrategyFactory& create, Ledger& ledger)
      : ledger_(ledger),
        fabric_(context.domain, context.queue, ledger),
        inner_(create({fabric_, fabric_, context.clock, context.memory, context.tuning})) {}

  Mapping* map(const MapRequest& request, std::error_code& error) override {
    Mapping* inner = inner_->map(request, error);
    return inner != nullptr ? &mappings_.take(*this).start(*inner) : nullptr;
  }

  std::vector<Route> routes() const override { return inner_->routes(); }

 private:
  class Io final : public Mapping, Completer {
   public:
    explicit Io(ObservedStrategy& owner) : owner_(owner) {}

    Io& start(Mapping& inner) {
      inner_ = &inner;
      segments_.assign(inner.segments().begin(), inner.segments().end());
      owner_.ledger_.io_started(segments_);
      return *this;
    }

    Fence unmap(const Outcome& outcome, Completer& fenced) override {
      if (outcome.invalidated) owner_.ledger_.closed(*outcome.invalidated, now());
      fenced_ = &fenced;
      const Fence fence = inner_->unmap(outcome, *this);
      if (fence == Fence::passed) complete();
      return fence;
    }

   private:
    void on_completion(const Completion& completion) override {
      if (completion.ok()) complete();
      fenced_->on_completion(completion);
    }

    void complete() {
      owner_.ledger_.io_completed(segments_, now());
      owner_.mappings_.give_back(*this);
    }

    ObservedStrategy& owner_;
    Mapping* inner_ = nullptr;
    Completer* fenced_ = nullptr;
  };

  Ledger& ledger_;
  ObservedFabric fabric_;
  Recycler<Io> mappings_;
  std::unique_ptr<Strategy> inner_;
};

}  // namespace

std::unique_ptr<Strategy> observe(const StrategyContext& context, const StrategyFactory& create,
                                  Ledger& ledger) {
  return std::make_unique<ObservedStrategy>(context, create, ledger);
}

}  // namespace keyhole::bench
