#include "keyhole/client/tools/copy/exclusions.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace keyhole::tools {
namespace {

// Only "**" stands for text with slashes. The earliest end of each piece leaves the most for the
// rest.
bool fits_whole(const std::string& pattern, const std::string& path) {
  const auto fits = [&path](const std::string& piece, std::size_t first, std::size_t end) {
    return ::fnmatch(piece.c_str(), path.substr(first, end - first).c_str(), FNM_PATHNAME) == 0;
  };
  std::size_t reached = 0;
  for (std::size_t start = 0;;) {
    const std::size_t stars = pattern.find("**", start);
    const bool is_last = stars == std::string::npos;
    const std::string piece = pattern.substr(start, stars - start);
    const auto ends_at = [&](std::size_t end) {
      for (std::size_t first = reached; first <= (start == 0 ? 0 : end); ++first) {
        if (fits(piece, first, end)) return true;
      }
      return false;
    };
    std::size_t end = is_last ? path.size() : reached;
    while (end <= path.size() && !ends_at(end)) ++end;
    if (is_last || end > path.size()) return end <= path.size();
    reached = end;
    start = stars + 2;
  }
}

bool fits_pattern(std::string pattern, const std::string& path, bool is_folder) {
  // In rsync's rules, "- " means to exclude, and "/***" means a folder with all that it holds.
  if (pattern.starts_with("- ")) pattern.erase(0, 2);
  if (pattern.ends_with("/***")) pattern.erase(pattern.size() - 3);
  if (pattern.ends_with('/')) {
    if (!is_folder) return false;
    pattern.pop_back();
  }
  if (pattern.starts_with('/')) return fits_whole(pattern, path);
  if (pattern.starts_with("**/")) pattern.erase(0, 3);
  for (std::size_t slash = 0; slash != std::string::npos; slash = path.find('/', slash + 1)) {
    if (fits_whole(pattern, path.substr(slash + 1))) return true;
  }
  return false;
}

}  // namespace

bool is_excluded(std::span<const std::string> patterns, const std::string& path, bool is_folder) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return fits_pattern(pattern, path, is_folder); });
}

}  // namespace keyhole::tools
