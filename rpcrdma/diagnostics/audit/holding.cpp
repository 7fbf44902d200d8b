#include "keyhole/rpcrdma/diagnostics/audit/holding.hpp"

#include <list>

namespace keyhole::diagnostics {
namespace {

class Holding final : public Strategy, KeyQueue {
 public:
  Holding(const StrategyContext& context, const StrategyFactory& create) : queue_(context.queue) {
    StrategyTuning patient = context.tuning;
    patient.fmr_linger = std::chrono::hours(1);
    inner_ = create({context.domain, *this, context.clock, context.memory, patient});
  }

  Mapping* map(const MapRequest& request, std::error_code& error) override {
    Mapping* inner = inner_->map(request, error);
    return inner != nullptr ? &mappings_.emplace_back(*this, *inner) : nullptr;
  }

 private:
  class Held final : public Mapping {
   public:
    Held(Holding& owner, Mapping& inner) : owner_(owner), inner_(inner) {
      segments_.assign(inner.segments().begin(), inner.segments().end());
    }

    Fence unmap(const Outcome& outcome, Completer& fenced) override {
      std::vector<KeyRequest> requests;
      owner_.diverted_ = &requests;
      const Fence fence = inner_.unmap(outcome, fenced);
      owner_.diverted_ = nullptr;
      if (fence == Fence::passed) return fence;
      for (const KeyRequest& request : requests) owner_.post(request);
      return fence;
    }

   private:
    Holding& owner_;
    Mapping& inner_;
  };

  void post(const KeyRequest& request) override {
    if (diverted_ != nullptr) return diverted_->push_back(request);
    queue_.post(request);
  }
  void flush() override { queue_.flush(); }

  KeyQueue& queue_;
  std::vector<KeyRequest>* diverted_ = nullptr;
  std::list<Held> mappings_;
  std::unique_ptr<Strategy> inner_;
};

}  // namespace

std::unique_ptr<Strategy> hold_back_revocation(const StrategyContext& context,
                                               const StrategyFactory& create) {
  return std::make_unique<Holding>(context, create);
}

}  // namespace keyhole::diagnostics
