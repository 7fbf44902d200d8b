#include "shared_contexts.hpp"

#include <rdma/rdma_cma.h>

#include <algorithm>

namespace fake_verbs {

Context* SharedContexts::acquire(Device& device) {
  for (Entry& entry : entries_) {
    if (&entry.context->device != &device) continue;
    ++entry.references;
    return entry.context;
  }
  notice_removals();
  Context* const opened = Context::open(device);
  if (opened != nullptr) entries_.push_back({opened, 1});
  return opened;
}

void SharedContexts::release(const Context& context) {
  --std::ranges::find(entries_, &context, &Entry::context)->references;
  close_unused();
}

void SharedContexts::notice_removals() {
  // librdmacm gives up on an empty list of devices before it compares the list with its own.
  const auto is_removed = [](const Device* device) {
    return device->health == Device::Health::removed;
  };
  if (std::ranges::all_of(the<Devices>().all(), is_removed)) return;
  for (Entry& entry : entries_)
    entry.gone = entry.context->device.health == Device::Health::removed;
  close_unused();
}

void SharedContexts::close_unused() {
  std::erase_if(entries_, [](const Entry& entry) {
    if (!entry.gone || entry.references != 0) return false;
    close_context(*entry.context, "librdmacm");
    return true;
  });
}

}  // namespace fake_verbs

using namespace fake_verbs;

ibv_context** rdma_get_devices(int* num_devices) {
  const Lock lock;
  auto& shared = the<SharedContexts>();
  shared.notice_removals();
  const std::vector<Device*>& devices = the<Devices>().all();
  auto* const list = new ibv_context*[devices.size() + 1]();
  int count = 0;
  for (Device* device : devices) {
    if (device->health == Device::Health::removed) continue;
    if (Context* const context = shared.acquire(*device)) list[count++] = &context->context;
  }
  if (num_devices != nullptr) *num_devices = count;
  if (count != 0) return list;
  delete[] list;
  return refuse(ENODEV);
}

void rdma_free_devices(ibv_context** list) {
  const Lock lock;
  for (ibv_context** entry = list; *entry != nullptr; ++entry)
    the<SharedContexts>().release(Context::of(*entry));
  delete[] list;
}
