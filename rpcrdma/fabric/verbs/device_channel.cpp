#include "keyhole/rpcrdma/fabric/verbs/device_channel.hpp"

#include <map>

#include "keyhole/registration/util/numa.hpp"
#include "keyhole/rpcrdma/fabric/verbs/completion_queue.hpp"

namespace keyhole::fabric::verbs {
namespace {

struct OpenChannels {
  std::map<const ibv_context*, std::weak_ptr<DeviceChannel>> by_context;
};

}  // namespace

std::shared_ptr<DeviceChannel> DeviceChannel::of(io::EventLoop& loop, rdma_cm_id& bound) {
  const ibv_context* const context = bound.verbs;
  auto& open = loop.local<OpenChannels>().by_context;
  if (auto channel = open[context].lock()) return channel;
  std::erase_if(open, [](const auto& entry) { return entry.second.expired(); });
  auto channel = std::make_shared<DeviceChannel>(loop, Device::of(bound));
  open[context] = channel;
  return channel;
}

DeviceChannel::DeviceChannel(io::EventLoop& loop, std::shared_ptr<Device> device)
    : loop_(loop),
      device_(std::move(device)),
      completions_(ibv_create_comp_channel(device_->context)) {
  require(completions_ != nullptr, "create a completion channel");
  make_nonblocking(completions_->fd);
  async_events_ = io::FileDescriptor(::fcntl(device_->context->async_fd, F_DUPFD_CLOEXEC, 0));
  require(static_cast<bool>(async_events_), "watch the RDMA device");

  completion_watch_ = loop.watch(completions_->fd, [this] { on_completion_events(); });
  completion_watch_->await_readable();
  async_watch_ = loop.watch(async_events_.get(), [this] {
    if (device_->events.read()) async_watch_->await_readable();
  });
  async_watch_->await_readable();
  vector_ = device_->take_vector();
}

DeviceChannel::~DeviceChannel() { device_->give_back_vector(vector_); }

// As a job, because a listener sets a connection up on its own thread, not on that of the loop.
void DeviceChannel::move_thread_near_device() {
  const std::optional<unsigned> node = device_->numa_node();
  if (node && !std::exchange(thread_moved_, true))
    loop_.post([node = *node] { numa::confine_thread(node); });
}

// Each armed CQ has at most one event, so a loop with one connection reads only once.
void DeviceChannel::on_completion_events() {
  do {
    ibv_cq* source = nullptr;
    void* owner = nullptr;
    if (ibv_get_cq_event(completions_.get(), &source, &owner) != 0) {
      if (errno == EAGAIN) break;
      return;  // the device is gone, and its descriptor will be readable for ever
    }
    ibv_ack_cq_events(source, 1);
    if (owner != nullptr) static_cast<CompletionQueue*>(owner)->on_event();
  } while (armed_queues_ > 0);
  completion_watch_->await_readable();
}

}  // namespace keyhole::fabric::verbs
