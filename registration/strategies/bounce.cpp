// bounce: Linux's mode 0, extended to any size.
//
// Cost:     one copy of every byte; no registration once the staging memory has grown.
// Exposure: never the caller's memory. The peer can read and write the connection's staging memory,
//           other calls' data included, until the connection ends.

#include "keyhole/registration/cache/staging.hpp"
#include "keyhole/registration/strategies/builtin.hpp"
#include "keyhole/registration/util/counted_copy.hpp"
#include "keyhole/registration/util/recycler.hpp"

namespace keyhole::strategies {
namespace {

class Bounce final : public Strategy {
 public:
  explicit Bounce(const StrategyContext& context)
      : counters_(context.domain.counters()),
        staging_(context.domain, Access::remote_read | Access::remote_write,
                 context.tuning.staging_limit) {}

  Mapping* map(const MapRequest& request, std::error_code& error) override {
    Staging::Block block = staging_.allocate(total_size(request.runs), error);
    if (error) return nullptr;
    Copy& copy = copies_.take(*this);
    copy.fill(request, std::move(block));
    return &copy;
  }

 private:
  class Copy final : public Mapping {
   public:
    explicit Copy(Bounce& owner) : owner_(owner) {}

    void fill(const MapRequest& request, Staging::Block block) {
      runs_ = request.runs;
      segments_.assign(1, block.region->remote(block.buffer.bytes()));
      buffer_ = std::move(block.buffer);
      copy_for_peer(runs_, request.direction, buffer_.bytes(), owner_.counters_);
    }

    Fence unmap(const Outcome& outcome, Completer& /*fenced*/) override {
      copy_from_peer(buffer_.bytes().first(outcome.bytes_written), runs_, owner_.counters_);
      buffer_ = {};
      owner_.copies_.give_back(*this);
      return Fence::passed;
    }

   private:
    Bounce& owner_;
    Extents runs_;
    Buffer buffer_;
  };

  Counters& counters_;
  Staging staging_;
  Recycler<Copy> copies_;
};

std::optional<StrategyProfile> bounce_profile(const Capabilities& /*device*/,
                                              const StrategyTuning& /*tuning*/) {
  return StrategyProfile{.mechanism = "copy through long-lived staging regions",
                         .exposure = {.reach = Exposure::Reach::staging,
                                      .both_directions = true,
                                      .until = Exposure::Until::disconnect},
                         .page_lists = true};
}

}  // namespace

StrategyType bounce() {
  return {.name = "bounce",
          .aliases = {"bouncebuffers"},
          .profile = bounce_profile,
          .create = create<Bounce>};
}

}  // namespace keyhole::strategies
