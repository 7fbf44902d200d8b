#pragma once

#include <sys/types.h>

#include <set>

#include "keyhole/server/config.hpp"

/// What the exports need to know from this machine: its mounts, its resolver and its user database.
/// Every function may block for as long as a disk or a name server does.
namespace keyhole::server {

/// These throw std::system_error, with the cause.
void require_directory(const std::filesystem::path& path);
void require_mounted(const std::filesystem::path& path);
std::vector<Network> addresses_of(const std::string& host);
/// Whether a failure of addresses_of() says only that no name server answered.
bool is_resolver_outage(std::error_code error) noexcept;

/// The mount points of this process, without those of the kernel's own file systems, such as /proc.
std::set<std::filesystem::path> mount_points();

using NameMatches = std::set<std::string, std::less<>>;
/// Which of the wildcards and netgroups cover the client. Its name counts only if that resolves
/// back to its address. Returns nothing if no name server answered.
std::optional<NameMatches> match_client(const io::Address& client,
                                        const std::vector<Network>& patterns);

/// None for a user who is not known. Returns nothing if the user database did not answer.
std::optional<std::vector<gid_t>> groups_of(uid_t user);

}  // namespace keyhole::server
