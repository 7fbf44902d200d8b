// Folders are walked one at a time, while their files are copied concurrently.

#include "keyhole/client/tools/copy/tree_copy.hpp"

#include <sys/stat.h>

#include "keyhole/client/tools/copy/deletion.hpp"
#include "keyhole/client/tools/copy/draft.hpp"
#include "keyhole/client/tools/copy/errors.hpp"
#include "keyhole/client/tools/copy/exclusions.hpp"
#include "keyhole/client/tools/copy/file_copy.hpp"
#include "keyhole/client/tools/copy/leftovers.hpp"
#include "keyhole/client/tools/copy/metadata.hpp"
#include "keyhole/client/tools/copy/overlap.hpp"
#include "keyhole/client/tools/copy/path_set.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

// A folder that is being copied.
struct Visit {
  CopyStep step;
  std::string relative;  // its path from the top
  WalkDepth depth{};
  FolderPointer source{};
  FolderPointer target{};  // null if it is only planned
  bool is_new = false;
  std::map<std::string, Entry> partials{};  // drafts that can be resumed, by their final names
  std::size_t holds = 0;
  io::WaitQueue released{};
};
using VisitPointer = std::shared_ptr<Visit>;

// Keeps a folder from getting its own mode and times while something in it is under way.
class Hold {
 public:
  explicit Hold(VisitPointer visit) : visit_(std::move(visit)) {
    if (visit_) ++visit_->holds;
  }
  Hold(Hold&&) = default;
  ~Hold() {
    if (visit_ && --visit_->holds == 0) visit_->released.notify();
  }

 private:
  VisitPointer visit_;
};

io::Task<> holding(Hold /*hold*/, io::Task<> work) { co_await std::move(work); }

// What deletes has a walk of its own, so that it starts only when all before it has succeeded. In
// `replace`, folders of the target give way to files.
enum class Pass : std::uint8_t { estimate, copy, replace, prune };

// What the copy leaves for the passes after it, as paths from the top. Nothing else may be deleted,
// however the source has changed since.
struct Remainder {
  PathSet folders_in_the_way;  // of the target, where the source has something else
  PathSet extras;              // what only the target has
};

class Walk : NonMovable {
 public:
  Walk(CopyContext& context, const Original& top, Pass pass, Remainder& remainder)
      : context_(context),
        options_(context.options),
        top_(top),
        pass_(pass),
        remainder_(remainder) {}

  io::Task<> run(const Place& to) {
    CopyStep step{top_, to};
    return top_.entry.is(FileType::directory) ? enter(nullptr, std::move(step), "")
                                              : copy_alone(std::move(step));
  }

 private:
  bool acts() const noexcept { return pass_ != Pass::estimate && !options_.dry_run; }

  io::Task<> copy_alone(CopyStep step) {
    io::Task<> finding = find_partial(step);
    if (options_.mirrors) co_await context_.attempt(step.from, step.to, std::move(finding));
    co_await start_file(nullptr, std::move(step));
  }

  // The drafts of other files are none of its business.
  io::Task<> find_partial(CopyStep& step) const {
    std::deque<Entry> entries = co_await sorted_entries(*step.to.folder);
    std::vector<Entry> drafts =
        Leftovers(std::move(entries)).take_drafts(draft_name::family(step.to.name));
    step.partial = take_partial(drafts, step.to.name, step.from.entry);
    if (acts()) co_await remove_drafts(step.to.folder, std::move(drafts));
  }

  // It comes before the copies, which may need the space.
  io::Task<> sort_out_drafts(Visit& visit, const std::deque<Entry>& entries, Leftovers& leftovers) {
    std::vector<Entry> drafts = leftovers.take_drafts(std::string(draft_name::prefix));
    for (const Entry& entry : entries) {
      if (std::optional<Entry> partial = take_partial(drafts, entry.name, entry))
        visit.partials.emplace(entry.name, std::move(*partial));
    }
    if (!acts() || drafts.empty()) co_return;
    co_await context_.attempt(visit.step.from, visit.step.to,
                              remove_drafts(visit.target, std::move(drafts)));
  }

  io::Task<> start_file(const VisitPointer& parent, CopyStep step) {
    const Original from = step.from;
    const Place to = step.to;
    return context_.attempt_concurrently(
        from, to, holding(Hold(parent), copy_file(context_, std::move(step))));
  }

  io::Task<> enter(VisitPointer parent, CopyStep step, std::string relative) {
    const VisitPointer visit(new Visit{std::move(step), std::move(relative)});
    if (parent) visit->depth = parent->depth;
    if (pass_ != Pass::estimate) {
      co_return co_await context_.attempt(visit->step.from, visit->step.to, walk(parent, visit));
    }
    try {
      co_await walk(parent, visit);
    } catch (const std::system_error&) {  // NOLINT(*-empty-catch): the next pass reports it
    }
  }

  io::Task<> walk(const VisitPointer& parent, const VisitPointer& visit) {
    const CopyStep& step = visit->step;
    visit->source = from_source([&] { return step.from.folder->enter(step.from.entry); });
    // `sync` lists its source only once its target is there, which may be inside if it is excluded.
    const bool opens_first = !parent && options_.mirrors;
    if (opens_first) co_await open_target(*visit, false);
    if (!parent && !opens_first) co_await overlap_.add_target(step.to.folder, step.to.path);
    co_await overlap_.refuse_if_target(*visit->source, step.from.entry.info);
    std::deque<Entry> entries = co_await from_source(sorted_entries(*visit->source));
    visit->depth = from_source([&] { return visit->depth.below(entries.size()); });
    if (!opens_first) co_await open_target(*visit, options_.mirrors);
    if (!visit->target && pass_ > Pass::copy) co_return;
    if (visit->target && pass_ != Pass::estimate) co_await refuse_overlap(*visit, !parent);
    if (options_.mirrors && acts())
      co_await grant_owner(*step.to.folder, *visit->step.old, S_IRWXU);

    std::deque<Entry> present;
    if (options_.mirrors && !visit->is_new) present = co_await sorted_entries(*visit->target);
    Leftovers leftovers(std::move(present));
    co_await sort_out_drafts(*visit, entries, leftovers);
    for (; !entries.empty() && !context_.stopped(); entries.pop_front()) {
      std::optional<io::Task<>> work = plan_entry(visit, std::move(entries.front()), leftovers);
      if (work) co_await std::move(*work);
    }
    if (pass_ == Pass::prune) co_await delete_extras(*visit, leftovers);
    if (pass_ == Pass::copy && options_.deletes) note_extras(*visit, leftovers);
    if (!acts()) co_return;
    io::Task<> finishing = holding(Hold(parent), finish(context_, visit));
    co_await context_.attempt_concurrently(step.from, step.to, std::move(finishing));
  }

  io::Task<> refuse_overlap(const Visit& visit, bool is_top) {
    const Place inside{visit.target, {}, path_in(visit.step.to.path, "")};
    if (is_top) {
      overlap_.add_target(inside, visit.step.old->info);
      co_await overlap_.refuse_if_target(*visit.source, visit.step.from.entry.info);
      // By the time that the walk came to it, files of the source would have been replaced.
      if (!visit.is_new) co_await overlap_.refuse_if_inside_source(inside);
    } else if (!visit.is_new) {
      const bool is_source = co_await overlap_.is_source(inside, visit.step.old->info);
      if (is_source) throw SourceError(onto_source_error());
    }
  }

  io::Task<> open_target(Visit& visit, bool may_replace) {
    CopyStep& step = visit.step;
    if (!step.knows_old) step.old = co_await step.to.folder->find(step.to.name);
    if (step.old && step.old->problem != 0) throw_if(errno_error(step.old->problem));
    if (step.old && !step.old->is(FileType::directory)) {
      if (!may_replace) throw_if(errno_error(ENOTDIR));
      if (acts() && pass_ == Pass::copy) co_await step.to.folder->remove(*step.old);
      step.old.reset();
    }
    visit.is_new = !step.old;
    if (pass_ == Pass::copy) note_folder(visit);
    if (visit.is_new && acts() && pass_ == Pass::copy) co_await make_target(visit);
    if (step.old) visit.target = step.to.folder->enter(*step.old);
  }

  void note_folder(const Visit& visit) {
    const CopyStep& step = visit.step;
    if (visit.is_new || !options_.mirrors) ++context_.tally.directories;
    if (visit.is_new && options_.dry_run) context_.plan.copies.push_back(path_in(step.to.path, ""));
    if (visit.is_new || !options_.dry_run) return;
    if (!has_metadata_of(context_, step.from, *step.to.folder, step.old->info))
      context_.plan.updates.push_back(path_in(step.to.path, ""));
  }

  // It accepts a folder that another client has made meanwhile.
  io::Task<> make_target(Visit& visit) {
    CopyStep& step = visit.step;
    const FileInfo& like = step.from.entry.info;
    const std::string no_link;
    try {
      step.old = co_await step.to.folder->make(step.to.name, like,
                                               context_.new_mode(like.mode) | S_IRWXU, no_link);
    } catch (const std::system_error& failure) {
      if (failure.code() != std::errc::file_exists) throw;
      visit.is_new = false;
    }
    if (!visit.is_new) step.old = co_await step.to.folder->find(step.to.name);
    if (!step.old) throw_if(errno_error(ENOENT));
  }

  // Most entries of a repeated `sync` need no task.
  std::optional<io::Task<>> plan_entry(const VisitPointer& visit, Entry entry,
                                       Leftovers& leftovers) {
    if (options_.mirrors && draft_name::matches(entry.name)) return std::nullopt;
    const std::string name = entry.name;
    const bool is_folder = entry.is(FileType::directory);
    std::string relative = visit->relative + "/" + name;
    CopyStep step{{visit->source, std::move(entry), path_in(visit->step.from.path, name), true},
                  {visit->target, name, path_in(visit->step.to.path, name)},
                  visit->is_new || options_.mirrors,
                  leftovers.take(name)};
    const bool meets_folder = step.old && step.old->is(FileType::directory);
    if (is_excluded(options_.exclusions, relative, is_folder || meets_folder)) return std::nullopt;
    if (is_folder) return enter(visit, std::move(step), std::move(relative));

    if (auto partial = visit->partials.extract(name)) step.partial = std::move(partial.mapped());
    const bool must_make_room = meets_folder && options_.deletes && step.from.entry.problem == 0;
    if (pass_ == Pass::replace && remainder_.folders_in_the_way.contains(relative)) {
      return must_make_room ? replace_folder(visit, std::move(step), std::move(relative))
                            : start_file(visit, std::move(step));
    }
    if (must_make_room) {
      if (pass_ == Pass::copy) remainder_.folders_in_the_way.add(relative);
    } else if (pass_ == Pass::estimate) {
      if (options_.compares_contents || !looks_current(step))
        context_.progress.expect(step.from.entry.info.size);
    } else if (pass_ == Pass::copy) {
      if (!needs_nothing(context_, step)) return start_file(visit, std::move(step));
      ++context_.tally.unchanged;
    }
    return std::nullopt;
  }

  io::Task<> replace_folder(const VisitPointer& visit, CopyStep step, std::string relative) {
    step.make_room = std::bind_front(&Walk::delete_folder, this, step.to, *step.old,
                                     std::move(relative), visit->depth);
    step.old.reset();
    return start_file(visit, std::move(step));
  }

  io::Task<> delete_folder(Place place, Entry folder, std::string relative, WalkDepth depth) {
    bool is_gone = true;
    Deletion deletion(context_, top_);
    co_await deletion.remove(std::move(place), std::move(folder), std::move(relative), depth,
                             is_gone);
    if (!is_gone)
      throw_if(explain(errno_error(EISDIR), "it is a folder that could not be emptied"));
  }

  void note_extras(const Visit& visit, Leftovers& leftovers) {
    while (const std::optional<Entry> extra = leftovers.take_any())
      remainder_.extras.add(visit.relative + "/" + extra->name);
  }

  io::Task<> delete_extras(const Visit& visit, Leftovers& leftovers) {
    leftovers.keep_if([&](const Entry& extra) {
      return remainder_.extras.contains(visit.relative + "/" + extra.name);
    });
    Deletion deletion(context_, top_);
    const Place inside{visit.target, {}, path_in(visit.step.to.path, "")};
    co_await deletion.remove_all(inside, leftovers, visit.relative, visit.depth);
  }

  static io::Task<> finish(CopyContext& context, VisitPointer visit) {
    const auto is_released = [&visit] { return visit->holds == 0; };
    co_await context.waiters().until(visit->released, is_released);
    const CopyStep& step = visit->step;
    Entry self = *step.old;
    if (context.options.keeps_attributes) {
      const std::string dot = ".";
      const std::optional<Entry> now = co_await visit->target->find(dot);
      if (now) self.info = now->info;
      co_await copy_metadata(context, step.from, *step.to.folder, self,
                             visit->is_new ? CopyAge::just_made : CopyAge::older);
      co_return;
    }
    const client::AttributeChange wanted{.mode = context.new_mode(step.from.entry.info.mode)};
    if (visit->is_new && (*wanted.mode & S_IRWXU) != S_IRWXU)
      co_await step.to.folder->change(self, wanted);
  }

  CopyContext& context_;
  const CopyOptions& options_;
  const Original& top_;
  const Pass pass_;
  Remainder& remainder_;
  Overlap overlap_{context_, top_};
};

}  // namespace

io::Task<> copy_tree(CopyContext& context, Original from, Place to) {
  const CopyOptions& options = context.options;
  const bool is_tree = from.entry.is(FileType::directory);
  Remainder remainder;
  if (is_tree && options.mirrors && !options.dry_run && context.progress.is_shown()) {
    Walk estimate(context, from, Pass::estimate, remainder);
    co_await estimate.run(to);
    context.progress.fix_total();
  }
  Walk copy(context, from, Pass::copy, remainder);
  co_await copy.run(to);
  if (remainder.folders_in_the_way.empty() && remainder.extras.empty()) co_return;
  co_await context.until_idle();
  if (context.tally.failures == 0 && !remainder.folders_in_the_way.empty()) {
    Walk replace(context, from, Pass::replace, remainder);
    co_await replace.run(to);
    co_await context.until_idle();
  }
  const bool is_all_copied = context.tally.failures == 0;
  Walk prune(context, from, Pass::prune, remainder);
  if (is_all_copied && !remainder.extras.empty()) co_await prune.run(to);
  if ((!is_all_copied || context.tally.source_failures != 0) && !context.stopped())
    context.warn_once("not everything could be read and copied, so nothing more is deleted");
}

}  // namespace keyhole::tools
