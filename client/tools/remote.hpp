#pragma once

#include "keyhole/client/session.hpp"
#include "keyhole/client/tools/commands.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"

namespace keyhole::tools {

/// "host:/path", so that a message cannot be taken to be about a local file.
std::string name_on_server(const Url& url, const std::string& path);

/// A command's connection to the server that its URL names.
class Remote : NonMovable {
 public:
  /// Connects, and prints any warning about the strategy.
  Remote(const Flags& flags, const std::string& url);
  /// Prints the statistics, if they were asked for.
  ~Remote();

  client::Session& session() noexcept { return session_; }
  const Url& url() const noexcept { return session_.url(); }
  std::string name(const std::string& path) const { return name_on_server(url(), path); }
  std::string name() const { return name(url().path); }

  template <class T>
  T run(io::Task<T> task) {
    return io::run_task(loop_, std::move(task));
  }

  void run_until(const std::function<bool()>& done) { loop_.run_until(done, Duration::max()); }

  /// Mounts unless it has, and finds what the URL names.
  File open(FollowLink follow);
  /// Once mounted. Empty if there is none.
  File open_if_there(const std::string& path, FollowLink follow);
  /// Once mounted, and before something is removed or replaced. A ".." is taken out of a URL by its
  /// text, and this refuses one that would have led elsewhere, or nowhere.
  void require_plain_path(const Url& named);

 private:
  const Flags& flags_;
  io::OwnedLoop loop_;
  client::Session session_;
};

/// Parses the URL of something that is to be removed or replaced. A question mark may have been
/// meant as a pattern, or as part of the name, so one that sets nothing is refused.
Url parse_target(const std::string& text);

/// How far down a server's tree a walk is. It holds a listing at each level.
struct Descent {
  /// Into a folder of that many entries. Throws std::system_error if the tree seems to have no
  /// bottom.
  Descent below(std::size_t entries) const;

  std::size_t depth = 0;
  std::size_t names = 0;
};

/// Adds the likely reason to a server's denial of root. Any other error stays as it is.
std::error_code with_export_remedy(const Url& url, std::error_code error);

}  // namespace keyhole::tools
