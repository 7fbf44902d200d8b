// receive descriptor|mapping URL: receives a file into shared memory in one of the two ways, and
// reports how soon its first byte came. The file must not start with a zero.

#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <thread>

#include <fmt/format.h>

#include "keyhole/client/session.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::bench {
namespace {

using std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

void receive(std::string_view way, const Url& url) {
  io::OwnedLoop loop;
  client::Session session(loop.loop(), url);
  io::run_task(loop, session.mount());
  const File file = io::run_task(loop, session.open("", FollowLink::yes));
  const std::size_t size = file.attributes().size;
  const io::FileDescriptor memory(::memfd_create("received", MFD_CLOEXEC));
  if (::ftruncate(memory.get(), static_cast<off_t>(size)) != 0)
    throw_errno("cannot make shared memory");
  void* const mapping = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (mapping == MAP_FAILED) throw_errno("cannot map shared memory");

  const Counters before = session.statistics().counters;
  const TimePoint start = steady_clock::now();
  Milliseconds first_byte{};
  std::jthread watcher([&](const std::stop_token& stop) {
    while (*static_cast<volatile char*>(mapping) == 0 && !stop.stop_requested()) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    first_byte = steady_clock::now() - start;
  });
  if (way == "mapping") {
    io::run_task(loop, session.read(file, 0, Extent(static_cast<std::byte*>(mapping), size)));
  } else {
    io::run_task(loop, session.receive(file, memory.get(), {}));
  }
  const Milliseconds time = steady_clock::now() - start;
  watcher = {};

  const Counters after = session.statistics().counters;
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  fmt::print(
      "to a {}: first byte after {:.1f} ms, {:.0f} MB/s, {} MiB resident, {} bytes copied\n", way,
      first_byte.count(), static_cast<double>(size) / time.count() / 1e3, usage.ru_maxrss / 1024,
      after.bytes_copied + after.bytes_buffered - before.bytes_copied - before.bytes_buffered);
}

}  // namespace
}  // namespace keyhole::bench

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::runtime_error("it takes descriptor or mapping, and a URL");
    keyhole::bench::receive(argv[1], keyhole::Url::parse(argv[2]));
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "receive: {}\n", failure.what());
    return 1;
  }
}
