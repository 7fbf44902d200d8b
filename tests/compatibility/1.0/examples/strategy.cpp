// strategy URL: adds a registration strategy, and reads a file with it to standard output.
//
// `scrubbed` registers each I/O by itself, as `physical` does. It also clears memory before the
// server may write to it, so that a server which claims to have filled it cannot pass the old
// contents off as the file's.

#include <algorithm>
#include <iostream>
#include <keyhole/client/client.hpp>
#include <keyhole/registration/region.hpp>
#include <keyhole/registration/strategy_registry.hpp>
#include <list>

using namespace keyhole;

class Scrubbed final : public Strategy {
 public:
  explicit Scrubbed(ProtectionDomain& domain) : domain_(domain) {}

  Mapping* map(const MapRequest& request, std::error_code& error) override {
    // The transport then copies the runs into one, and asks again.
    if (request.runs.size() > 1) {
      error = make_error(Errc::too_many_segments);
      return nullptr;
    }
    const Extent run = request.runs.front();
    if (request.direction == Direction::peer_writes) std::ranges::fill(run, std::byte{0});
    Region region(domain_, request.runs, remote_access(request.direction), error);
    return error ? nullptr : &open_.emplace_back(*this, std::move(region), run);
  }

 private:
  class OneRegion final : public Mapping {
   public:
    OneRegion(Scrubbed& owner, Region region, Extent run)
        : owner_(owner), region_(std::move(region)) {
      segments_.push_back(region_.remote(run));
    }

    // Deregistering blocks until the key is dead, so there is nothing more to wait for.
    Fence unmap(const Outcome& /*outcome*/, Completer& /*fenced*/) override {
      owner_.open_.remove_if([self = this](const OneRegion& one) { return &one == self; });
      return Fence::passed;
    }

   private:
    Scrubbed& owner_;
    Region region_;
  };

  ProtectionDomain& domain_;
  std::list<OneRegion> open_;  // destroying the strategy must kill every key that it made
};

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: strategy URL");

  // The exposure decides its safety level, so it must be the truth. The default is the strictest.
  register_strategy({
      .name = "scrubbed",
      .profile =
          [](const Capabilities& /*device*/, const StrategyTuning& /*tuning*/) {
            return StrategyProfile{.mechanism = "a cleared region for each I/O", .exposure = {}};
          },
      .create =
          [](const StrategyContext& context) { return std::make_unique<Scrubbed>(context.domain); },
  });

  Url url = Url::parse(argv[1]);
  url.options.set_all("registration=scrubbed,safety=strict");
  Client client(url);
  client.mount();
  const File file = client.open(url.path);
  std::string contents(file.attributes().size, '\0');
  contents.resize(client.read(file, 0, std::as_writable_bytes(std::span(contents))));
  std::cout << contents;

  const ClientStatistics statistics = client.statistics();
  if (statistics.connection && statistics.connection->rdma) {
    std::cerr << statistics.connection->rdma->strategy << " opened "
              << statistics.counters.write_chunks << " chunks\n";
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
