// allphysical: Linux's mode 6.
//
// Cost:     nothing for each I/O.
// Exposure: all of the process's memory, in both directions, until the connection ends. Where the
//           device has no key for a whole address space, all of the client's known buffers.

#include "keyhole/registration/cache/region_cache.hpp"
#include "keyhole/registration/strategies/builtin.hpp"
#include "keyhole/registration/util/recycler.hpp"

namespace keyhole::strategies {
namespace {

constexpr Access both_directions = Access::remote_read | Access::remote_write;

class AllPhysical final : public Strategy {
 public:
  explicit AllPhysical(const StrategyContext& context)
      : everything_(context.domain.capabilities().address_space_region
                        ? Region::address_space(context.domain, both_directions)
                        : Region()),
        regions_(context.domain, context.memory,
                 everything_ ? Access::local_write : both_directions) {}

  Mapping* map(const MapRequest& request, std::error_code& error) override {
    if (!each_run_fits(request, error)) return nullptr;
    Addresses& addresses = mappings_.take(*this);
    addresses.look_up(request, error);
    if (!error) return &addresses;
    addresses.release();
    return nullptr;
  }

 private:
  class Addresses final : public Mapping {
   public:
    explicit Addresses(AllPhysical& owner) : owner_(owner) {}

    // Even with an rkey for the whole address space, a local region covers the I/O's memory. That
    // region pins it, and tells a software fabric that it can be touched without a fault.
    void look_up(const MapRequest& request, std::error_code& error) {
      const Region& everything = owner_.everything_;
      const Access access =
          everything ? local_access(request.direction) : remote_access(request.direction);
      segments_.clear();
      for (const Extent run : request.runs) {
        references_.push_back(owner_.regions_.acquire(run, access, error));
        if (error) return;
        segments_.push_back((everything ? everything : references_.back().region()).remote(run));
      }
    }

    void release() {
      references_.clear();
      owner_.mappings_.give_back(*this);
    }

    Fence unmap(const Outcome& /*outcome*/, Completer& /*fenced*/) override {
      release();
      return Fence::passed;
    }

   private:
    AllPhysical& owner_;
    std::vector<RegionCache::Reference> references_;
  };

  Region everything_;
  RegionCache regions_;
  Recycler<Addresses> mappings_;
};

std::optional<StrategyProfile> allphysical_profile(const Capabilities& device,
                                                   const StrategyTuning& /*tuning*/) {
  const bool everything = device.address_space_region;
  return StrategyProfile{
      .mechanism = everything ? "one key for the address space" : "one region over the buffer pool",
      .exposure = {
          .reach = everything ? Exposure::Reach::address_space : Exposure::Reach::known_memory,
          .both_directions = true,
          .until = Exposure::Until::disconnect}};
}

}  // namespace

StrategyType allphysical() {
  return {.name = "allphysical",
          .aliases = {"all-physical"},
          .needs_consent = true,
          .profile = allphysical_profile,
          .create = create<AllPhysical>};
}

}  // namespace keyhole::strategies
