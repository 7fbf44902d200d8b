// cp, from this machine to the server.

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "keyhole/client/tools/copy_context.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/file_descriptor.hpp"

namespace keyhole::tools {
namespace {

namespace fs = std::filesystem;

constexpr int max_replays = 3;

struct Place {
  File directory;
  std::string name;
  bool may_exist = true;  // false in a folder that this copy made
};

struct Progress {
  std::uint64_t next = 0;
  bool ended = false;
  bool needs_sync = false;
};

// The source is read in order, which lets it be a pipe.
io::Task<> run_lane(CopyContext& context, int source, const File& target, std::size_t block_size,
                    Progress& progress, const io::TaskGroup& lanes) {
  const CopyContext::Loan block = co_await context.borrow(block_size);
  while (!progress.ended && !lanes.failed()) {
    const std::size_t size = read_all(source, block.bytes());
    const std::uint64_t offset = std::exchange(progress.next, progress.next + size);
    progress.ended = size < block_size;
    // A file of one block needs no COMMIT of its own.
    const bool only_block = offset == 0 && progress.ended;
    progress.needs_sync = !only_block;
    co_await context.session().write(target, offset, block.bytes().first(size),
                                     only_block ? Durability::stable : Durability::unstable);
  }
}

// Returns the size, once all of it is stable.
io::Task<std::uint64_t> send_contents(CopyContext& context, int source, std::uint64_t expected_size,
                                      const File& target) {
  const auto pipeline = context.pipeline_for(expected_size, context.session().write_size());
  for (int replays = 0;; ++replays) {
    Progress progress;
    io::TaskGroup lanes(pipeline.lanes);
    for (std::size_t lane = 0; lane < pipeline.lanes; ++lane) {
      co_await lanes.spawn(run_lane(context, source, target, pipeline.block_size, progress, lanes));
    }
    co_await lanes.join();
    try {
      if (progress.needs_sync) co_await context.session().sync(target);
      co_return progress.next;
    } catch (const std::system_error& failure) {
      const bool replay = failure.code() == Errc::writes_lost && replays < max_replays;
      if (!replay || ::lseek(source, 0, SEEK_SET) != 0) throw;
    }
  }
}

// Empty if there is none.
io::Task<File> find_existing(CopyContext& context, const Place& place) {
  try {
    if (place.may_exist) co_return co_await context.session().lookup(place.directory, place.name);
  } catch (const std::system_error& failure) {
    if (failure.code() != nfs3::Status::not_found) throw;
  }
  co_return File();
}

// Gives `draft` its final name after `fill`, or else removes it.
io::Task<> publish(CopyContext& context, const Place& place, const std::string& draft,
                   io::Task<> fill) {
  client::Session& session = context.session();
  std::error_code error;
  try {
    co_await std::move(fill);
    co_await session.rename(place.directory, draft, place.directory, place.name);
    co_return;
  } catch (const std::system_error& failure) {
    error = failure.code();
  }
  try {
    if (error != std::errc::timed_out) co_await session.remove(place.directory, draft);
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): the first error is the cause
  }
  throw_if(error);
}

io::Task<> fill_file(CopyContext& context, int source, std::uint64_t expected_size, File target,
                     std::uint32_t mode, std::uint64_t& size) {
  size = co_await send_contents(context, source, expected_size, target);
  const nfs3::NewAttributes final_mode{.mode = mode};
  if ((mode & S_IWUSR) == 0) co_await context.session().set_attributes(target, final_mode);
}

io::Task<> upload_file(CopyContext& context, std::string path, Place place) {
  const io::FileDescriptor source(check(::open(path.c_str(), O_RDONLY | O_CLOEXEC)));
  struct stat status{};
  check(::fstat(source.get(), &status));
  const auto expected_size =
      S_ISREG(status.st_mode) ? static_cast<std::uint64_t>(status.st_size) : UINT32_MAX;

  const File old = co_await find_existing(context, place);
  if (old && old.type() == nfs3::FileType::directory) throw_if(errno_error(EISDIR));
  const bool replaces = old && old.type() == nfs3::FileType::regular;
  const std::uint32_t mode =
      replaces ? old.attributes().mode & 0777U : context.new_mode(status.st_mode);

  const std::string draft = CopyContext::temporary_name();
  const File target = co_await context.session().create(place.directory, draft, mode | S_IWUSR);
  std::uint64_t size = 0;
  co_await publish(context, place, draft,
                   fill_file(context, source.get(), expected_size, target, mode, size));
  ++context.files;
  context.bytes += size;
}

io::Task<> nothing() { co_return; }

io::Task<> upload_link(CopyContext& context, std::string path, Place place) {
  const std::string target = fs::read_symlink(path);
  const std::string name = place.may_exist ? CopyContext::temporary_name() : place.name;
  co_await context.session().make_symlink(place.directory, name, target);
  if (place.may_exist) co_await publish(context, place, name, nothing());
  ++context.links;
}

io::Task<> upload_special_file() {
  refuse_special_file();
  co_return;
}

io::Task<> upload_entry(CopyContext& context, const std::string& path, fs::file_type type,
                        Place place);

io::Task<> upload_directory(CopyContext& context, std::string path, Place place) {
  const std::vector<fs::directory_entry> entries(fs::directory_iterator(path), {});
  const std::uint32_t mode =
      context.new_mode(static_cast<std::uint32_t>(fs::status(path).permissions()));

  File directory = place.directory;
  if (!place.name.empty()) directory = co_await find_existing(context, place);
  const bool made = !directory;
  if (made) {
    directory =
        co_await context.session().make_directory(place.directory, place.name, mode | S_IRWXU);
  }
  if (directory.type() != nfs3::FileType::directory) throw_if(errno_error(ENOTDIR));
  ++context.directories;

  for (const fs::directory_entry& entry : entries) {
    std::error_code vanished;  // which opening it will report
    const fs::file_type type = entry.symlink_status(vanished).type();
    Place inner{directory, entry.path().filename(), !made};
    co_await upload_entry(context, entry.path().native(), vanished ? fs::file_type::regular : type,
                          std::move(inner));
  }
  if (made && (mode & S_IRWXU) != S_IRWXU) {
    context.attempt_last(path, context.session().set_attributes(directory, {.mode = mode}));
  }
}

io::Task<> upload_entry(CopyContext& context, const std::string& path, fs::file_type type,
                        Place place) {
  switch (type) {
    case fs::file_type::directory:
      return context.attempt(path, upload_directory(context, path, std::move(place)));
    case fs::file_type::regular:
      return context.attempt_concurrently(path, upload_file(context, path, std::move(place)));
    case fs::file_type::symlink:
      return context.attempt_concurrently(path, upload_link(context, path, std::move(place)));
    default: return context.attempt(path, upload_special_file());
  }
}

}  // namespace

// What the user names is followed if it is a link, and read if it is a pipe or a device.
io::Task<> upload(CopyContext& context, std::string source, File directory, std::string name) {
  const auto type = fs::is_directory(source) ? fs::file_type::directory : fs::file_type::regular;
  return upload_entry(context, source, type, {std::move(directory), std::move(name)});
}

}  // namespace keyhole::tools
