#include "keyhole/rpcrdma/fabric/verbs/shared_receive_queue.hpp"

#include <algorithm>
#include <map>

#include "keyhole/registration/util/numa.hpp"
#include "keyhole/rpcrdma/fabric/verbs/queue_memory.hpp"

namespace keyhole::fabric::verbs {
namespace {

// Connections share an SRQ only if they have the same device, the same server (known by its
// Counters) and, on iWARP, the same client address.
using SrqKey = std::tuple<const ibv_context*, const Counters*, std::array<std::uint8_t, 16>>;

struct Registry {
  std::map<SrqKey, std::weak_ptr<SharedReceiveQueue>> newest;
};

}  // namespace

SharedReceiveQueue::Member::Member(std::shared_ptr<SharedReceiveQueue> queue,
                                   std::uint32_t receives)
    : queue_(std::move(queue)), receives_(receives) {
  queue_->reserved_receives_ += receives_;
}

SharedReceiveQueue::Member::~Member() {
  queue_->reserved_receives_ -= receives_;
  ++queue_->departures_;
}

std::unique_ptr<SharedReceiveQueue::Member> SharedReceiveQueue::join(
    const DeviceChannel& channel, const io::Address& peer, const EndpointOptions& options) {
  const Device& device = *channel.device();
  if (device.limits.max_srq == 0 || std::cmp_less(device.limits.max_srq_wr, capacity) ||
      (options.pinning == Pinning::on_demand && !device.on_demand_shared_receives)) {
    return nullptr;
  }
  auto& newest = channel.loop().local<Registry>().newest;
  std::erase_if(newest, [](const auto& entry) { return entry.second.expired(); });
  const SrqKey key{device.context, options.counters,
                   (device.is_iwarp() ? peer : io::Address()).bits()};
  std::shared_ptr<SharedReceiveQueue> queue = newest[key].lock();
  if (!queue || !queue->make_room_for(options.max_receives)) {
    queue = std::make_shared<SharedReceiveQueue>(
        std::make_shared<Domain>(channel.device(), device.capabilities(), options,
                                 channel.loop().idle_pins()),
        options.shared_receive_size, device.pins_queues());
    if (!queue->make_room_for(options.max_receives)) return nullptr;
    newest[key] = queue;
  }
  return std::make_unique<Member>(std::move(queue), options.max_receives);
}

SharedReceiveQueue::SharedReceiveQueue(std::shared_ptr<Domain> domain, std::uint32_t message_size,
                                       bool pinned_ring)
    : domain_(std::move(domain)), message_size_(message_size) {
  if (pinned_ring) {
    const std::size_t bytes = receive_queue_bytes(capacity);
    if (bytes <= pin_budget::available() / 4) ring_charge_ = PinCharge::take(bytes);
    if (!ring_charge_) return;
  }
  ibv_srq_init_attr attributes{.attr = {.max_wr = capacity, .max_sge = 1}};
  srq_.reset(ibv_create_srq(domain_->native(), &attributes));
}

int SharedReceiveQueue::flush() {
  if (unposted_.empty()) return 0;
  gather_lists_.resize(unposted_.size());
  chain_.resize(unposted_.size());
  for (std::size_t index = 0; index < chain_.size(); ++index) {
    const LocalSlice& slice = buffers_[unposted_[index] & ~id_flag];
    gather_lists_[index] = {address_of(slice.data), slice.length,
                            static_cast<std::uint32_t>(slice.key)};
    chain_[index] = {unposted_[index], index + 1 < chain_.size() ? &chain_[index + 1] : nullptr,
                     &gather_lists_[index], 1};
  }
  ++domain_->counters().receive_doorbells;
  ibv_recv_wr* refused = nullptr;
  const int failure = ibv_post_srq_recv(srq_.get(), chain_.data(), &refused);
  const std::ptrdiff_t posted = failure == 0         ? std::ssize(chain_)
                                : refused != nullptr ? refused - chain_.data()
                                                     : 0;
  unposted_.erase(unposted_.begin(), unposted_.begin() + posted);
  return failure;
}

bool SharedReceiveQueue::make_room_for(std::uint32_t receives) {
  if (!srq_ || departures_ >= spare) return false;
  const std::size_t wanted = reserved_receives_ + receives + spare;
  if (domain_->capabilities().iwarp) return wanted <= capacity && grow_to(wanted);
  grow_to(std::min<std::size_t>(wanted, capacity));
  return buffers_.size() >= receives + spare;
}

bool SharedReceiveQueue::grow_to(std::size_t count) {
  if (count <= buffers_.size()) return true;
  const std::size_t size = (count - buffers_.size()) * message_size_;
  // Most of the pin budget is left for payloads.
  if (domain_->pinning() == Pinning::pinned && size > pin_budget::available() / 4) return false;
  Pages pages(size);
  const Extent memory = pages.bytes();
  numa::prefer(domain_->capabilities().numa_node, memory);
  std::error_code error;
  Region region(*domain_, Extents(&memory, 1), Access::local_write, error);
  if (error) return false;
  for (std::size_t offset = 0; offset < size; offset += message_size_) {
    recycle(buffers_.size() | id_flag);
    buffers_.push_back(region.local(memory.subspan(offset, message_size_)));
  }
  slabs_.push_back({std::move(pages), std::move(region)});
  return flush() == 0;
}

}  // namespace keyhole::fabric::verbs
