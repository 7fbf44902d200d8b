#include <algorithm>

#include <fmt/format.h>

#include "keyhole/client/core/types.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/client/tools/doctor.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"

namespace keyhole::tools {
namespace {

// Each step returns what it found, or nothing if there was nothing to try.
class Examination {
 public:
  using Finding = std::optional<std::string>;

  explicit Examination(const Url& url) : url_(url), session_(loop_.loop(), url) {}

  Finding resolve() {
    if (const auto literal = io::Address::parse(url_.host)) return literal->host();
    std::optional<std::error_code> outcome;
    std::vector<std::string> hosts;
    loop_.loop().resolve(url_.host,
                         [&](std::error_code error, const std::vector<io::Address>& all) {
                           outcome = error;
                           for (const io::Address& address : all) hosts.push_back(address.host());
                         });
    loop_.run_until([&] { return outcome.has_value(); }, Duration::max());
    throw_if(*outcome);
    return fmt::format("{}", fmt::join(hosts, ", "));
  }

  Finding connect() {
    run(session_.ping());
    const rpc::ConnectionInfo connection = *session_.statistics().connection;
    const bool warned = connection.rdma && !connection.rdma->warning.empty();
    return fmt::format("{} answers {} over {}{}", connection.peer.to_string(),
                       session_.protocol_name(), summary(connection),
                       warned ? "; warning: " + connection.rdma->warning : "");
  }

  Finding mount() {
    run(session_.mount());
    return fmt::format("rsize={}, wsize={}", session_.read_size(), session_.write_size());
  }

  Finding look_up() {
    file_ = run(session_.open("", FollowLink::yes));
    path_ = url_.path;
    if (file_.type() != FileType::directory) return path_;
    const std::vector<DirectoryEntry> entries = run(session_.list(file_));
    const auto usable = std::ranges::find_if(entries, [](const DirectoryEntry& entry) {
      return entry.file && entry.file.type() == FileType::regular &&
             entry.file.attributes().size > 0;
    });
    if (usable != entries.end()) {
      file_ = usable->file;
      path_ += "/" + usable->name;
    }
    return fmt::format("{} has {} {}", url_.path, entries.size(),
                       entries.size() == 1 ? "entry" : "entries");
  }

  // Large enough to go in a chunk, so that the server must use one of this client's rkeys.
  Finding read() {
    if (file_.type() != FileType::regular) return std::nullopt;
    const Buffer buffer = session_.buffers().allocate(64 * KiB);
    return fmt::format("{} bytes of {}", run(session_.read(file_, 0, buffer.bytes())), path_);
  }

  std::vector<Step> paths() {
    const auto is_decided = [this] {
      const std::vector<PathStatistics> all = session_.statistics().paths;
      return std::ranges::count(all, PathStatistics::State::connecting, &PathStatistics::state) ==
             0;
    };
    loop_.run_until(is_decided, url_.options.timeout);
    std::vector<Step> steps;
    for (const PathStatistics& path : session_.statistics().paths) {
      using enum PathStatistics::State;
      steps.push_back({"path",
                       path.state == up      ? Step::Result::ok
                       : path.state == spare ? Step::Result::skipped
                                             : Step::Result::failed,
                       summary(path)});
    }
    return steps;
  }

 private:
  template <class T>
  T run(io::Task<T> task) {
    return io::run_task(loop_, std::move(task));
  }

  const Url& url_;
  io::OwnedLoop loop_;
  client::Session session_;
  File file_;
  std::string path_;
};

struct Check {
  const char* name;
  Examination::Finding (Examination::*run)();
  const char* remedy;  // for an error that brings none
};

constexpr std::array recipes{
    Check{"resolve", &Examination::resolve, "check the name, or use an IP address"},
    Check{"connect", &Examination::connect, "check that the server offers NFS on this port"},
    Check{"mount", &Examination::mount, "check the server's exports, and mountport="},
    Check{"lookup", &Examination::look_up, "check the path, and the permissions of its folders"},
    Check{"read", &Examination::read,
          "check the file's permissions and root squashing, or else try registration=physical"},
};

}  // namespace

std::vector<Step> examine_server(const Url& url) {
  Url impatient = url;  // a step that fails is to be reported, not waited out
  impatient.options.soft = true;
  impatient.options.retransmissions = 0;
  Examination examination(impatient);
  std::vector<Step> steps;
  bool failed = false;
  for (const Check& recipe : recipes) {
    Step& step = steps.emplace_back(Step{recipe.name});
    if (failed) continue;
    try {
      const Examination::Finding finding = (examination.*recipe.run)();
      step.result = finding ? Step::Result::ok : Step::Result::skipped;
      step.detail = finding.value_or("there is no file to read; name one in the URL");
    } catch (const std::system_error& failure) {
      failed = true;
      step.result = Step::Result::failed;
      step.detail = failure.code().message();
      if (step.detail.find("; ") == std::string::npos)
        step.detail += "; " + std::string(recipe.remedy);
    }
  }
  if (url.options.paths.any()) std::ranges::move(examination.paths(), std::back_inserter(steps));
  return steps;
}

}  // namespace keyhole::tools
