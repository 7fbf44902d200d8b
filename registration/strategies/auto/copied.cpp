#include "keyhole/registration/strategies/auto/copied.hpp"

#include "keyhole/registration/buffer_pool.hpp"
#include "keyhole/registration/util/counted_copy.hpp"
#include "keyhole/registration/util/recycler.hpp"

namespace keyhole::strategies {
namespace {

class Copied final : public Strategy {
 public:
  Copied(const StrategyContext& context, std::unique_ptr<Strategy> inner)
      : counters_(context.domain.counters()),
        pool_(64 * largest_copy, HugePages::off, BufferPool::Sharing::one_thread),
        known_(context.memory, pool_),
        inner_(std::move(inner)) {}

  Mapping* map(const MapRequest& request, std::error_code& error) override {
    Buffer buffer = pool_.try_allocate(total_size(request.runs));
    if (!buffer) return inner_->map(request, error);
    Copy& copy = copies_.take(*this);
    copy.open(request, std::move(buffer), error);
    if (!error) return &copy;
    copy.release();
    return nullptr;
  }

 private:
  class Copy final : public Mapping, Completer {
   public:
    explicit Copy(Copied& owner) : owner_(owner) {}

    void open(const MapRequest& request, Buffer buffer, std::error_code& error) {
      runs_ = request.runs;
      buffer_ = std::move(buffer);
      run_ = buffer_.bytes();
      copy_for_peer(runs_, request.direction, run_, owner_.counters_);
      inner_ = owner_.inner_->map({Extents(&run_, 1), request.direction, 1}, error);
      if (!error) segments_.assign(inner_->segments().begin(), inner_->segments().end());
    }

    Fence unmap(const Outcome& outcome, Completer& fenced) override {
      copy_from_peer(run_.first(outcome.bytes_written), runs_, owner_.counters_);
      fenced_ = &fenced;
      const Fence fence = inner_->unmap(outcome, *this);
      if (fence == Fence::passed) release();
      return fence;
    }

    void release() {
      buffer_ = {};
      owner_.copies_.give_back(*this);
    }

   private:
    void on_completion(const Completion& completion) override {
      if (completion.ok()) release();
      fenced_->on_completion(completion);
    }

    Copied& owner_;
    Extents runs_;
    Buffer buffer_;
    Extent run_;
    Mapping* inner_ = nullptr;
    Completer* fenced_ = nullptr;
  };

  Counters& counters_;
  // Members are destroyed from the bottom up, so the rkeys go before the memory that they expose.
  BufferPool pool_;
  RegisteredMemory known_;
  Recycler<Copy> copies_;
  std::unique_ptr<Strategy> inner_;
};

}  // namespace

std::unique_ptr<Strategy> create_copied(const StrategyContext& context,
                                        std::unique_ptr<Strategy> inner) {
  return std::make_unique<Copied>(context, std::move(inner));
}

}  // namespace keyhole::strategies
