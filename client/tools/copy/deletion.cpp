#include "keyhole/client/tools/copy/deletion.hpp"

#include <sys/stat.h>

#include "keyhole/client/tools/copy/exclusions.hpp"
#include "keyhole/client/tools/copy/metadata.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

io::Task<> restore_mode(Folder& folder, const Entry& entry, std::uint32_t mode) {
  const client::AttributeChange wanted{.mode = mode};
  co_await folder.change(entry, wanted);
}

}  // namespace

io::Task<> Deletion::remove(Place place, Entry entry, std::string relative, WalkDepth depth,
                            bool& is_gone) {
  const std::uint32_t mode = entry.info.mode;
  bool has_gone = false;
  if (context_.tally.source_failures == 0 &&
      !is_excluded(context_.options.exclusions, relative, entry.is(FileType::directory))) {
    co_await context_.attempt(top_, place, try_to_remove(place, entry, relative, depth, has_gone));
  }
  if (!has_gone && entry.info.mode != mode)
    co_await context_.attempt(top_, place, restore_mode(*place.folder, entry, mode));
  is_gone = is_gone && has_gone;
}

io::Task<> Deletion::try_to_remove(const Place& place, Entry& entry, const std::string& relative,
                                   WalkDepth depth, bool& is_gone) {
  if (entry.problem != 0) throw_if(errno_error(entry.problem));
  if (entry.is(FileType::directory)) {
    const bool is_empty = co_await empty(place, entry, relative, depth);
    if (!is_empty) co_return;
  }
  if (context_.options.dry_run) {
    context_.plan.deletions.push_back(place.path);
  } else {
    co_await place.folder->remove(entry);
  }
  ++context_.tally.deleted;
  is_gone = true;
}

io::Task<bool> Deletion::empty(const Place& place, Entry& entry, const std::string& relative,
                               WalkDepth above) {
  if (!context_.options.dry_run) co_await grant_owner(*place.folder, entry, S_IRWXU);
  const Place inside{place.folder->enter(entry), {}, place.path + "/"};
  const bool is_source = co_await overlap_.is_source(inside, entry.info);
  if (is_source) throw_if(explain(errno_error(EBUSY), "not deleted: it is the source"));

  std::deque<Entry> entries = co_await sorted_entries(*inside.folder);
  const WalkDepth depth = above.below(entries.size());
  Leftovers all(std::move(entries));
  co_return co_await remove_all(inside, all, relative, depth);
}

io::Task<bool> Deletion::remove_all(Place folder, Leftovers& entries, std::string relative,
                                    WalkDepth depth) {
  constexpr std::size_t most_in_flight = 32;
  bool are_gone = true;
  io::TaskGroup files(most_in_flight);
  std::optional<Entry> next = entries.take_any();
  for (; next && !context_.stopped(); next = entries.take_any()) {
    io::Task<> removing = remove({folder.folder, next->name, folder.path + next->name}, *next,
                                 relative + "/" + next->name, depth, are_gone);
    if (!next->is(FileType::directory)) removing = files.spawn(std::move(removing));
    co_await std::move(removing);
  }
  co_await files.join();
  co_return are_gone && !next;
}

}  // namespace keyhole::tools
