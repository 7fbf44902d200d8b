// cp, from the server to this machine. Every local name is opened relative to its folder, without
// following links, so that nothing that the server lists can lead outside the target.

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "keyhole/client/tools/copy_context.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/file_descriptor.hpp"

namespace keyhole::tools {
namespace {

using Folder = std::shared_ptr<io::FileDescriptor>;

struct Place {
  Folder folder;
  std::string name;
  std::string path;  // for messages
};

// A name that is removed again, unless it is published under its final one.
class Draft : NonMovable {
 public:
  explicit Draft(const Place& place) : place_(place) {}
  ~Draft() {
    if (!published_) ::unlinkat(folder(), name(), 0);
  }

  int folder() const { return place_.folder->get(); }
  const char* name() const { return name_.c_str(); }

  void publish() {
    check(::renameat(folder(), name(), folder(), place_.name.c_str()));
    published_ = true;
  }

 private:
  const Place& place_;
  std::string name_ = CopyContext::temporary_name();
  bool published_ = false;
};

struct Progress {
  std::uint64_t next = 0;
  std::uint64_t end = UINT64_MAX;  // until a read meets it
};

io::Task<> run_lane(CopyContext& context, const File& source, int target, std::size_t block_size,
                    Progress& progress, const io::TaskGroup& lanes) {
  const CopyContext::Loan block = co_await context.borrow(block_size);
  while (progress.next < progress.end && !lanes.failed()) {
    const std::uint64_t offset = std::exchange(progress.next, progress.next + block_size);
    const std::size_t size = co_await context.session().read(source, offset, block.bytes());
    if (size < block_size) progress.end = std::min(progress.end, offset + size);
    write_all(target, block.bytes().first(size), offset);
  }
}

io::Task<> download_file(CopyContext& context, File source, Place place) {
  Draft draft(place);
  io::FileDescriptor target(
      check(::openat(draft.folder(), draft.name(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));

  Progress progress;
  const auto pipeline =
      context.pipeline_for(source.attributes().size, context.session().read_size());
  io::TaskGroup lanes(pipeline.lanes);
  for (std::size_t lane = 0; lane < pipeline.lanes; ++lane) {
    co_await lanes.spawn(
        run_lane(context, source, target.get(), pipeline.block_size, progress, lanes));
  }
  co_await lanes.join();

  struct stat old{};
  const bool replaces =
      ::fstatat(draft.folder(), place.name.c_str(), &old, AT_SYMLINK_NOFOLLOW) == 0 &&
      S_ISREG(old.st_mode);
  // If the file grew meanwhile, a later lane may have written past where an earlier one saw it end.
  if (pipeline.lanes > 1) check(::ftruncate(target.get(), static_cast<off_t>(progress.end)));
  check(::fchmod(target.get(),
                 replaces ? old.st_mode & 0777U : context.new_mode(source.attributes().mode)));
  check(::close(target.release()));
  draft.publish();
  ++context.files;
  context.bytes += progress.end;
}

io::Task<> download_link(CopyContext& context, File source, Place place) {
  const std::string target = co_await context.session().read_link(source);
  Draft draft(place);
  check(::symlinkat(target.c_str(), draft.folder(), draft.name()));
  draft.publish();
  ++context.links;
}

io::Task<> download_other(CopyContext& context, File source, Place place) {
  if (!source) throw_if(errno_error(EACCES));
  if (source.type() == nfs3::FileType::regular) {
    co_await download_file(context, std::move(source), std::move(place));
  } else if (source.type() == nfs3::FileType::symbolic_link) {
    co_await download_link(context, std::move(source), std::move(place));
  } else {
    refuse_special_file();
  }
}

io::Task<> set_mode(std::string path, std::uint32_t mode) {
  check(::fchmodat(AT_FDCWD, path.c_str(), mode, AT_SYMLINK_NOFOLLOW));
  co_return;
}

io::Task<> download_entry(CopyContext& context, File source, Place place);

io::Task<> download_directory(CopyContext& context, File source, Place place) {
  const std::vector<DirectoryEntry> entries = co_await context.session().list(source);
  const std::uint32_t mode = context.new_mode(source.attributes().mode);
  const bool made = ::mkdirat(place.folder->get(), place.name.c_str(), mode | S_IRWXU) == 0;
  if (!made && errno != EEXIST) throw_if(errno_error(errno));
  const Folder folder = std::make_shared<io::FileDescriptor>(check(::openat(
      place.folder->get(), place.name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)));
  ++context.directories;

  for (const DirectoryEntry& entry : entries) {
    Place inner{folder, entry.name, place.path + "/" + entry.name};
    co_await download_entry(context, entry.file, std::move(inner));
  }
  if (made && (mode & S_IRWXU) != S_IRWXU)
    context.attempt_last(place.path, set_mode(place.path, mode));
}

io::Task<> download_entry(CopyContext& context, File source, Place place) {
  std::string path = place.path;
  if (source && source.type() == nfs3::FileType::directory) {
    return context.attempt(std::move(path),
                           download_directory(context, std::move(source), std::move(place)));
  }
  return context.attempt_concurrently(std::move(path),
                                      download_other(context, std::move(source), std::move(place)));
}

io::Task<> download_to_special_file(CopyContext& context, File source, std::string path) {
  const io::FileDescriptor target(check(::open(path.c_str(), O_WRONLY | O_CLOEXEC)));
  const std::uint64_t size = co_await stream(context.session(), std::move(source), target.get());
  context.bytes += size;
  ++context.files;
}

}  // namespace

io::Task<> download(CopyContext& context, File source, std::string target) {
  namespace fs = std::filesystem;
  // What the user names is taken as cp takes it: a link is followed, and /dev/null is not replaced.
  std::error_code missing;
  if (fs::is_other(target, missing) && source.type() == nfs3::FileType::regular) {
    return context.attempt(target, download_to_special_file(context, std::move(source), target));
  }
  const bool follows =
      source.type() != nfs3::FileType::symbolic_link && fs::exists(target, missing);
  const fs::path path = follows ? fs::canonical(target) : fs::absolute(target);
  const int folder = ::open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) throw_errno(path.parent_path());
  return download_entry(context, std::move(source),
                        {std::make_shared<io::FileDescriptor>(folder),
                         path.has_filename() ? path.filename() : ".", std::move(target)});
}

}  // namespace keyhole::tools
