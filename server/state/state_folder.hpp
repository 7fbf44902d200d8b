#pragma once

#include <filesystem>

#include "keyhole/server/vfs/util/hashing.hpp"

namespace keyhole::server {

/// Makes the folder and the handle key in it, unless they exist. This is durable, and safe if
/// several servers race. Throws std::system_error.
void prepare_state_folder(const std::filesystem::path& folder);

/// Prepares the folder, and reads the key of the file handles. It never replaces a key that it
/// cannot read, but throws std::system_error.
HashKey load_handle_key(const std::filesystem::path& folder);

}  // namespace keyhole::server
