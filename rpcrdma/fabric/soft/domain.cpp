#include "keyhole/rpcrdma/fabric/soft/domain.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/util/runs.hpp"
#include "keyhole/rpcrdma/fabric/soft/guarded_copy.hpp"

namespace keyhole::fabric::soft {
namespace {

using Kind = KeyTable::Kind;

template <class Handle>
Handle handle_of(KeyTable::Entry* entry) noexcept {
  return Handle{reinterpret_cast<std::uintptr_t>(entry)};
}

template <class Handle>
KeyTable::Entry& entry_of(Handle handle) noexcept {
  return *reinterpret_cast<KeyTable::Entry*>(handle);  // NOLINT(*-no-int-to-ptr)
}

// Some sandboxes forbid process_vm_readv().
bool guarded_copy_works() noexcept {
  const std::byte from{1};
  std::byte to{};
  return guarded_copy(&to, &from, 1);
}

bool covers(const KeyTable::Entry& region, Extent extent, Access wanted) noexcept {
  if (region.kind != Kind::region || !allows(region.access, wanted)) return false;
  return contains(region.extents.front(), extent) ||
         std::ranges::any_of(region.extents, [&](Extent own) { return contains(own, extent); });
}

}  // namespace

bool Target::copy_from(std::span<const std::byte> data) const noexcept {
  if (unverified) return guarded_copy(pieces.front().data(), data.data(), data.size());
  scatter(data, pieces);
  return true;
}

bool Target::copy_to(std::byte* data) const noexcept {
  if (unverified) return guarded_copy(data, pieces.front().data(), pieces.front().size());
  gather(pieces, data);
  return true;
}

std::shared_ptr<Domain> Domain::open(const std::string& device, io::EventLoop& loop,
                                     const EndpointOptions& options) {
  if (options.domain) {
    auto shared = std::dynamic_pointer_cast<Domain>(options.domain);
    if (!shared) throw_error(Errc::invalid_option, "that domain belongs to another fabric");
    return shared;
  }
  return std::make_shared<Domain>(Capabilities{.device = device,
                                               .page_lists = true,
                                               .fast_registration = true,
                                               .wide_windows = true,
                                               .narrow_windows = true,
                                               .window_bounds = true,
                                               .address_space_region = guarded_copy_works(),
                                               .sends_invalidation = true,
                                               .reports_invalidation = true,
                                               .iwarp = device == "iwarp"},
                                  options.pinning.value_or(Pinning::on_demand), *options.counters,
                                  loop.idle_pins());
}

Domain::Domain(Capabilities capabilities, Pinning pinning, Counters& counters, IdlePins& idle_pins)
    : ProtectionDomain(std::move(capabilities), pinning, counters, idle_pins) {
  if (pinning == Pinning::pinned) pinner_.emplace();
}

Domain::Registration Domain::register_memory(Extents extents, Access access,
                                             std::error_code& error) {
  Entry* entry = table_.allocate(extents.empty() ? Kind::address_space : Kind::region);
  if (entry == nullptr) {
    error = make_error(Errc::busy);
    return {};
  }
  const auto handle = handle_of<RegionHandle>(entry);
  for (const Extent extent : pinner_ ? extents : Extents()) {
    error = pinner_->pin(extent, entry->pins);
    if (error) {
      deregister(handle);
      return {};
    }
  }
  // Addresses start at zero, so the peer learns nothing of this process's layout.
  entry->address = 0;
  entry->length = extents.empty() ? UINT64_MAX : total_size(extents);
  entry->extents.assign(extents.begin(), extents.end());
  entry->access = access;
  entry->scope = QueuePairId::any;
  entry->key = table_.next_key(*entry);
  entry->open = true;
  return {handle, LocalKey{static_cast<std::uint32_t>(entry->key)}, entry->key, entry->address};
}

void Domain::deregister(RegionHandle region) noexcept {
  Entry& entry = entry_of(region);
  if (entry.windows != 0) {
    table_.for_each([&](Entry& window) {
      if (window.parent == &entry) close(window);
    });
  }
  if (pinner_) pinner_->unpin(entry.pins);
  table_.free(entry);
}

Domain::Key Domain::allocate_key(KeyKind kind, std::error_code& error) {
  Entry* entry = table_.allocate(kind == KeyKind::wide_window ? Kind::wide_key : Kind::narrow_key);
  if (entry == nullptr) error = make_error(Errc::busy);
  return {handle_of<KeyHandle>(entry), {}};
}

RemoteKey Domain::next_value(const Key& key) noexcept {
  return table_.next_key(entry_of(key.handle));
}

void Domain::free_key(KeyHandle key) noexcept {
  close(entry_of(key));
  table_.free(entry_of(key));
}

AccessError Domain::execute(const KeyRequest& request, QueuePairId through) {
  Entry& entry = entry_of(request.key.handle);
  if (request.operation == KeyRequest::Operation::invalidate) {
    if (!entry.open || entry.key != request.key.value) return AccessError::invalid_key;
    close(entry);
    return AccessError::none;
  }
  if (entry.open) return AccessError::invalid_key;

  if (request.operation == KeyRequest::Operation::bind) {
    if (const AccessError refusal = bind(entry, request); refusal != AccessError::none)
      return refusal;
  } else {
    entry.extents.assign(request.pages.begin(), request.pages.end());
  }
  entry.address = request.address;
  entry.length = total_size(entry.extents);
  entry.access = request.access;
  entry.scope = entry.kind == Kind::narrow_key ? through : QueuePairId::any;
  entry.key = request.key.value;
  entry.open = true;
  return AccessError::none;
}

AccessError Domain::bind(Entry& window, const KeyRequest& request) const {
  Entry& parent = entry_of(request.parent);
  if (table_.find(parent.key) != &parent) return AccessError::invalid_key;
  const bool writable = allows(request.access, Access::remote_write);
  if (!allows(parent.access, writable ? Access::bind | Access::local_write : Access::bind)) {
    return AccessError::no_right;
  }
  if (!covers(parent, request.extent, Access::none)) return AccessError::out_of_bounds;
  window.extents.assign(1, request.extent);
  window.parent = &parent;
  ++parent.windows;
  return AccessError::none;
}

AccessError Domain::invalidate(RemoteKey key, QueuePairId through) noexcept {
  Entry* entry = table_.find(key);
  if (entry == nullptr) return AccessError::invalid_key;
  if (entry->kind != Kind::narrow_key) return AccessError::no_right;
  if (entry->scope != through) return AccessError::wrong_connection;
  close(*entry);
  return AccessError::none;
}

AccessError Domain::resolve(RemoteSlice slice, Access wanted, QueuePairId through,
                            Target& target) const {
  target.pieces.clear();
  target.unverified = false;
  if (slice.length == 0) return AccessError::none;  // adapters skip the check too

  const Entry* entry = table_.find(slice.key);
  if (entry == nullptr) return AccessError::invalid_key;
  const AccessError refusal = entry->check(slice, wanted, through);
  if (refusal != AccessError::none) return refusal;

  if (entry->kind == Kind::address_space) {
    // NOLINTNEXTLINE(*-no-int-to-ptr)
    const Extent extent(reinterpret_cast<std::byte*>(slice.address), slice.length);
    target.pieces.push_back(extent);
    target.unverified =
        !in_a_region(extent, wanted == Access::remote_write ? Access::local_write : Access::none);
  } else {
    append_range(target.pieces, entry->extents, slice.address - entry->address, slice.length);
  }
  return AccessError::none;
}

bool Domain::allows_local(LocalSlice slice, Access wanted) const noexcept {
  if (slice.length == 0) return true;
  const RemoteKey key{static_cast<std::uint32_t>(slice.key)};
  if (last_local_ == nullptr || !last_local_->open || last_local_->key != key)
    last_local_ = table_.find(key);
  return last_local_ != nullptr && covers(*last_local_, slice.bytes(), wanted);
}

bool Domain::in_a_region(Extent extent, Access wanted) const noexcept {
  if (last_region_ != nullptr && covers(*last_region_, extent, wanted)) return true;
  last_region_ = nullptr;
  table_.for_each([&](const Entry& entry) {
    if (last_region_ == nullptr && covers(entry, extent, wanted)) last_region_ = &entry;
  });
  return last_region_ != nullptr;
}

void Domain::close(Entry& key) noexcept {
  key.open = false;
  if (key.parent != nullptr) --std::exchange(key.parent, nullptr)->windows;
}

}  // namespace keyhole::fabric::soft
