#include "keyhole/client/net/path_plan.hpp"

#include <algorithm>

#include "keyhole/client/net/address_list.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::client {
namespace {

// The local addresses of each family, which the paths take in turn.
class LocalAddresses {
 public:
  explicit LocalAddresses(const std::vector<std::string>& items)
      : any_(items.empty()),
        families_{
            {{find_local_addresses(items, AF_INET)}, {find_local_addresses(items, AF_INET6)}}} {}

  std::size_t count_for(const io::Address& server) { return family_of(server).addresses.size(); }
  bool can_reach(const io::Address& server) { return any_ || count_for(server) != 0; }

  std::optional<io::Address> next_for(const io::Address& server) {
    if (!can_reach(server)) {
      throw_error(Errc::invalid_option,
                  "localports has no address of the same family as " + server.host());
    }
    Family& family = family_of(server);
    return any_ ? std::nullopt
                : std::optional(family.addresses[family.turn++ % family.addresses.size()]);
  }

  void restart() noexcept { families_[0].turn = families_[1].turn = 0; }

 private:
  struct Family {
    std::vector<io::Address> addresses;
    std::size_t turn = 0;
  };

  Family& family_of(const io::Address& server) {
    return families_[server.family() == AF_INET ? 0 : 1];
  }

  bool any_;
  std::array<Family, 2> families_;
};

std::vector<io::Address> servers_for(const PathOptions& options, std::vector<io::Address> of_host,
                                     LocalAddresses& locals) {
  if (!options.remote.empty()) return options.remote;
  const io::Address first = of_host.front();
  std::erase_if(of_host, [&](const io::Address& one) { return !locals.can_reach(one); });
  if (of_host.empty()) return {first};
  if (!options.remote_from_dns) return {of_host.front()};
  std::ranges::sort(of_host, {}, &io::Address::bits);
  return of_host;
}

}  // namespace

PathPlan plan_paths(const ClientOptions& options, const std::vector<io::Address>& of_host,
                    std::uint16_t port) {
  LocalAddresses locals(options.paths.local);
  const std::vector<io::Address> servers = servers_for(options.paths, of_host, locals);
  const std::size_t to_use_all = std::max(servers.size(), locals.count_for(servers.front()));
  PathPlan plan{.wanted = options.paths.connections_given || options.connections > 1
                              ? std::max(options.connections, 1U)
                              : std::min<std::size_t>(to_use_all, most_connections),
                .has_several_servers = servers.size() > 1};
  // So that clients which use only some of the addresses do not all use the same.
  const std::size_t offset = options.paths.remote_offset.value_or(
      plan.wanted < servers.size() ? io::random_value<std::uint16_t>() : 0);
  for (std::size_t number = 0; number < std::max(plan.wanted, to_use_all); ++number) {
    const io::Address& server = servers[(offset + number) % servers.size()];
    plan.paths.push_back({server.with_port(port), locals.next_for(server)});
  }

  const auto is_host = [&](const Path::Ends& ends) {
    return std::ranges::count(of_host, ends.server.bits(), &io::Address::bits) != 0;
  };
  const auto used = std::span(plan.paths).first(plan.wanted);
  if (const auto host = std::ranges::find_if(used, is_host); host != used.end()) {
    std::rotate(used.begin(), host, host + 1);
  } else if (!of_host.empty() && locals.can_reach(of_host.front())) {
    locals.restart();
    plan.paths.insert(plan.paths.begin(),
                      {of_host.front().with_port(port), locals.next_for(of_host.front())});
    plan.first_only_mounts = true;
  }
  return plan;
}

}  // namespace keyhole::client
