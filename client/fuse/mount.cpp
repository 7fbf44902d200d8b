#include "keyhole/client/fuse/mount.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "keyhole/client/commons.hpp"
#include "keyhole/client/fuse/operations.hpp"
#include "keyhole/rpcrdma/io/poller.hpp"

namespace keyhole::fuse {
namespace {

constexpr int requests_per_pass = 16;

std::string mount_options(const std::string& source, const ClientOptions& options) {
  std::string text = "subtype=keyhole,fsname=";
  for (const char letter : source)
    text.append(letter == ',' || letter == '\\' ? "\\" : "").push_back(letter);
  if (options.read_only) text += ",ro";
  for (const std::string& flag : options.mount_flags) text += "," + flag;
  // Cached names would otherwise lead any user through any folder.
  if (std::ranges::count(options.mount_flags, "allow_other") != 0) text += ",default_permissions";
  return text;
}

using SessionHandle = std::unique_ptr<fuse_session, void (*)(fuse_session*)>;

SessionHandle mount(FileSystem& system, const Mount::Settings& settings) {
  std::array<std::string, 3> words{"keyhole", "-o", mount_options(settings.source, system.options)};
  std::array pointers{words[0].data(), words[1].data(), words[2].data()};
  fuse_args arguments{pointers.size(), pointers.data(), 0};
  const fuse_lowlevel_ops operations = dispatch_table();
  SessionHandle session(fuse_session_new(&arguments, &operations, sizeof operations, &system),
                        [](fuse_session* ended) {
                          fuse_session_unmount(ended);
                          fuse_session_destroy(ended);
                        });
  fuse_opt_free_args(&arguments);
  if (!session || fuse_session_mount(session.get(), settings.directory.c_str()) != 0) {
    throw_error(
        Errc::unsupported,
        "cannot mount on " + settings.directory +
            "; check that fuse3 is installed, and that /dev/fuse and the folder are writable");
  }
  return session;
}

}  // namespace

// Reads the kernel's requests, on the loop that also polls the server's replies.
class Mount::Kernel final : io::Poller {
 public:
  Kernel(FileSystem& system, const Settings& settings)
      : Poller(system.session.loop(), system.options.rdma.poll),
        session_(mount(system, settings)),
        watch_(system.session.loop().watch(fuse_session_fd(session_.get()), [this] { wake(); })),
        on_unmounted_(settings.on_unmounted) {
    ::fcntl(fuse_session_fd(session_.get()), F_SETFL, O_NONBLOCK);
    system.kernel = session_.get();
    wake();
  }
  ~Kernel() { std::free(buffer_.mem); }

  void stop() { fuse_session_exit(session_.get()); }

 private:
  bool stopped() const { return fuse_session_exited(session_.get()) != 0; }

  void poll() override {
    for (int count = 0; count < requests_per_pass && !stopped(); ++count) {
      const int size = fuse_session_receive_buf(session_.get(), &buffer_);
      if (size == -EAGAIN || size == -EINTR) return;
      if (size <= 0) {
        stop();
        return on_unmounted_();
      }
      fuse_session_process_buf(session_.get(), &buffer_);
      wake();
    }
  }

  void flush() override {}

  void arm() override {
    if (!stopped()) watch_->await_readable();
  }

  SessionHandle session_;
  std::unique_ptr<io::Watch> watch_;
  std::function<void()> on_unmounted_;
  fuse_buf buffer_{};
};

struct Mount::Parts {
  Parts(client::Session& session, const File& root, const Settings& settings)
      : system(session, root, settings.statistics), kernel(system, settings) {}

  FileSystem system;
  Kernel kernel;
};

Mount::Mount(client::Session& session, const File& root, Settings settings)
    : parts_(std::make_unique<Parts>(session, root, settings)) {}

// Closing ends every task, while there is still a kernel session for them to reply to.
Mount::~Mount() { parts_->system.session.close(); }

// The kernel writes a mapping's dirty pages as it drops them, and waits for the loop to take them.
io::Task<> Mount::collect_dirty_pages() {
  FileSystem& system = parts_->system;
  std::vector<fuse_ino_t> writable;
  for (const auto& [handle, open] : system.files) {
    if ((open->flags & O_ACCMODE) == O_RDWR) writable.push_back(open->inode->number);
  }
  bool done = false;
  const std::jthread helper([&] {
    for (const fuse_ino_t number : writable)
      fuse_lowlevel_notify_inval_inode(system.kernel, number, 0, 0);
    system.session.loop().post([&] {
      done = true;
      system.session.commons().waiters.notify();
    });
  });
  co_await system.session.commons().waiters.until([&] { return done; });
}

io::Task<std::size_t> Mount::finish() {
  FileSystem& system = parts_->system;
  co_await collect_dirty_pages();
  parts_->kernel.stop();
  std::size_t losses = 0;
  const std::vector<std::shared_ptr<Inode>> inodes = system.inodes.all();
  for (const std::shared_ptr<Inode>& inode : inodes) {
    const std::uint64_t failures = inode->writer ? inode->writer->failures() : 0;
    co_await write_back(*inode);
    if (inode->writer && inode->writer->failures() != failures) ++losses;
    inode->opens = 0;
    co_await remove_refuge(system, inode);
  }
  co_await system.session.commons().waiters.until([&] { return system.closing == 0; });
  co_return losses;
}

}  // namespace keyhole::fuse
