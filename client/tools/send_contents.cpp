#include "keyhole/client/tools/send_contents.hpp"

#include "keyhole/client/cache/write_behind.hpp"
#include "keyhole/client/core/session_resources.hpp"
#include "keyhole/client/core/types.hpp"
#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/client/tools/local_stream.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

// A file is committed this much at a time, which is the most that a restart makes it send again.
constexpr std::uint64_t commit_interval = 128 * MiB;

// Only the attributes that may_be_torn() compares.
FileAttributes attributes_of(const struct stat& status) {
  const auto time = [](const timespec& value) {
    return FileTime{static_cast<std::uint32_t>(value.tv_sec),
                    static_cast<std::uint32_t>(value.tv_nsec)};
  };
  return {.mode = status.st_mode,
          .links = static_cast<std::uint32_t>(status.st_nlink),
          .uid = status.st_uid,
          .gid = status.st_gid,
          .size = static_cast<std::uint64_t>(status.st_size),
          .modified = time(status.st_mtim),
          .changed = time(status.st_ctim)};
}

// Sends a regular file. It keeps no copy of uncommitted data, since the file can be read again.
class FileSender final : client::UnstableWrites {
 public:
  FileSender(CopyContext& context, const Source& source, const File& target)
      : context_(context),
        session_(context.session()),
        source_(source.descriptor.get()),
        target_(target),
        pipeline_(session_.resources().buffer_queue.pipeline_for(
            static_cast<std::uint64_t>(source.status.st_size), session_.write_size())) {}

  io::Task<std::uint64_t> send() {
    while (!ended_) {
      start_ = next_;
      co_await send_range();
      co_await client::make_stable(*this);
    }
    co_return next_;
  }

 private:
  bool needs_commit() const noexcept override { return needs_sync_; }
  io::Task<> commit() override { return session_.sync(target_); }

  io::Task<> send_again() override {
    check(::lseek(source_, static_cast<off_t>(start_), SEEK_SET) < 0 ? -1 : 0);
    context_.progress.expect(std::exchange(next_, start_) - start_);
    ended_ = false;
    return send_range();
  }

  io::Task<> send_range() {
    io::TaskGroup lanes(pipeline_.lanes);
    for (std::size_t lane = 0; lane < pipeline_.lanes; ++lane)
      co_await lanes.spawn(run_lane(start_ + commit_interval, lanes));
    co_await lanes.join();
  }

  io::Task<> run_lane(std::uint64_t limit, const io::TaskGroup& lanes) {
    const client::BufferQueue::Loan block =
        co_await session_.resources().buffer_queue.borrow(pipeline_.block_size);
    while (!ended_ && next_ < limit && !lanes.failed()) {
      const std::size_t size = read_all(source_, block.bytes());
      throw_if_interrupted();
      const std::uint64_t offset = std::exchange(next_, next_ + size);
      ended_ = size < pipeline_.block_size;
      // A file of one block needs no COMMIT of its own.
      needs_sync_ = offset != 0 || !ended_;
      co_await session_.write_replayable(target_, offset, block.bytes().first(size),
                                         needs_sync_ ? Durability::unstable : Durability::stable);
      context_.progress.advance(size);
    }
  }

  CopyContext& context_;
  client::Session& session_;
  int source_;
  const File& target_;
  client::BufferQueue::Pipeline pipeline_;
  std::uint64_t start_ = 0;  // of the range
  std::uint64_t next_ = 0;
  bool ended_ = false;
  bool needs_sync_ = false;
};

io::Task<std::uint64_t> send_stream(CopyContext& context, const Source& source,
                                    const File& target) {
  client::Session& session = context.session();
  LocalStream pipe(session.loop(), source.descriptor.get(), LocalStream::Direction::in);
  const auto writer = std::make_shared<client::WriteBehind>(session);
  const auto file = std::make_shared<const File>(target);
  std::vector<std::byte> block(session.write_size());
  std::uint64_t offset = 0;
  for (std::size_t size = block.size(); size == block.size() && writer->failures() == 0;
       offset += size) {
    size = co_await pipe.read(block);
    throw_if_interrupted();
    co_await writer->write(file, offset, {Extent(block).first(size)});
    context.progress.advance(size);
  }
  co_await writer->flush();
  throw_if(writer->last_failure());
  co_return offset;
}

}  // namespace

io::Task<std::uint64_t> send_contents(CopyContext& context, const Source& source,
                                      const File& target) {
  if (!S_ISREG(source.status.st_mode)) co_return co_await send_stream(context, source, target);
  context.progress.expect(static_cast<std::uint64_t>(source.status.st_size));
  FileSender sender(context, source, target);
  const std::uint64_t size = co_await sender.send();
  struct stat now{};
  check(::fstat(source.descriptor.get(), &now));
  if (may_be_torn(attributes_of(source.status), attributes_of(now)))
    throw LocalError(changed_source_error());
  co_return size;
}

}  // namespace keyhole::tools
