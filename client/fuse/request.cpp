#include "keyhole/client/fuse/operations.hpp"

namespace keyhole::fuse {

void Request::limit_revalidation() const {
  const ClientOptions& options = system.options;
  if (system.mount_options.soft_revalidation && !options.soft)
    running.give_up_after(options.timeout * (options.retransmissions + 1));
}

bool Request::falls_back_on_cache(std::error_code error) const noexcept {
  return system.mount_options.soft_revalidation &&
         (error == std::errc::timed_out || running.gave_up());
}

void Request::reply_entry(const std::string& name, const std::shared_ptr<Inode>& child) const {
  const fuse_entry_param entry = inodes.entry_of(*inode, name, child, generation_at_request);
  if (fuse_reply_entry(native, &entry) != 0) inodes.forget(child->number, 1);
}

void Request::reply_attributes() const {
  const fuse_entry_param entry = inodes.attributes_of(*inode);
  fuse_reply_attr(native, &entry.attr, entry.attr_timeout);
}

}  // namespace keyhole::fuse
