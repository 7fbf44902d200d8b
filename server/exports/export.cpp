#include "keyhole/server/exports/export.hpp"

#include <algorithm>

namespace keyhole::server {

Export::Export(const ExportConfig& config, std::shared_ptr<Volume> volume)
    : volume_(std::move(volume)),
      given_path_(std::filesystem::absolute(config.directory).lexically_normal()),
      rules_(config.rules) {
  std::ranges::stable_sort(rules_, {},
                           [](const ExportRule& rule) { return rule.clients.breadth(); });
}

const ExportOptions* Export::options_for(const io::Address& client) const noexcept {
  for (const ExportRule& rule : rules_) {
    if (rule.clients.contains(client)) return &rule.options;
  }
  return nullptr;
}

Credentials credentials_for(const rpc::CallHeader& header, const ExportOptions& options) noexcept {
  rpc::Identity identity{options.anonymous_uid, options.anonymous_gid};
  if (header.flavor != rpc::AuthFlavor::sys || options.squash == Squash::all)
    return {identity, options.writable};
  // To the kernel an ID of -1 means "no change", so it is squashed too.
  const auto squashed = [&](std::uint32_t id, std::uint32_t anonymous) {
    return id == UINT32_MAX || (id == 0 && options.squash == Squash::root) ? anonymous : id;
  };
  identity.uid = squashed(header.identity.uid, options.anonymous_uid);
  identity.gid = squashed(header.identity.gid, options.anonymous_gid);
  for (const std::uint32_t group : header.identity.groups())
    identity.group_slots[identity.group_count++] = squashed(group, options.anonymous_gid);
  return {identity, options.writable};
}

}  // namespace keyhole::server
