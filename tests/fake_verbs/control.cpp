#include "control.hpp"

#include "connection.hpp"
#include "scheduler.hpp"
#include "shared_contexts.hpp"

namespace fake_verbs::control {
namespace {

Device& device_at(std::size_t index) {
  const std::vector<Device*>& devices = the<Devices>().all();
  if (index >= devices.size()) misuse("the profile has no device {}", index);
  return *devices[index];
}

// A Send that waits for a receive must now find that nobody answers.
void retry_all_requests() {
  live<QueuePair>().each([](QueuePair& queue_pair) { the<Scheduler>().schedule(queue_pair); });
}

void set_port(Device& device, bool up) {
  if (!device.works() || device.port_is_up == up) return;
  the<Scheduler>().run();
  device.port_is_up = up;
  device.announce(up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
  retry_all_requests();
}

void stop(Device& device) {
  if (!device.works()) return;
  device.health = Device::Health::failed;
  device.announce(IBV_EVENT_DEVICE_FATAL);
  retry_all_requests();
}

void remove(Device& device) {
  if (device.health == Device::Health::removed) return;
  stop(device);
  device.health = Device::Health::removed;
  // The kernel destroys its side of each id, which frees the port and tells the peer.
  std::vector<Id*> bound;
  live<Id>().each([&](Id& id) {
    if (id.device() == &device) bound.push_back(&id);
  });
  for (Id* id : bound) {
    id->notify(RDMA_CM_EVENT_DEVICE_REMOVAL);
    id->holds_port = false;
    id->state = Id::State::removed;
  }
  for (Id* id : bound) end_connection(*id);
  live<Context>().each([&](Context& context) {
    if (&context.device == &device) context.events.hang_up();
  });
  live<CompletionChannel>().each([&](CompletionChannel& channel) {
    if (&channel.device() == &device) channel.events.hang_up();
  });
}

void replace_devices(const std::vector<Profile>& profiles) {
  const Lock lock;
  for (Device* device : the<Devices>().all()) remove(*device);
  the<Devices>().install(profiles);
}

}  // namespace

void load_profile(const std::string& path) { replace_devices(read_profiles(path)); }

void load_profile_text(const std::string& json) { replace_devices(parse_profiles(json)); }

std::string address_of(std::size_t device) { return Address::own(device).host(); }

std::string remote_address_of(std::size_t device) { return Address::remote(device).host(); }

void set_seed(std::uint32_t seed) {
  const Lock lock;
  the<Scheduler>().seed(seed);
}

void set_memlock_limit(std::optional<std::size_t> bytes) {
  const Lock lock;
  the<Memlock>().limit = bytes;
}

std::size_t pinned_bytes() {
  const Lock lock;
  return the<Memlock>().pinned;
}

std::size_t open_contexts() {
  const Lock lock;
  return the<SharedContexts>().count();
}

void set_fork_status(ibv_fork_status status) {
  const Lock lock;
  the<ForkSupport>() = {.status = status};
}

Counts counts() {
  const Lock lock;
  return tally();
}

void reset_counts() {
  const Lock lock;
  tally() = {};
}

void take_port_down(std::size_t device) {
  const Lock lock;
  set_port(device_at(device), false);
}

void bring_port_up(std::size_t device) {
  const Lock lock;
  set_port(device_at(device), true);
}

void change_address(std::size_t device) {
  const Lock lock;
  const Device* const changed = &device_at(device);
  live<Id>().each([&](Id& id) {
    if (id.device() == changed) id.notify(RDMA_CM_EVENT_ADDR_CHANGE);
  });
}

void fail_device(std::size_t device) {
  const Lock lock;
  stop(device_at(device));
}

void remove_device(std::size_t device) {
  const Lock lock;
  remove(device_at(device));
}

void restore_device(std::size_t device) {
  const Lock lock;
  remove(device_at(device));
  the<Devices>().reinstall(device);
}

void hold_established() {
  const Lock lock;
  the<LateEstablished>().holding = true;
}

void release_established() {
  const Lock lock;
  the<LateEstablished>().holding = false;
  live<Id>().each([](Id& id) {
    if (id.established_is_held) establish(id);
  });
}

}  // namespace fake_verbs::control
