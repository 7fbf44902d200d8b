#include "keyhole/client/tools/copy/leftovers.hpp"

namespace keyhole::tools {

std::optional<Entry> take_partial(std::vector<Entry>& drafts, const std::string& name,
                                  const Entry& source) {
  if (drafts.empty() || !source.is(FileType::regular)) return std::nullopt;
  const std::string stem = draft_name::stem(name, source.info);
  const auto found = std::ranges::lower_bound(drafts, stem, {}, &Entry::name);
  if (found == drafts.end() || !found->name.starts_with(stem) || !found->is(FileType::regular) ||
      found->info.links != 1)
    return std::nullopt;
  Entry partial = std::move(*found);
  drafts.erase(found);
  return partial;
}

io::Task<> remove_drafts(FolderPointer folder, std::vector<Entry> drafts) {
  for (const Entry& draft : drafts) co_await folder->remove(draft);
}

}  // namespace keyhole::tools
