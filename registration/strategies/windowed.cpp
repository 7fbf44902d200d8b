#include "keyhole/registration/strategies/windowed.hpp"

#include <algorithm>

#include "keyhole/registration/cache/region_cache.hpp"
#include "keyhole/registration/strategies/builtin.hpp"
#include "keyhole/registration/util/recycler.hpp"

namespace keyhole::strategies {
namespace {

using References = std::vector<RegionCache::Reference>;

// The two ways to get an rkey by a work request: a window for each run, or one fast registration.

struct WindowPerRun {
  using Key = Window;
  WindowType type;

  static std::size_t keys_for(const MapRequest& request) { return request.runs.size(); }
  Key allocate(ProtectionDomain& domain, std::error_code& error) const {
    return {domain, type, error};
  }
  static RemoteSlice open(Key& key, std::size_t index, const MapRequest& request,
                          const References& parents, KeyQueue& queue) {
    return key.bind(queue, parents[index].region(), request.runs[index],
                    remote_access(request.direction));
  }
};

struct OneFastRegion {
  using Key = FastRegion;

  static std::size_t keys_for(const MapRequest& /*request*/) { return 1; }
  static Key allocate(ProtectionDomain& domain, std::error_code& error) { return {domain, error}; }
  static RemoteSlice open(Key& key, std::size_t /*index*/, const MapRequest& request,
                          const References& /*parents*/, KeyQueue& queue) {
    return key.map(queue, request.runs, remote_access(request.direction));
  }
};

template <class Opener>
class Windowed final : public Strategy {
 public:
  Windowed(const StrategyContext& context, Opener opener, Revocation revocation,
           RegionCache::Granularity grain = RegionCache::Granularity::known_range)
      : domain_(context.domain),
        queue_(context.queue),
        opener_(opener),
        revocation_(revocation),
        parents_(context.domain, context.memory, Access::bind | Access::local_write, grain),
        // An unbind that nobody awaits must not still be queued when its memory is freed.
        subscription_(context.memory, [this](Extent /*range*/) { queue_.settle_invalidations(); }) {
  }

  [[gnu::flatten]] Mapping* map(const MapRequest& request, std::error_code& error) override {
    if (Opener::keys_for(request) > 1 && !each_run_fits(request, error)) return nullptr;
    Keys& keys = mappings_.take(*this);
    keys.reserve(request, error);
    if (error) {
      keys.release();
      return nullptr;
    }
    keys.open(request);
    return &keys;
  }

 private:
  class Keys final : public Mapping, Completer {
   public:
    explicit Keys(Windowed& owner) : owner_(owner) {}

    // Everything that can fail comes before the first post.
    void reserve(const MapRequest& request, std::error_code& error) {
      const Access access = Access::bind | local_access(request.direction);
      for (const Extent run : request.runs) {
        parents_.push_back(owner_.parents_.acquire(run, access, error));
        if (error) return;
      }
      while (keys_.size() < Opener::keys_for(request)) {
        auto key = owner_.opener_.allocate(owner_.domain_, error);
        if (error) return;
        keys_.push_back(std::move(key));
      }
    }

    void open(const MapRequest& request) {
      segments_.clear();
      for (std::size_t index = 0; index < Opener::keys_for(request); ++index) {
        segments_.push_back(Opener::open(keys_[index], index, request, parents_, owner_.queue_));
      }
    }

    Fence unmap(const Outcome& outcome, Completer& fenced) override {
      RevocableKey* last = nullptr;
      for (RevocableKey& key : std::span(keys_).first(segments_.size())) {
        if (key.value() == outcome.invalidated) {
          key.note_remote_invalidation();
        } else {
          if (last != nullptr) last->invalidate(owner_.queue_);
          last = &key;
        }
      }
      if (last == nullptr) {
        release();
        return Fence::passed;
      }
      // Work requests complete in order, so only the last invalidation is signalled.
      last->invalidate(owner_.queue_, this);

      // Unknown memory may be freed as soon as the call completes, so its invalidation is awaited.
      const bool awaited = owner_.revocation_ == Revocation::awaited ||
                           std::ranges::any_of(parents_, &RegionCache::Reference::transient);
      fenced_ = awaited ? &fenced : nullptr;
      return awaited ? Fence::pending : Fence::passed;
    }

    void release() {
      parents_.clear();
      owner_.mappings_.give_back(*this);
    }

   private:
    void on_completion(const Completion& completion) override {
      // After a failure the rkeys may still be valid, so they are kept until the strategy ends.
      if (completion.ok()) release();
      if (fenced_ != nullptr) fenced_->on_completion(completion);
    }

    Windowed& owner_;
    References parents_;
    std::vector<typename Opener::Key> keys_;  // destroyed before the regions they are bound to
    Completer* fenced_ = nullptr;
  };

  ProtectionDomain& domain_;
  KeyQueue& queue_;
  Opener opener_;
  Revocation revocation_;
  RegionCache parents_;
  MemoryRegistry::Subscription subscription_;
  Recycler<Keys> mappings_;
};

}  // namespace

std::unique_ptr<Strategy> create_windowed(const StrategyContext& context, WindowType type,
                                          Revocation revocation) {
  return std::make_unique<Windowed<WindowPerRun>>(context, WindowPerRun{type}, revocation);
}

std::optional<StrategyProfile> windowed_profile(const Capabilities& device, WindowType type,
                                                Revocation revocation) {
  const bool narrow = type == WindowType::narrow;
  if (!(narrow ? device.narrow_windows : device.wide_windows)) return std::nullopt;
  using enum Exposure::Reach;
  using enum Exposure::Until;
  return StrategyProfile{
      .mechanism = narrow ? "a type 2 window per I/O and contiguous run"
                          : "a type 1 window per I/O and contiguous run",
      .exposure = {.reach = device.window_bounds ? exact_bytes : parent_region,
                   .until = revocation == Revocation::awaited ? completion : just_after_completion,
                   .scope = narrow ? Exposure::Scope::connection : Exposure::Scope::domain},
      .remote_invalidation = narrow && device.reports_invalidation};
}

std::unique_ptr<Strategy> create_exactly_windowed(const StrategyContext& context, WindowType type) {
  return std::make_unique<Windowed<WindowPerRun>>(context, WindowPerRun{type}, Revocation::awaited,
                                                  RegionCache::Granularity::exact_extent);
}

std::unique_ptr<Strategy> create_fast_registered(const StrategyContext& context) {
  return std::make_unique<Windowed<OneFastRegion>>(context, OneFastRegion{}, Revocation::awaited);
}

}  // namespace keyhole::strategies
