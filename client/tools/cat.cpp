#include "keyhole/client/core/types.hpp"
#include "keyhole/client/tools/copy_context.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/client/tools/local_stream.hpp"
#include "keyhole/client/tools/remote.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {

io::Task<std::uint64_t> stream(client::Session& session, File source, int descriptor) {
  LocalStream target(session.loop(), descriptor, LocalStream::Direction::out);
  // Each read is several READs in flight, unless the file is smaller than that.
  const std::size_t most = std::min(4 * MiB, session.buffers().memory().size());
  const Buffer block = session.buffers().allocate(
      std::min<std::uint64_t>(std::max(source.attributes().size, 64 * KiB), most));
  for (std::uint64_t offset = 0;; offset += block.size()) {
    const std::size_t size = co_await session.read(source, offset, block.bytes());
    co_await target.write(block.bytes().first(size));
    if (size < block.size()) co_return offset + size;
  }
}

int cat(const Flags& flags, const std::string& url) {
  Remote remote(flags, url);
  const File file = remote.open(FollowLink::yes);
  try {
    if (file.type() == FileType::directory) throw_if(errno_error(EISDIR));
    remote.run(stream(remote.session(), file, STDOUT_FILENO));
    // A file that has only grown, as a log does, is accepted: the output is an earlier state of it.
    const FileAttributes now = remote.run(remote.session().stat(file));
    if (now.size <= file.attributes().size && may_be_torn(file.attributes(), now))
      throw_if(changed_source_error());
  } catch (const LocalError& failure) {
    throw_if(in_context("standard output", failure.code()));
  } catch (const std::system_error& failure) {
    throw_if(in_context(remote.name(), with_export_remedy(remote.url(), failure.code())));
  }
  return exit_done;
}

}  // namespace keyhole::tools
