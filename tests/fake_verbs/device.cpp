#include "device.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "completion_queue.hpp"
#include "memory.hpp"
#include "queue_pair.hpp"
#include "receive_queue.hpp"
#include "send_queue.hpp"

namespace fake_verbs {
namespace {

ibv_odp_caps paging_capabilities(const Features& features) {
  ibv_odp_caps paging{};
  if (!features.on_demand_paging.advertised) return paging;
  paging.general_caps = IBV_ODP_SUPPORT;
  if (features.implicit_on_demand_paging.advertised)
    paging.general_caps |= IBV_ODP_SUPPORT_IMPLICIT;
  std::uint32_t& operations = paging.per_transport_caps.rc_odp_caps;
  operations =
      IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ;
  if (features.shared_receive_queue.advertised) operations |= IBV_ODP_SUPPORT_SRQ_RECV;
  return paging;
}

// The caller's structure may be from an older or newer header.
template <class T>
int copy_out(const T& value, T* target, std::size_t size) {
  std::memset(target, 0, size);
  std::memcpy(target, &value, std::min(size, sizeof value));
  return 0;
}

int describe_device(ibv_context* handle, const ibv_query_device_ex_input* /*input*/,
                    ibv_device_attr_ex* attributes, std::size_t size) {
  const Lock lock;
  const Device& device = Context::of(handle).device;
  if (!device.works()) return EIO;
  return copy_out({.orig_attr = device.profile.limits,
                   .odp_caps = paging_capabilities(device.profile.features),
                   .phys_port_cnt_ex = 1},
                  attributes, size);
}

std::uint8_t link_layer_of(Link link) {
  if (link == Link::none) return IBV_LINK_LAYER_UNSPECIFIED;
  return link == Link::infiniband ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
}

int describe_port(ibv_context* handle, std::uint8_t port, ibv_port_attr* attributes,
                  std::size_t size) {
  const Lock lock;
  const Device& device = Context::of(handle).device;
  if (!device.works()) return EIO;
  if (port != 1) return EINVAL;
  return copy_out({.state = device.port_is_up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
                   .max_mtu = IBV_MTU_4096,
                   .active_mtu = IBV_MTU_4096,
                   .max_msg_sz = 1U << 30,
                   .link_layer = link_layer_of(device.profile.link)},
                  attributes, size);
}

}  // namespace

Device::Device(Profile described, std::size_t position)
    : ibv_device{.node_type = IBV_NODE_CA, .transport_type = IBV_TRANSPORT_IB},
      profile(std::move(described)),
      index(position) {
  if (profile.link == Link::iwarp) {
    node_type = IBV_NODE_RNIC;
    transport_type = IBV_TRANSPORT_IWARP;
  } else if (profile.link == Link::none) {
    node_type = IBV_NODE_UNSPECIFIED;
    transport_type = IBV_TRANSPORT_UNSPECIFIED;
  }
  profile.name.copy(std::data(name), std::size(name) - 1);
  // Not in sysfs, where a real device of that name might be.
  ("/nonexistent/" + profile.name).copy(std::data(ibdev_path), std::size(ibdev_path) - 1);
}

int Device::admits(int count, int limit) const {
  if (!works()) return EIO;
  return count < limit ? 0 : ENOMEM;
}

void Device::announce(ibv_event_type type) const {
  live<Context>().each([&](Context& context) {
    if (&context.device == this)
      context.events.push({{.element = {.port_num = 1}, .event_type = type}, nullptr});
  });
}

Devices::Devices() {
  const char* const path = ::secure_getenv("KEYHOLE_FAKE_PROFILE");
  try {
    if (path != nullptr) install(read_profiles(path));
  } catch (const std::runtime_error& failure) {
    abort_with(std::string("KEYHOLE_FAKE_PROFILE: ") + failure.what());
  }
}

void Devices::install(const std::vector<Profile>& profiles) {
  current_.clear();
  for (const Profile& profile : profiles)
    current_.push_back(&ever_added_.emplace_back(profile, current_.size()));
}

void Devices::reinstall(std::size_t index) {
  current_[index] = &ever_added_.emplace_back(current_[index]->profile, index);
}

Context::Context(Device& opened) : verbs_context{}, device(opened) {
  query_port = describe_port;
  query_device_ex = describe_device;
  advise_mr = advise_region;
  sz = sizeof(verbs_context);
  context = {.device = &device,
             .ops = {.alloc_mw = allocate_window,
                     .bind_mw = post_bind,
                     .dealloc_mw = free_window,
                     .poll_cq = poll_completions,
                     .req_notify_cq = request_notification,
                     .post_srq_recv = post_shared_receives,
                     .post_send = post_sends,
                     .post_recv = post_receives},
             .cmd_fd = -1,
             .async_fd = events.descriptor(),
             .num_comp_vectors = device.profile.num_comp_vectors,
             .abi_compat = __VERBS_ABI_IS_EXTENDED};  // NOLINT(performance-no-int-to-ptr)
}

Context* Context::open(Device& device) {
  if (device.health == Device::Health::removed) return refuse(ENODEV);
  Context& opened = live<Context>().create(device);
  if (opened.events.descriptor() >= 0) return &opened;
  live<Context>().destroy(opened);
  return refuse(EMFILE);
}

Context& Context::of(ibv_context* handle) {
  char* const start = reinterpret_cast<char*>(handle) - offsetof(verbs_context, context);
  return live<Context>().at(reinterpret_cast<verbs_context*>(start));
}

void close_context(Context& context, const char* who) {
  if (context.users != 0)
    misuse("{} closes {}, which has objects left", who, context.device.profile.name);
  live<Context>().destroy(context);
}

}  // namespace fake_verbs

using namespace fake_verbs;

ibv_device** ibv_get_device_list(int* num_devices) {
  const Lock lock;
  const std::vector<Device*>& devices = the<Devices>().all();
  auto* const list = new ibv_device*[devices.size() + 1]();
  const auto* const end = std::ranges::copy_if(devices, list, [](const Device* device) {
                            return device->health != Device::Health::removed;
                          }).out;
  if (num_devices != nullptr) *num_devices = static_cast<int>(end - list);
  return list;
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }

const char* ibv_get_device_name(ibv_device* device) { return std::data(device->name); }

ibv_context* ibv_open_device(ibv_device* device) {
  const Lock lock;
  Context* const opened = Context::open(*static_cast<Device*>(device));
  return opened != nullptr ? &opened->context : nullptr;
}

int ibv_close_device(ibv_context* context) {
  const Lock lock;
  close_context(Context::of(context), "ibv_close_device");
  return 0;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
  ibv_device_attr_ex attributes{};
  const int failure = describe_device(context, nullptr, &attributes, sizeof attributes);
  *device_attr = attributes.orig_attr;
  return failure;
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  Lock lock;
  const std::optional<Context::Event> taken = Context::of(context).events.take(lock);
  if (!taken) return -1;
  if (taken->subject != nullptr) taken->subject->add();
  *event = taken->native;
  return 0;
}

void ibv_ack_async_event(ibv_async_event* event) {
  const Lock lock;
  switch (event->event_type) {
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_PORT_ACTIVE:
    case IBV_EVENT_DEVICE_FATAL: return;
    default: live<QueuePair>().at(event->element.qp).unacknowledged.acknowledge(1);
  }
}
