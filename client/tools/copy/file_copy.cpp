#include "keyhole/client/tools/copy/file_copy.hpp"

#include <sys/stat.h>

#include "keyhole/client/tools/copy/data.hpp"
#include "keyhole/client/tools/copy/draft.hpp"
#include "keyhole/client/tools/copy/errors.hpp"
#include "keyhole/client/tools/copy/metadata.hpp"
#include "keyhole/client/tools/copy/streams.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

constexpr std::uint64_t least_size_to_resume = 8 * MiB;

bool is_special(const Entry& entry) noexcept {
  return !entry.is(FileType::regular) && !entry.is(FileType::symbolic_link);
}

// Takes a name's part in its LinkGroup. The first name's copy is known to the others once this
// ends.
class LinkedName : NonMovable {
 public:
  LinkedName(CopyContext& context, const Original& from) {
    const FileInfo& info = from.entry.info;
    if (!context.options.keeps_attributes || info.links < 2) return;
    const auto [place, is_new] =
        context.linked.try_emplace({from.folder->session(), info.filesystem_id, info.file_id});
    if (is_new) (place->second = std::make_shared<LinkGroup>())->names_left = info.links;
    group = place->second;
    is_first = is_new;
    if (--group->names_left == 0) context.linked.erase(place);
  }
  ~LinkedName() {
    if (!is_first) return;
    group->is_settled = true;
    group->settled.notify();
  }

  std::shared_ptr<LinkGroup> group;
  bool is_first = false;
};

class FileCopy : NonMovable {
 public:
  FileCopy(CopyContext& context, CopyStep step, std::optional<int> stream)
      : context_(context), options_(context.options), step_(std::move(step)), stream_(stream) {}

  io::Task<> run() {
    if (source().problem != 0) throw SourceError(errno_error(source().problem));
    if (is_special(source()) && !options_.mirrors) throw SourceError(special_source_error());
    const LinkedName name(context_, step_.from);
    co_await find_old();
    if (step_.make_room && options_.dry_run) co_await step_.make_room();
    if (name.group && !name.is_first) {
      const auto is_settled = [&name] { return name.group->is_settled; };
      co_await context_.waiters().until(name.group->settled, is_settled);
      bool is_linked = false;
      if (name.group->copy || options_.dry_run) is_linked = co_await try_to_link(*name.group);
      if (is_linked) co_return;
    }
    std::optional<Entry> copy = co_await bring_up_to_date();
    if (name.is_first) {
      name.group->copy = std::move(copy);
      name.group->path = step_.to.path;
    }
  }

 private:
  const Entry& source() const noexcept { return step_.from.entry; }
  Folder& folder() const noexcept { return *step_.to.folder; }
  // Unlike `sync`, `cp` keeps what the file that it replaces had, and asks its leave.
  const Entry* replaced() const noexcept {
    return !options_.mirrors && step_.old && step_.old->is(FileType::regular) ? &*step_.old
                                                                              : nullptr;
  }

  io::Task<> find_old() {
    if (!step_.knows_old) step_.old = co_await folder().find(step_.to.name);
    if (!step_.old) co_return;
    if (step_.old->problem != 0) throw_if(errno_error(step_.old->problem));
    if (step_.old->is(FileType::directory)) {
      const char* const reason = "it is a folder, which only --delete replaces";
      throw_if(options_.mirrors ? explain(errno_error(EISDIR), reason) : errno_error(EISDIR));
    }
    if (is_special(*step_.old) && !options_.mirrors) throw_if(special_target_error());
  }

  io::Task<bool> try_to_link(const LinkGroup& group) {
    using enum std::errc;
    try {
      co_await link_to(group);
      co_return true;
    } catch (const std::system_error& failure) {
      const std::error_code error = failure.code();
      if (error != operation_not_permitted && error != operation_not_supported &&
          error != too_many_links && error != cross_device_link)
        throw;
    }
    context_.warn_once("the target refuses a hard link, so it gets a file of its own");
    co_return false;
  }

  io::Task<> link_to(const LinkGroup& group) {
    context_.progress.drop(source().info.size);
    if (step_.old && group.copy && step_.old->is_same_file(*group.copy)) {
      ++context_.tally.unchanged;
      co_return;
    }
    if (options_.dry_run) {
      context_.plan.copies.push_back(step_.to.path);
    } else {
      co_await draft_.guard(write_link_to(group));
    }
    ++context_.tally.links;
  }

  io::Task<> write_link_to(const LinkGroup& group) {
    co_await draft_.link(*group.copy, group.path);
    if (replaced() != nullptr) folder().require_writable(*replaced(), draft_.entry);
    co_await publish();
  }

  io::Task<std::optional<Entry>> bring_up_to_date() {
    if (source().is(FileType::symbolic_link))
      link_target_ = co_await from_source(step_.from.folder->read_link(source()));
    bool is_current = false;
    if (options_.mirrors && step_.old) is_current = co_await has_same_contents();
    if (is_current && context_.claim(step_.old->info, source().info)) {
      if (step_.partial && !options_.dry_run) co_await folder().remove(*step_.partial);
      const bool differed =
          co_await copy_metadata(context_, step_.from, folder(), *step_.old, CopyAge::older);
      ++(differed ? context_.tally.updated : context_.tally.unchanged);
      if (differed && options_.dry_run) context_.plan.updates.push_back(step_.to.path);
      co_return step_.old;
    }
    size_ = source().is(FileType::regular) ? source().info.size : 0;
    if (options_.dry_run) {
      context_.plan.copies.push_back(step_.to.path);
    } else {
      co_await draft_.guard(write());
    }
    ++(source().is(FileType::symbolic_link) ? context_.tally.links : context_.tally.files);
    context_.tally.bytes += size_;
    co_return options_.dry_run ? std::nullopt : std::optional(draft_.entry);
  }

  io::Task<bool> has_same_contents() {
    const FileInfo& old = step_.old->info;
    const FileInfo& wanted = source().info;
    if (old.type != wanted.type) co_return false;
    // New attributes would reach its other names too, which may lie outside the target.
    if (old.links > wanted.links && !has_metadata_of(context_, step_.from, folder(), old))
      co_return false;
    if (old.links > wanted.links && may_have_xattrs(step_.from, folder())) {
      const Xattrs ours = co_await from_source(step_.from.folder->xattrs(source()));
      const Xattrs theirs = co_await folder().xattrs(*step_.old);
      if (ours != theirs) co_return false;
    }
    if (source().is(FileType::symbolic_link)) {
      const std::string found = co_await folder().read_link(*step_.old);
      co_return found == link_target_;
    }
    if (is_special(source()))
      co_return old.device_major == wanted.device_major&& old.device_minor == wanted.device_minor;
    if (!options_.compares_contents || old.size != wanted.size) co_return looks_current(step_);
    const OpenPair files(step_.from, folder(), *step_.old, Folder::Access::read);
    co_return co_await have_same_data(context_, files);
  }

  io::Task<> write() {
    const std::uint32_t mode = options_.keeps_attributes ? S_IRUSR | S_IWUSR
                               : replaced() != nullptr   ? replaced()->info.mode & ACCESSPERMS
                                                         : context_.new_mode(source().info.mode);
    std::uint64_t start = 0;
    if (step_.partial) {
      start = draft_.resume(std::move(*step_.partial));
      if (start > std::min(size_, draft_.entry.info.size)) start = 0;
      co_await grant_owner(folder(), draft_.entry, S_IWUSR);
    } else {
      co_await make_draft(mode | S_IWUSR);
    }
    if (source().is(FileType::regular)) co_await write_contents(start);

    if (options_.keeps_attributes) {
      co_await copy_metadata(context_, step_.from, folder(), draft_.entry, CopyAge::just_made);
    } else if (source().is(FileType::regular)) {
      const client::AttributeChange wanted{.mode = mode};
      if (draft_.entry.info.mode != mode && (replaced() != nullptr || (mode & S_IWUSR) == 0))
        co_await folder().change(draft_.entry, wanted);
      if (replaced() != nullptr)
        co_await give_owner(context_, folder(), draft_.entry, replaced()->info);
    }
    co_await publish();
  }

  io::Task<> publish() {
    if (step_.make_room) co_await step_.make_room();
    co_await draft_.publish();
  }

  io::Task<> make_draft(std::uint32_t mode) {
    try {
      co_await draft_.make(source().info, mode, link_target_);
    } catch (const std::system_error& failure) {
      throw_if(step_.old ? unwritable_folder_error(failure.code()) : failure.code());
    }
    if (replaced() != nullptr) folder().require_writable(*replaced(), draft_.entry);
  }

  // Attributes from a listing can be minutes old, so a change since then earns one more try.
  io::Task<> write_contents(std::uint64_t start) {
    if (stream_) {
      const auto target = folder().open(draft_.entry, Folder::Access::write);
      size_ = co_await send_stream(context_, *stream_, *folder().session(), *target->remote());
      co_return;
    }
    for (bool may_retry = step_.from.is_listed;; may_retry = false, start = 0) {
      const OpenPair files(step_.from, folder(), draft_.entry, Folder::Access::write);
      context_.progress.expect(files.info.size);
      context_.progress.skip(start);
      if (start == 0 && draft_.entry.info.size != 0) co_await files.target->resize(0);
      io::Task<std::uint64_t> copying = copy_data(context_, files, start, checkpoint());
      draft_.entry.info.size = size_ = co_await std::move(copying);
      const FileInfo now = co_await from_source(files.source->info());
      if (!may_be_torn(files.info, now)) {
        context_.tally.resumed_bytes += start;
        co_return files.target->close();
      }
      draft_.spoil();
      if (!may_retry) throw SourceError(changed_source_error());
      step_.from.entry.info = now;
    }
  }

  Checkpoint checkpoint() {
    if (!options_.mirrors || source().info.size < least_size_to_resume) return {};
    return [this](std::uint64_t bytes) { return draft_.checkpoint(source().info, bytes); };
  }

  CopyContext& context_;
  const CopyOptions& options_;
  CopyStep step_;
  std::optional<int> stream_;
  Draft draft_{context_, step_.to};
  std::string link_target_;
  std::uint64_t size_ = 0;
};

}  // namespace

bool looks_current(const CopyStep& step) {
  return step.old && step.old->is(FileType::regular) && step.from.entry.is(FileType::regular) &&
         step.old->info.size == step.from.entry.info.size &&
         have_same_time(step.from, *step.to.folder, step.old->info);
}

bool needs_nothing(const CopyContext& context, const CopyStep& step) {
  return context.options.mirrors && !context.options.compares_contents && looks_current(step) &&
         !step.partial && step.from.entry.info.links < 2 && step.old->info.links < 2 &&
         !may_have_xattrs(step.from, *step.to.folder) &&
         has_metadata_of(context, step.from, *step.to.folder, step.old->info);
}

io::Task<> copy_file(CopyContext& context, CopyStep step) {
  FileCopy copy(context, std::move(step), std::nullopt);
  co_await copy.run();
}

io::Task<> copy_from_stream(CopyContext& context, CopyStep step, int descriptor) {
  FileCopy copy(context, std::move(step), descriptor);
  co_await copy.run();
}

}  // namespace keyhole::tools
