#pragma once

#include "device.hpp"

namespace fake_verbs {

/// librdmacm's one context for each device. It closes that of a removed device once it has noticed
/// the removal, which it does only by listing the devices, and no id or list refers to it.
class SharedContexts {
 public:
  /// Null, with errno, if the device cannot be opened.
  Context* acquire(Device& device);
  void release(const Context& context);
  void notice_removals();
  std::size_t count() const noexcept { return entries_.size(); }

 private:
  struct Entry {
    Context* context;
    int references = 0;
    bool gone = false;
  };

  void close_unused();

  std::vector<Entry> entries_;
};

}  // namespace fake_verbs
