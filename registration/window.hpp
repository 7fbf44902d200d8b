#pragma once

#include <cstddef>
#include <cstdint>
#include <system_error>
#include <utility>

#include "keyhole/registration/key_queue.hpp"
#include "keyhole/registration/region.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// An rkey that work requests validate ("open") and invalidate, with a new value each time. The
/// destructor invalidates it at once; no posted request may still name it unless its QP has failed.
class RevocableKey {
 public:
  explicit operator bool() const noexcept { return domain_ != nullptr; }

  /// Whether it was opened, and no invalidation has been posted or noted since.
  bool is_open() const noexcept { return open_; }
  RemoteKey value() const noexcept { return key_.value; }

  /// Posts the invalidation of the rkey. The peer keeps its access until that completes. Throws
  /// std::logic_error unless the key is open: some drivers crash on a second invalidation.
  void invalidate(KeyQueue& queue, Completer* completer = nullptr);

  /// Records that the peer invalidated the rkey by Send with Invalidate.
  void note_remote_invalidation() noexcept;

 protected:
  RevocableKey() = default;
  RevocableKey(ProtectionDomain& domain, KeyKind kind, std::error_code& error);
  RevocableKey(RevocableKey&& other) noexcept { swap(other); }
  RevocableKey& operator=(RevocableKey&& other) noexcept;
  ~RevocableKey();

  /// Fills in the next rkey and posts `request`. Throws std::logic_error if the key is still open.
  RemoteSlice open(KeyQueue& queue, KeyRequest request, std::size_t length);

 private:
  void swap(RevocableKey& other) noexcept;
  [[gnu::visibility("hidden")]] void note_closed() noexcept;

  ProtectionDomain* domain_ = nullptr;
  ProtectionDomain::Key key_;
  bool open_ = false;
  std::uint32_t length_ = 0;
};

enum class WindowType : std::uint8_t {
  wide = 1,    ///< type 1: works on every queue pair of the domain; only its owner can revoke it
  narrow = 2,  ///< type 2: works on the queue pair that bound it; the peer can revoke it too
};

/// A memory window: remote rights to part of a region, granted and revoked without a system call.
class Window : public RevocableKey {
 public:
  Window() = default;
  /// Allocates an unbound window. Throws std::system_error on failure.
  Window(ProtectionDomain& domain, WindowType type);
  Window(ProtectionDomain& domain, WindowType type, std::error_code& error);

  /// Posts a bind to `extent`, within a `parent` that was registered with Access::bind.
  RemoteSlice bind(KeyQueue& queue, const Region& parent, Extent extent, Access access,
                   Completer* completer = nullptr);
};

/// A region that work requests register: Linux's FRWR. Its rkey is for one QP, and it pins nothing.
class FastRegion : public RevocableKey {
 public:
  FastRegion() = default;
  FastRegion(ProtectionDomain& domain, std::error_code& error);

  /// Posts the registration of `pages`, end to end. The list must live until the request has run.
  RemoteSlice map(KeyQueue& queue, Extents pages, Access access, Completer* completer = nullptr);
};

}  // namespace keyhole

#pragma GCC visibility pop
