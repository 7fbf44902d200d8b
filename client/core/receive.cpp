// Receiving a file to a descriptor, through a few of the pool's buffers.

#include <unistd.h>

#include "keyhole/client/core/local_error.hpp"
#include "keyhole/client/core/session_resources.hpp"
#include "keyhole/client/core/session_state.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"

namespace keyhole::client {
namespace {

void write_at(int descriptor, Extent data, std::uint64_t offset) {
  for (std::size_t done = 0; done < data.size();) {
    const ssize_t more =
        ::pwrite(descriptor, &data[done], data.size() - done, static_cast<off_t>(offset + done));
    if (more < 0 && errno != EINTR) throw LocalError(errno_error(errno));
    done += static_cast<std::size_t>(std::max<ssize_t>(more, 0));
  }
}

struct Download {
  io::Task<> run_lane() {
    const BufferQueue::Loan block =
        co_await session.resources().buffer_queue.borrow(pipeline.block_size);
    while (next < end && !lanes.failed()) {
      const std::uint64_t offset = std::exchange(next, next + pipeline.block_size);
      const std::size_t size = co_await session.read(source, offset, block.bytes());
      if (size < pipeline.block_size) end = std::min(end, offset + size);
      write_at(target, block.bytes().first(size), offset);
      if (size > 0) written_to = std::max(written_to, offset + size);
      if (on_progress) on_progress(size);
    }
  }

  Session& session;
  const File& source;
  int target;
  const Progress& on_progress;
  BufferQueue::Pipeline pipeline;
  io::TaskGroup lanes{pipeline.lanes};
  std::uint64_t next = 0;
  std::uint64_t end = UINT64_MAX;  // until a read reaches the end of the file
  std::uint64_t written_to = 0;
};

}  // namespace

io::Task<std::uint64_t> Session::receive(File file, int descriptor, Progress on_progress) {
  state_->mounted();
  Download download{*this, file, descriptor, on_progress,
                    resources().buffer_queue.pipeline_for(file.attributes().size, read_size())};
  for (std::size_t lane = 0; lane < download.pipeline.lanes; ++lane)
    co_await download.lanes.spawn(download.run_lane());
  co_await download.lanes.join();
  // If the file grew meanwhile, a later lane may have written past where an earlier one saw it end.
  if (download.written_to > download.end &&
      ::ftruncate(descriptor, static_cast<off_t>(download.end)) != 0) {
    throw LocalError(errno_error(errno));
  }
  co_return download.end;
}

}  // namespace keyhole::client
