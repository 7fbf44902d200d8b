#pragma once

#include <list>
#include <memory>
#include <vector>

#include "keyhole/registration/pages.hpp"
#include "keyhole/registration/region.hpp"
#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/verbs/device_channel.hpp"
#include "keyhole/rpcrdma/fabric/verbs/domain.hpp"

namespace keyhole::fabric::verbs {

/// A shared receive queue (SRQ) and its buffers, for connections on one loop. Each message is
/// copied out and its buffer reposted at once, so a slow connection holds none of them.
///
/// With RNR retry (InfiniBand, RoCE), all connections share one SRQ, and may have more credits than
/// it has buffers. iWARP has no RNR retry, so there an SRQ covers every credit and serves one
/// client address, whose overruns can then harm nobody else.
class SharedReceiveQueue : NonMovable {
 public:
  /// A connection that dies in mid-message may consume a buffer without a completion. So an SRQ has
  /// this many to spare, and takes no new members once as many have left.
  static constexpr std::uint32_t spare = 32;
  static constexpr std::uint32_t capacity = 1024 + spare;

  /// One connection's use of an SRQ. It must outlive the connection's QP.
  class Member : keyhole::NonMovable {
   public:
    Member(std::shared_ptr<SharedReceiveQueue> queue, std::uint32_t receives);
    ~Member();

    SharedReceiveQueue& queue() const noexcept { return *queue_; }

   private:
    std::shared_ptr<SharedReceiveQueue> queue_;
    std::uint32_t receives_;
  };

  /// Null if the device has no SRQs, or the pin budget has no room for one.
  static std::unique_ptr<Member> join(const DeviceChannel& channel, const io::Address& peer,
                                      const EndpointOptions& options);

  static bool owns(std::uint64_t id) noexcept { return (id & id_flag) != 0; }

  SharedReceiveQueue(std::shared_ptr<Domain> domain, std::uint32_t message_size, bool pinned_ring);

  ibv_srq* native() const noexcept { return srq_.get(); }
  const std::shared_ptr<Domain>& domain() const noexcept { return domain_; }
  Extent buffer(std::uint64_t id) const noexcept { return buffers_[id & ~id_flag].bytes(); }
  /// Has the next flush() post the buffer again.
  void recycle(std::uint64_t id) { unposted_.push_back(id); }
  /// Returns an errno, or 0.
  int flush();

 private:
  static constexpr std::uint64_t id_flag = std::uint64_t{1} << 63U;

  struct Slab {
    Pages pages;
    Region region;
  };

  bool make_room_for(std::uint32_t receives);
  bool grow_to(std::size_t count);

  std::shared_ptr<Domain> domain_;
  std::uint32_t message_size_;
  PinCharge ring_charge_;
  std::list<Slab> slabs_;
  Handle<ibv_srq, ibv_destroy_srq> srq_;  // destroyed before the memory that is posted to it
  std::vector<LocalSlice> buffers_;
  std::vector<std::uint64_t> unposted_;
  std::vector<ibv_sge> gather_lists_;
  std::vector<ibv_recv_wr> chain_;
  std::size_t reserved_receives_ = 0;
  std::uint32_t departures_ = 0;
};

}  // namespace keyhole::fabric::verbs
