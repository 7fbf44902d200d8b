// stable-files URL|FOLDER COUNT [--one-step]: makes small files stable, 64 at a time, and prints
// how many that were in a second. In a local folder it makes the calls that NFS requires of a
// server: a new file and its name are synced before the data is written. --one-step syncs only
// afterwards.

#include <fcntl.h>
#include <unistd.h>

#include <future>

#include <fmt/format.h>

#include "keyhole/client/session.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::bench {
namespace {

using std::chrono::steady_clock;

constexpr unsigned at_a_time = 64;
constexpr std::array<std::byte, 4 * KiB> contents{};

io::Task<> make_remotely(client::Session& session, File folder, unsigned number) {
  const File file =
      co_await session.create(folder, std::to_string(number), 0644, client::Prior::absent());
  co_await session.write(file, 0, as_source(contents), Durability::stable);
}

io::Task<Duration> time_remotely(client::Session& session, unsigned count) {
  co_await session.mount();
  const File folder = co_await session.open("", FollowLink::yes);
  const TimePoint start = steady_clock::now();
  io::TaskGroup files(at_a_time);
  for (unsigned number = 0; number < count; ++number)
    co_await files.spawn(make_remotely(session, folder, number));
  co_await files.join();
  co_return steady_clock::now() - start;
}

void make_locally(int folder, unsigned number, bool in_one_step) {
  const io::FileDescriptor file(::openat(folder, std::to_string(number).c_str(),
                                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  const auto sync_both = [&] { return ::fsync(file.get()) == 0 && ::fsync(folder) == 0; };
  const auto write = [&] {
    return ::write(file.get(), contents.data(), contents.size()) == std::ssize(contents);
  };
  if (!file || !(in_one_step ? write() && sync_both()
                             : sync_both() && write() && ::fsync(file.get()) == 0)) {
    throw_errno("cannot make a file");
  }
}

Duration time_locally(const std::string& path, unsigned count, bool in_one_step) {
  const io::FileDescriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) throw_errno("cannot open " + path);
  std::atomic<unsigned> next = 0;
  const TimePoint start = steady_clock::now();
  std::array<std::future<void>, at_a_time> threads;
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (unsigned number = next++; number < count; number = next++)
        make_locally(folder.get(), number, in_one_step);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
  return steady_clock::now() - start;
}

double measure(const std::vector<std::string>& arguments) {
  const std::string& place = arguments.at(1);
  const auto count = static_cast<unsigned>(std::stoul(arguments.at(2)));
  Duration time{};
  if (place.starts_with("nfs://")) {
    io::OwnedLoop loop;
    client::Session session(loop.loop(), Url::parse(place));
    time = io::run_task(loop, time_remotely(session, count));
  } else {
    time = time_locally(place, count, arguments.back() == "--one-step");
  }
  return count / std::chrono::duration<double>(time).count();
}

}  // namespace
}  // namespace keyhole::bench

int main(int argc, char** argv) {
  try {
    fmt::print("{:.0f}\n", keyhole::bench::measure({argv, argv + argc}));
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "stable-files: {}\n", failure.what());
    return 1;
  }
}
