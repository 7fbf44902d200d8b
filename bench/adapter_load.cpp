// adapter-load OPTIONS read|write SIZE DEPTH COUNT: makes COUNT I/Os on the RDMA device that has
// the address 127.0.0.1, and prints each end's counters as JSON. The client has the first thread,
// and the server the second. bench/adapter-cost runs it.

#include <fstream>

#include <fmt/format.h>

#include "keyhole/bench/modes/target.hpp"
#include "keyhole/client/client.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::bench {
namespace {

struct Job {
  std::string options;
  bool writes = false;
  std::size_t size = 0;
  std::size_t depth = 0;
  std::size_t count = 0;
};

// Keeps the job's I/Os in flight through the public API, each on a part of the file of its own.
class Lanes {
 public:
  Lanes(io::OwnedLoop& loop, Client& client, const Job& job)
      : loop_(loop),
        client_(client),
        job_(job),
        memory_(client.buffers().allocate(job.depth * job.size)),
        unstarted_(job.count) {}

  void run() {
    client_.mount([this](boost::system::error_code unmounted) {
      throw_if(unmounted);
      client_.open("file", [this](boost::system::error_code unopened, File file) {
        throw_if(unopened);
        file_ = std::move(file);
        for (std::size_t lane = 0; lane < job_.depth; ++lane) start(lane);
      });
    });
    loop_.run();
  }

 private:
  void start(std::size_t lane) {
    if (unstarted_ == 0) return;
    --unstarted_;
    const auto next = [this, lane](boost::system::error_code error, std::size_t size) {
      if (error) throw_if(error);
      if (size != job_.size) throw std::runtime_error("an I/O was short");
      ++completed_ == job_.count ? loop_.stop() : start(lane);
    };
    const std::size_t offset = lane * job_.size;
    const Extent bytes = memory_.bytes().subspan(offset, job_.size);
    if (job_.writes) return client_.write(file_, offset, bytes, Durability::unstable, next);
    client_.read(file_, offset, bytes, next);
  }

  io::OwnedLoop& loop_;
  Client& client_;
  const Job& job_;
  Buffer memory_;
  File file_;
  std::size_t unstarted_;
  std::size_t completed_ = 0;
};

void print_counters(const Counters& counters) {
  std::vector<std::string> fields;
  for (const auto& [name, value] : named_values(counters))
    fields.push_back(fmt::format(R"("{}": {})", name, value));
  fmt::print("{{{}}}\n", fmt::join(fields, ", "));
}

void run_job(const Job& job) {
  io::OwnedLoop loop;
  const OwnServer server({fabric::Kind::verbs, io::Address::loopback()}, loop, Duration::zero());
  Url url = server.url();
  url.options.set_all("poll=0," + job.options);
  std::ofstream(url.path + "/file") << std::string(job.depth * job.size, 'k');

  Client client(loop.context(), url);
  Lanes(loop, client, job).run();
  print_counters(client.statistics().counters);
  print_counters(server.statistics().loops.front().rdma);
}

}  // namespace
}  // namespace keyhole::bench

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv, argv + argc);
    if (words.size() != 6) throw std::runtime_error("it takes OPTIONS read|write SIZE DEPTH COUNT");
    keyhole::bench::run_job({words[1], words[2] == "write", std::stoul(words[3]),
                             std::stoul(words[4]), std::stoul(words[5])});
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "adapter-load: {}\n", failure.what());
    return 1;
  }
}
