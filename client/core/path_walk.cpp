// Finding a file by its path.

#include <fmt/format.h>

#include "keyhole/client/core/links.hpp"
#include "keyhole/client/core/names.hpp"
#include "keyhole/client/core/session_state.hpp"
#include "keyhole/client/core/types.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::client {
namespace {

// The parts of a path that have yet to be looked up, and the folders that led here.
class Walk {
 public:
  Walk(File root, std::string_view export_path)
      : export_path_(export_path), trail_{std::move(root)} {}

  bool done() const { return ahead_.empty(); }
  const File& here() const { return trail_.back(); }

  void prepend(std::string_view path) {
    std::vector<std::string_view> parts = io::split(path, '/');
    if (path.starts_with('/')) {
      if (!is_within(fmt::format("/{}", fmt::join(parts, "/")), export_path_)) leaves_export();
      parts.erase(parts.begin(), parts.begin() + std::ssize(io::split(export_path_, '/')));
      trail_.resize(1);
    }
    ahead_.insert(ahead_.end(), parts.rbegin(), parts.rend());
  }

  /// Empty if the next part needed no lookup.
  std::string take_name() {
    std::string name = std::move(ahead_.back());
    ahead_.pop_back();
    if (here().type() != FileType::directory) throw_if(errno_error(ENOTDIR));
    if (name == "..") {
      if (trail_.size() == 1) leaves_export();
      trail_.pop_back();
    }
    return name == "." || name == ".." ? std::string() : name;
  }

  void enter(File file) { trail_.push_back(std::move(file)); }

 private:
  [[noreturn]] void leaves_export() const {
    throw std::system_error(explain(
        errno_error(EXDEV), fmt::format("the path leads out of the export {}", export_path_)));
  }

  std::string_view export_path_;
  std::vector<File> trail_;
  std::vector<std::string> ahead_;  // the next is last
};

}  // namespace

io::Task<File> Session::open(std::string path, FollowLink follow) {
  state_->mounted();
  Walk walk(state_->root, state_->export_path);
  walk.prepend(path.starts_with('/') ? path : state_->url.path + "/" + path);
  for (int links = 0; !walk.done();) {
    const std::string name = walk.take_name();
    if (name.empty()) continue;
    File found = co_await lookup(walk.here(), name);
    if (found.type() != FileType::symbolic_link || (walk.done() && follow == FollowLink::no)) {
      walk.enter(std::move(found));
      continue;
    }
    if (++links > max_links_followed) throw_if(errno_error(ELOOP));
    const std::string target = co_await read_link(found);
    walk.prepend(target);
  }
  co_return walk.here();
}

}  // namespace keyhole::client
