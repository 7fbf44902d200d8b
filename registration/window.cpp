#include "keyhole/registration/window.hpp"

#include <stdexcept>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/util/trace.hpp"

namespace keyhole {
namespace {

std::error_code check_support(const Capabilities& device, KeyKind kind) {
  const auto lacks = [&](const char* what) {
    return make_error(Errc::unsupported, device.device + " has no " + what);
  };
  if (kind == KeyKind::wide_window && !device.wide_windows) return lacks("type 1 windows");
  if (kind == KeyKind::narrow_window && !device.narrow_windows) return lacks("type 2 windows");
  if (kind == KeyKind::fast_region && !device.fast_registration) return lacks("fast registration");
  return {};
}

}  // namespace

RevocableKey::RevocableKey(ProtectionDomain& domain, KeyKind kind, std::error_code& error) {
  error = check_support(domain.capabilities(), kind);
  if (!error) key_ = domain.allocate_key(kind, error);
  if (!error) domain_ = &domain;
}

RevocableKey& RevocableKey::operator=(RevocableKey&& other) noexcept {
  RevocableKey taken(std::move(other));
  swap(taken);
  return *this;
}

RevocableKey::~RevocableKey() {
  if (domain_ == nullptr) return;
  domain_->free_key(key_.handle);
  if (open_) note_closed();
}

inline void RevocableKey::note_closed() noexcept {
  open_ = false;
  domain_->exposed_bytes_ -= length_;
  KEYHOLE_TRACE(key_death, static_cast<std::uint32_t>(key_.value));
}

RemoteSlice RevocableKey::open(KeyQueue& queue, KeyRequest request, std::size_t length) {
  if (domain_ == nullptr || open_) throw std::logic_error("only a closed key can be opened");
  key_.value = domain_->next_value(key_);
  open_ = true;
  length_ = static_cast<std::uint32_t>(length);
  domain_->exposed_bytes_ += length_;
  KEYHOLE_TRACE(key_birth, static_cast<std::uint32_t>(key_.value), length,
                allows(request.access, Access::remote_write));
  Counters& counters = domain_->counters();
  ++(request.operation == KeyRequest::Operation::bind ? counters.binds
                                                      : counters.fast_registrations);
  request.key = key_;
  queue.post(request);
  return {key_.value, static_cast<std::uint32_t>(length), request.address};
}

void RevocableKey::invalidate(KeyQueue& queue, Completer* completer) {
  if (!open_) throw std::logic_error("only an open key can be invalidated");
  note_closed();
  ++domain_->counters().local_invalidations;
  queue.post({.operation = KeyRequest::Operation::invalidate, .key = key_, .completer = completer});
}

void RevocableKey::note_remote_invalidation() noexcept {
  if (!open_) return;
  note_closed();
  ++domain_->counters().remote_invalidations;
}

void RevocableKey::swap(RevocableKey& other) noexcept {
  std::swap(domain_, other.domain_);
  std::swap(key_, other.key_);
  std::swap(open_, other.open_);
  std::swap(length_, other.length_);
}

Window::Window(ProtectionDomain& domain, WindowType type) {
  std::error_code error;
  *this = Window(domain, type, error);
  throw_if(error);
}

Window::Window(ProtectionDomain& domain, WindowType type, std::error_code& error)
    : RevocableKey(domain, type == WindowType::wide ? KeyKind::wide_window : KeyKind::narrow_window,
                   error) {}

[[gnu::flatten]] RemoteSlice Window::bind(KeyQueue& queue, const Region& parent, Extent extent,
                                          Access access, Completer* completer) {
  if (!parent || extent.empty()) throw std::logic_error("a window needs memory to be bound to");
  return open(queue,
              {.operation = KeyRequest::Operation::bind,
               .access = access,
               .parent = parent.handle(),
               .extent = extent,
               .address = parent.remote(extent).address,
               .completer = completer},
              extent.size());
}

FastRegion::FastRegion(ProtectionDomain& domain, std::error_code& error)
    : RevocableKey(domain, KeyKind::fast_region, error) {}

RemoteSlice FastRegion::map(KeyQueue& queue, Extents pages, Access access, Completer* completer) {
  // Addresses start at zero, so the peer learns nothing of this process's layout.
  return open(queue,
              {.operation = KeyRequest::Operation::fast_register,
               .access = access,
               .pages = pages,
               .completer = completer},
              total_size(pages));
}

}  // namespace keyhole
