// mount: connects, mounts through FUSE, and serves until it is unmounted or told to stop.

#include "keyhole/client/fuse/mount.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include <nlohmann/json.hpp>

#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/client/tools/remote.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/file_descriptor.hpp"

namespace keyhole::tools {
namespace {

// The fork comes before anything else, because an RDMA device cannot be used after one. The parent
// stays until the child has mounted, or has failed and said why.
class Daemon {
 public:
  Daemon() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot go into the background");
    const io::FileDescriptor waiting(ends[0]);
    ready_ = io::FileDescriptor(ends[1]);
    const pid_t child = ::fork();
    if (child < 0) throw_errno("cannot go into the background");
    if (child == 0) return;
    ready_ = {};
    char byte = 0;
    int status = 0;
    if (::read(waiting.get(), &byte, 1) == 1) ::_exit(exit_done);
    ::_exit(::waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                       : exit_failed);
  }

  void detach() {
    ::setsid();
    const io::FileDescriptor null(::open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
      ::dup2(null.get(), standard);
    send_errors_to_syslog();
    if (::chdir("/") != 0 || ::write(ready_.get(), "", 1) != 1)
      throw_errno("cannot go into the background");
    ready_ = {};
  }

 private:
  io::FileDescriptor ready_;
};

std::string mount_point(const std::string& directory) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(directory, error);
  if (!error && !std::filesystem::is_directory(path)) error = errno_error(ENOTDIR);
  if (error) throw_if(in_context("cannot mount on " + directory, error));
  return path;
}

}  // namespace

int mount(const Flags& flags, const std::string& url, const std::string& directory,
          bool foreground) {
  const std::string path = mount_point(directory);
  std::optional<Daemon> daemon;
  if (!foreground) daemon.emplace();

  Remote remote(flags, url);
  const File root = remote.open(FollowLink::yes);
  if (root.type() != nfs3::FileType::directory)
    throw_if(in_context(remote.name(), errno_error(ENOTDIR)));
  client::Session& session = remote.session();

  catch_interruptions();
  bool unmounted = false;
  fuse::Mount mounted(session, root,
                      {.source = remote.name(),
                       .directory = path,
                       .statistics = [&] { return dump(to_json(session.statistics())); },
                       .on_unmounted = [&] { unmounted = true; }});
  if (daemon) daemon->detach();
  const auto signals = session.loop().watch(interruption_descriptor(), [] {});
  signals->await_readable();
  remote.run_until([&] { return unmounted || interrupted(); });

  const std::size_t losses = remote.run(mounted.finish());
  if (losses > 0)
    print_error(std::to_string(losses) + " files that were still open could not be written back");
  return losses == 0 ? exit_done : exit_failed;
}

}  // namespace keyhole::tools
