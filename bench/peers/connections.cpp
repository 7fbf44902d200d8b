// Many connections to one server thread, from one client thread.

#include <sys/resource.h>

#include <deque>
#include <random>

#include "keyhole/bench/peers/measurements.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"

namespace keyhole::bench {
namespace {

constexpr std::size_t busy_connections = 256;
constexpr std::size_t idle_connections = 1000;
constexpr std::size_t calls_in_flight = 32;
constexpr std::size_t block = 4 * KiB;

struct Connection {
  Connection(io::OwnedLoop& loop, const Url& url) : session(loop.loop(), url) {
    io::run_task(loop, session.mount());
    file = io::run_task(loop, session.open("", FollowLink::yes));
  }

  io::Task<> read_until(TimePoint end, std::minstd_rand& random) {
    const Buffer buffer = session.buffers().allocate(block);
    do {
      co_await session.read(file, random() % (compared_file_size / 2 / block) * block,
                            buffer.bytes());
      ++reads;
    } while (session.loop().now() < end);
  }

  client::Session session;
  File file;
  std::uint64_t reads = 0;
};

class ConnectionGroup {
 public:
  ConnectionGroup(const Settings& settings, std::size_t size)
      : server_(settings.file.parent_path(), settings.state, {}), url_(Url::parse(server_.url())) {
    url_.path = settings.file;
    url_.options.pool_size = calls_in_flight * block;

    while (connections_.size() < size) connections_.emplace_back(loop_, url_);
  }

  /// Returns their reads a second.
  double keep_busy(std::size_t count, Duration time) {
    for (Connection& connection : connections_) connection.reads = 0;
    const TimePoint start = std::chrono::steady_clock::now();
    io::run_task(loop_, read_on(count, start + time));
    return total_reads() /
           std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  double smallest_share() const {
    const std::uint64_t least =
        std::ranges::min_element(connections_, {}, &Connection::reads)->reads;
    return static_cast<double>(least * connections_.size()) / total_reads();
  }

  double idle_bytes_each() {
    std::vector<std::byte> large(2 * MiB);
    for (Connection& connection : connections_) {
      io::run_task(loop_, connection.session.read(connection.file, 0, Extent(large)));
      io::run_task(loop_, connection.session.write(connection.file, compared_file_size / 2,
                                                   Extent(large), Durability::unstable));
    }
    keep_busy(connections_.size(), std::chrono::seconds(1));
    loop_.run_until([] { return false; }, std::chrono::seconds(3));
    return static_cast<double>(resident_bytes_of(server_.pid()) - resident_at_first_) /
           static_cast<double>(connections_.size());
  }

 private:
  io::Task<> read_on(std::size_t count, TimePoint end) {
    io::TaskGroup lanes(count * calls_in_flight);
    for (std::size_t lane = 0; lane < count * calls_in_flight; ++lane)
      co_await lanes.spawn(connections_[lane / calls_in_flight].read_until(end, random_));
    co_await lanes.join();
  }

  double total_reads() const {
    std::uint64_t total = 0;
    for (const Connection& connection : connections_) total += connection.reads;
    return static_cast<double>(total);
  }

  ServerProcess server_;
  std::size_t resident_at_first_ = resident_bytes_of(server_.pid());
  Url url_;
  io::OwnedLoop loop_;
  std::deque<Connection> connections_;
  std::minstd_rand random_;
};

}  // namespace

ConnectionFigures measure_connections(const Settings& settings) {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);

  ConnectionFigures figures{.idle_bytes =
                                ConnectionGroup(settings, idle_connections).idle_bytes_each()};
  ConnectionGroup group(settings, busy_connections);
  group.keep_busy(busy_connections, settings.time());
  for (unsigned repetition = 0; repetition < settings.repetitions; ++repetition) {
    figures.one.values.push_back(group.keep_busy(1, settings.time()));
    figures.many.values.push_back(group.keep_busy(busy_connections, 4 * settings.time()) /
                                  figures.one.values.back());
    figures.slowest.values.push_back(group.smallest_share());
  }
  return figures;
}

}  // namespace keyhole::bench
