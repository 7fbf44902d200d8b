#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "keyhole/client/options.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// A file or folder on a server, and how to reach it.
struct Url {
  std::string host;  ///< a name or an address, without brackets
  /// Absolute on the server, with no empty, "." or ".." parts. It may go below the export.
  std::string path = "/";
  /// Whether it was written with a slash, "." or ".." at the end, which says that it is a folder.
  bool names_folder = false;
  /// Whether its last part was "." or "..", which to cp means what is in the folder.
  bool names_contents = false;
  ClientOptions options;
  /// The paths that a ".." went back from. Unless each is a real folder, `path` is not where a walk
  /// would have led.
  std::vector<std::string> folders_left;
  /// As it was written after the question mark, without its escapes, and with commas between
  /// options.
  std::string query;

  /// Takes "nfs://host[:port]/path?option=value&...", with percent escapes, or "host:/path", as it
  /// stands. Throws std::system_error with Errc::invalid_url or Errc::invalid_option.
  static Url parse(std::string_view text);

  /// Whether `text` is meant as a URL, however wrong, rather than as a local path.
  static bool resembles(std::string_view text);
};

}  // namespace keyhole

#pragma GCC visibility pop
