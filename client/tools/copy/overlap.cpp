#include "keyhole/client/tools/copy/overlap.hpp"

#include <filesystem>

#include "keyhole/client/tools/copy/draft.hpp"
#include "keyhole/client/tools/copy/errors.hpp"
#include "keyhole/client/tools/copy/exclusions.hpp"

namespace keyhole::tools {
namespace {

namespace fs = std::filesystem;

// It leaves `is_found` empty if the folder refuses the marker.
io::Task<> look_for_marker(Draft& marker, Folder& source, std::optional<bool>& is_found) {
  const FileInfo regular;
  try {
    co_await marker.make(regular, 0600);
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::permission_denied) co_return;
    throw;
  }
  const std::optional<Entry> found = co_await from_source(source.find(marker.entry.name));
  is_found = found.has_value();
}

// The source may have changed since it was looked at, so any ctime from then until now fits.
io::Task<bool> has_had_ctime(Folder& source, const FileInfo& earlier, const FileInfo& of_target) {
  const std::string self = ".";
  const std::optional<Entry> now = co_await from_source(source.find(self));
  co_return earlier.changed <= of_target.changed &&
      (!now || of_target.changed <= now->info.changed);
}

// Equal inode numbers only suggest it. A name that is made in one and found in the other proves it.
// Where none may be made, the ctime decides, although a snapshot can have the same.
io::Task<bool> are_same_folder(CopyContext& context, Folder& source, const FileInfo& of_source,
                               const Place& in_target, const FileInfo& of_target) {
  if (of_source.file_id != of_target.file_id) co_return false;
  std::optional<bool> is_found;
  if (!context.options.dry_run) {
    Draft marker(context, in_target);
    co_await marker.guard(look_for_marker(marker, source, is_found));
  }
  if (is_found) co_return *is_found;
  co_return co_await has_had_ctime(source, of_source, of_target);
}

// Only a local path can have its links resolved.
std::vector<std::string> names_leading_to(const Place& place) {
  std::error_code unknown;
  const fs::path path = place.folder->session() != nullptr ? fs::path(place.path).lexically_normal()
                                                           : fs::canonical(place.path, unknown);
  std::vector<std::string> names;
  for (const fs::path& name : path.relative_path()) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

}  // namespace

io::Task<> Overlap::add_target(FolderPointer folder, std::string path) {
  const std::string self = ".";
  const std::optional<Entry> found = co_await folder->find(self);
  if (found) add_target({std::move(folder), {}, std::move(path)}, found->info);
}

io::Task<> Overlap::refuse_if_target(Folder& source, const FileInfo& info) const {
  for (const auto& target : targets_) {
    const bool is_same =
        co_await are_same_folder(context_, source, info, target.first, target.second);
    if (is_same) throw SourceError(into_itself_error());
  }
}

// The way from the source to the target, if there is one, is some end of the target's path. Trying
// each takes a few lookups, where a search would list the whole source.
io::Task<> Overlap::refuse_if_inside_source(const Place& inside) const {
  const std::vector<std::string> names = names_leading_to(inside);
  for (std::span<const std::string> way = names; !way.empty(); way = way.subspan(1)) {
    const std::optional<Original> reached = co_await follow(way);
    if (reached) co_await refuse_if_target(*reached->folder, reached->entry.info);
  }
}

// The folder that the copy would reach from the top by these names, entered.
io::Task<std::optional<Original>> Overlap::follow(std::span<const std::string> way) const {
  try {
    Original reached{top_.folder->enter(top_.entry), top_.entry, ""};
    for (const std::string& name : way) {
      reached.path += "/" + name;
      if (is_excluded(context_.options.exclusions, reached.path, true)) co_return std::nullopt;
      std::optional<Entry> found = co_await reached.folder->find(name);
      if (!found || !found->is(FileType::directory)) co_return std::nullopt;
      reached.folder = reached.folder->enter(*found);
      reached.entry = std::move(*found);
    }
    co_return reached;
  } catch (const std::system_error&) {
    co_return std::nullopt;  // the copy reports it when it gets there
  }
}

io::Task<bool> Overlap::is_source(const Place& inside, const FileInfo& info) const {
  if (info.file_id != top_.entry.info.file_id) co_return false;  // without opening the source
  const FolderPointer source = from_source([this] { return top_.folder->enter(top_.entry); });
  co_return co_await are_same_folder(context_, *source, top_.entry.info, inside, info);
}

}  // namespace keyhole::tools
