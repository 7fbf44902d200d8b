#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "keyhole/client/core/types.hpp"
#include "keyhole/client/tools/remote.hpp"

/// The formatting of a file's attributes, for `ls` and `stat`.
namespace keyhole::tools {

const char* type_name(FileType type);
/// "drwxr-xr-x".
std::string mode_text(const FileAttributes& attributes);
/// Empty unless it is a link.
std::string target_of(Remote& remote, const File& file);
/// `file` may be empty.
nlohmann::ordered_json to_json(const std::string& name, const File& file,
                               const std::string& target);

}  // namespace keyhole::tools
