#include "keyhole/client/tools/copy/overlap.hpp"

#include "keyhole/client/tools/copy/draft.hpp"
#include "keyhole/client/tools/copy/errors.hpp"

namespace keyhole::tools {
namespace {

io::Task<> look_for_marker(Draft& marker, Folder& source, bool& is_found) {
  const FileInfo regular;
  try {
    co_await marker.make(regular, 0600);
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::permission_denied) co_return;  // so no copy can change it
    throw;
  }
  const std::optional<Entry> found = co_await from_source(source.find(marker.entry.name));
  is_found = found.has_value();
}

// Equal inode numbers only suggest it. A name that is made in one and found in the other proves it.
io::Task<bool> are_same_folder(CopyContext& context, Folder& source, const FileInfo& of_source,
                               const Place& in_target, const FileInfo& of_target) {
  if (of_source.file_id != of_target.file_id) co_return false;
  if (context.options.dry_run) co_return of_source.changed == of_target.changed;
  Draft marker(context, in_target);
  bool is_found = false;
  co_await marker.guard(look_for_marker(marker, source, is_found));
  co_return is_found;
}

}  // namespace

io::Task<> Overlap::add_target(FolderPointer folder, std::string path) {
  const std::string self = ".";
  const std::optional<Entry> found = co_await folder->find(self);
  if (found) targets_.emplace_back(Place{std::move(folder), {}, std::move(path)}, found->info);
}

io::Task<> Overlap::refuse_if_target(Folder& source, const FileInfo& info) const {
  for (const auto& target : targets_) {
    const bool is_same =
        co_await are_same_folder(context_, source, info, target.first, target.second);
    if (is_same) throw SourceError(into_itself_error());
  }
}

io::Task<bool> Overlap::is_source(const Place& inside, const FileInfo& info) const {
  if (info.file_id != top_.entry.info.file_id) co_return false;  // without opening the source
  const FolderPointer source = from_source([this] { return top_.folder->enter(top_.entry); });
  co_return co_await are_same_folder(context_, *source, top_.entry.info, inside, info);
}

}  // namespace keyhole::tools
