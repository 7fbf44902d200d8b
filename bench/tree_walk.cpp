// tree-walk URL: times the listing of a tree with READDIRPLUS, and then uses the first file's
// handle.

#include <fmt/format.h>

#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"

namespace keyhole::bench {
namespace {

io::Task<> walk(client::Session& session) {
  co_await session.mount();
  const File top = co_await session.open("", FollowLink::yes);
  std::vector<File> folders{top};
  File first;
  std::size_t entries = 0;
  const TimePoint start = std::chrono::steady_clock::now();
  while (!folders.empty()) {
    const File folder = std::move(folders.back());
    folders.pop_back();
    const std::vector<DirectoryEntry> listing = co_await session.list(folder);
    for (const DirectoryEntry& entry : listing) {
      ++entries;
      if (entry.file.type() == nfs3::FileType::directory) {
        folders.push_back(entry.file);
      } else if (!first) {
        first = entry.file;
      }
    }
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  co_await session.stat(first);
  fmt::print("{}: {} entries in {:.3f} s; the first handle still works\n", session.url().path,
             entries, time.count());
}

}  // namespace
}  // namespace keyhole::bench

int main(int argc, char** argv) {
  using namespace keyhole;
  try {
    io::OwnedLoop loop;
    client::Session session(loop.loop(), Url::parse(argc == 2 ? argv[1] : ""));
    io::run_task(loop, bench::walk(session));
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "tree-walk: {}\n", failure.what());
    return 1;
  }
}
