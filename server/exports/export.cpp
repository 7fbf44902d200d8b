#include "keyhole/server/exports/export.hpp"

#include <algorithm>

namespace keyhole::server {

namespace {

std::ptrdiff_t precedence_of(const ExportRule& rule) {
  using enum Network::Breadth;
  constexpr std::array order{host, network, wildcard, netgroup, everyone};
  return std::ranges::find(order, rule.clients.breadth()) - order.begin();
}

}  // namespace

Export::Export(std::filesystem::path given_path, std::vector<ExportRule> rules,
               std::shared_ptr<Volume> volume, const Export* above)
    : volume_(std::move(volume)),
      given_path_(std::move(given_path)),
      rules_(std::move(rules)),
      above_(above) {
  std::ranges::stable_sort(rules_, {}, precedence_of);
}

// Without the caller's names, this is the first rule that needs them: a broader one might grant
// more.
const ExportRule* Export::rule_for(const Caller& caller) const noexcept {
  for (const ExportRule& rule : rules_) {
    if (rule.clients.is_name() ? !caller.names || caller.names->contains(rule.clients.to_string())
                               : rule.clients.contains(caller.address)) {
      return &rule;
    }
  }
  const ExportRule* const inherited = above_ != nullptr ? above_->rule_for(caller) : nullptr;
  return inherited != nullptr && inherited->options.cross_mounts ? inherited : nullptr;
}

const ExportOptions* Export::options_for(const Caller& caller) const noexcept {
  const ExportRule* const rule = rule_for(caller);
  const bool admits =
      rule != nullptr && !rule->options.denied && (caller.names || !rule->clients.is_name());
  return admits ? &rule->options : nullptr;
}

bool Export::awaits_name_of(const Caller& caller) const noexcept {
  const ExportRule* const rule = rule_for(caller);
  return rule != nullptr && rule->clients.is_name() && !caller.names;
}

Credentials credentials_for(const rpc::CallHeader& header, const Caller& caller,
                            const ExportOptions& options) {
  rpc::Identity identity{options.anonymous_uid, options.anonymous_gid};
  if (header.flavor != rpc::AuthFlavor::sys || options.squash == Squash::all)
    return {identity, options.writable};
  // To the kernel an ID of -1 means "no change", so it is squashed too.
  const auto squashed = [&](std::uint32_t id, std::uint32_t anonymous) {
    return id == UINT32_MAX || (id == 0 && options.squash == Squash::root) ? anonymous : id;
  };
  identity.uid = squashed(header.identity.uid, options.anonymous_uid);
  identity.gid = squashed(header.identity.gid, options.anonymous_gid);
  if (caller.groups) {
    const Groups& groups =
        options.squash == Squash::root ? caller.groups->without_root : caller.groups->all;
    return {identity, options.writable, {caller.groups, &groups}};
  }
  for (const std::uint32_t group : header.identity.groups())
    identity.group_slots[identity.group_count++] = squashed(group, options.anonymous_gid);
  return {identity, options.writable};
}

}  // namespace keyhole::server
