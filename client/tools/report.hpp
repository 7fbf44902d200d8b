#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "keyhole/client/session.hpp"

namespace keyhole::tools {

/// One line on standard error.
void print_error(std::string_view message);
/// From now on.
void send_errors_to_syslog();

/// On standard output. Throws std::system_error if that cannot be written.
void print(std::string_view text);
void print_json(const nlohmann::ordered_json& value);

std::string dump(const nlohmann::ordered_json& value);

/// "1.5 GiB".
std::string size_text(std::uint64_t bytes);
/// "iwarp, registration=frwr" and the like.
std::string summary(const rpc::ConnectionInfo& connection);
std::string summary(const PathStatistics& path);
nlohmann::ordered_json to_json(const rpc::ConnectionInfo& connection);
nlohmann::ordered_json to_json(const std::vector<Route>& routes);

nlohmann::ordered_json to_json(const ClientStatistics& statistics);
/// On standard error, because standard output may be carrying a file.
void print_statistics(const ClientStatistics& statistics, bool json);

}  // namespace keyhole::tools
