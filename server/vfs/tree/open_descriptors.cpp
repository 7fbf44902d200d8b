#include "keyhole/server/vfs/tree/open_descriptors.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace keyhole::server {

OpenDescriptors::Registration::Registration(OpenDescriptors& owner, FileId file, int descriptor)
    : owner_(owner), file_(file), descriptor_(descriptor) {
  const std::scoped_lock lock(owner_.mutex_);
  owner_.registrations_.emplace(file, this);
}

OpenDescriptors::Registration::~Registration() {
  const std::scoped_lock lock(owner_.mutex_);
  const auto [first, last] = owner_.registrations_.equal_range(file_);
  owner_.registrations_.erase(
      std::find_if(first, last, [this](const auto& entry) { return entry.second == this; }));
}

void OpenDescriptors::revoke(FileId file, int stand_in) noexcept {
  const std::scoped_lock lock(mutex_);
  for (auto [entry, last] = registrations_.equal_range(file); entry != last; ++entry) {
    entry->second->revoked_ = true;
    ::dup3(stand_in, entry->second->descriptor_, O_CLOEXEC);
  }
}

}  // namespace keyhole::server
