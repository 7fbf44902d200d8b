// fmr: Linux's mode 4, with a pool.
//
// Cost:     nothing when the same pages were used a moment ago; otherwise a blocking registration.
//           Unmapping is batched.
// Exposure: every page that the I/O touches, in both directions, until the pool reaches its
//           watermark or its timer runs out.
//
// Memory of unknown lifetime cannot be left mapped, so it gets the treatment of `physical`.

#include <algorithm>

#include "keyhole/registration/strategies/builtin.hpp"
#include "keyhole/registration/strategies/fmr_pool.hpp"
#include "keyhole/registration/util/recycler.hpp"

namespace keyhole::strategies {
namespace {

bool is_page_aligned(const std::byte* pointer) { return address_of(pointer) % page_size() == 0; }

// A page list has no byte lengths, so runs share a segment only if they meet at page boundaries.
bool continues(Extent previous, Extent next) {
  return is_page_aligned(previous.data() + previous.size()) && is_page_aligned(next.data());
}

class Fmr final : public Strategy {
 public:
  explicit Fmr(const StrategyContext& context)
      : domain_(context.domain),
        memory_(context.memory),
        pool_(context),
        transient_(physical().create(context)) {}

  Mapping* map(const MapRequest& request, std::error_code& error) override {
    const auto known = [&](Extent run) { return memory_.find(run).has_value(); };
    if (!std::ranges::all_of(request.runs, known)) {
      Mapping* mapping = transient_->map(request, error);
      if (!error) domain_.counters().transient_registrations += mapping->segments().size();
      return mapping;
    }
    if (count_segments(request.runs) > request.max_segments) {
      error = make_error(Errc::too_many_segments);
      return nullptr;
    }
    Entries& entries = mappings_.take(*this);
    entries.acquire(request.runs, error);
    if (!error) return &entries;
    entries.release();
    return nullptr;
  }

 private:
  class Entries final : public Mapping {
   public:
    explicit Entries(Fmr& owner) : owner_(owner) {}

    void acquire(Extents runs, std::error_code& error) {
      segments_.clear();
      for_each_page_list(owner_.domain_.capabilities(), runs, [&](Extents list) {
        pages_.clear();
        for (const Extent run : list) pages_.push_back(whole_pages(run));
        const auto entry = owner_.pool_.acquire(pages_, error);
        if (error) return false;
        entries_.push_back(entry);
        add_segments(entry->region, list);
        return true;
      });
    }

    void release() {
      for (const auto entry : entries_) owner_.pool_.release(entry);
      entries_.clear();
      owner_.mappings_.give_back(*this);
    }

    Fence unmap(const Outcome& /*outcome*/, Completer& /*fenced*/) override {
      release();
      return Fence::passed;
    }

   private:
    void add_segments(const Region& region, Extents runs) {
      std::size_t offset = 0;
      for (std::size_t index = 0; index < runs.size(); ++index) {
        const Extent run = runs[index];
        if (index > 0 && continues(runs[index - 1], run)) {
          segments_.back().length += static_cast<std::uint32_t>(run.size());
        } else {
          const auto lead = static_cast<std::size_t>(run.data() - pages_[index].data());
          segments_.push_back(region.remote(offset + lead, run.size()));
        }
        offset += pages_[index].size();
      }
    }

    Fmr& owner_;
    std::vector<Extent> pages_;
    std::vector<FmrPool::Handle> entries_;
  };

  std::size_t count_segments(Extents runs) const {
    if (!domain_.capabilities().page_lists) return runs.size();
    std::size_t count = 1;
    for (std::size_t index = 1; index < runs.size(); ++index) {
      if (!continues(runs[index - 1], runs[index])) ++count;
    }
    return count;
  }

  ProtectionDomain& domain_;
  MemoryRegistry& memory_;
  FmrPool pool_;
  std::unique_ptr<Strategy> transient_;
  Recycler<Entries> mappings_;
};

std::optional<StrategyProfile> fmr_profile(const Capabilities& device,
                                           const StrategyTuning& tuning) {
  return StrategyProfile{.mechanism = device.page_lists ? "a pool of page-list mappings"
                                                        : "a pool of page-rounded regions",
                         .exposure = {.reach = Exposure::Reach::whole_pages,
                                      .both_directions = true,
                                      .until = Exposure::Until::watermark_or_timer,
                                      .linger = tuning.fmr_linger},
                         .page_lists = device.page_lists};
}

}  // namespace

StrategyType fmr() {
  return {.name = "fmr", .aliases = {"mthcafmr"}, .profile = fmr_profile, .create = create<Fmr>};
}

}  // namespace keyhole::strategies
