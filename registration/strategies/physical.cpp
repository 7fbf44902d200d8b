// physical: Linux's mode 1.
//
// Cost:     a blocking registration and deregistration for each I/O, with the pin and the unpin.
// Exposure: the exact bytes, in one direction, until the call completes.

#include "keyhole/registration/region.hpp"
#include "keyhole/registration/strategies/builtin.hpp"
#include "keyhole/registration/util/recycler.hpp"

namespace keyhole::strategies {
namespace {

class Physical final : public Strategy {
 public:
  explicit Physical(const StrategyContext& context) : domain_(context.domain) {}

  Mapping* map(const MapRequest& request, std::error_code& error) override {
    if (!domain_.capabilities().page_lists && !each_run_fits(request, error)) return nullptr;
    Regions& regions = mappings_.take(*this);
    regions.create(request, error);
    if (!error) return &regions;
    regions.release();
    return nullptr;
  }

 private:
  class Regions final : public Mapping {
   public:
    explicit Regions(Physical& owner) : owner_(owner) {}

    void create(const MapRequest& request, std::error_code& error) {
      segments_.clear();
      for_each_page_list(owner_.domain_.capabilities(), request.runs, [&](Extents pages) {
        regions_.emplace_back(owner_.domain_, pages, remote_access(request.direction), error);
        segments_.push_back(regions_.back().remote(0, total_size(pages)));
        return !error;
      });
    }

    void release() {
      regions_.clear();
      owner_.mappings_.give_back(*this);
    }

    Fence unmap(const Outcome& /*outcome*/, Completer& /*fenced*/) override {
      release();
      return Fence::passed;
    }

   private:
    Physical& owner_;
    std::vector<Region> regions_;
  };

  ProtectionDomain& domain_;
  Recycler<Regions> mappings_;
};

std::optional<StrategyProfile> physical_profile(const Capabilities& device,
                                                const StrategyTuning& /*tuning*/) {
  return StrategyProfile{.mechanism = device.page_lists ? "a page-list region per I/O"
                                                        : "a region per I/O and contiguous run",
                         .exposure = {.reach = Exposure::Reach::exact_bytes},
                         .page_lists = device.page_lists};
}

}  // namespace

StrategyType physical() {
  return {.name = "physical",
          .aliases = {"register"},
          .profile = physical_profile,
          .create = create<Physical>};
}

}  // namespace keyhole::strategies
