#include "keyhole/server/program/status_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <fstream>
#include <set>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/memory.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::server {
namespace {

constexpr std::string_view name_prefix = "keyhole-server/status/";
constexpr std::size_t longest_answer = 64 * MiB;

struct AbstractName {
  explicit AbstractName(const std::string& name)
      : size(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 +
                                    name.copy(&address.sun_path[1], sizeof address.sun_path - 1))) {
  }
  const sockaddr* get() const noexcept { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size;
};

uid_t user_at_other_end(int socket) {
  ucred peer{.uid = UINT32_MAX};
  socklen_t size = sizeof peer;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.uid;
}

bool may_ask(uid_t asker, uid_t server) noexcept { return asker == 0 || asker == server; }

void limit_waits(int socket) {
  const timeval patience{.tv_sec = 10};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(socket, SOL_SOCKET, option, &patience, sizeof patience);
}

std::set<std::string> socket_names() {
  std::set<std::string> names;
  std::ifstream table("/proc/net/unix");
  for (std::string word; table >> word;) {
    if (word.starts_with(fmt::format("@{}", name_prefix))) names.insert(word.substr(1));
  }
  return names;
}

std::string read_to_end(int socket, std::chrono::steady_clock::time_point deadline) {
  std::string text;
  std::array<char, 16 * KiB> block{};
  while (text.size() < longest_answer) {
    const bool is_late = std::chrono::steady_clock::now() >= deadline;
    const ssize_t size = ::recv(socket, block.data(), block.size(), is_late ? MSG_DONTWAIT : 0);
    if (size <= 0) break;
    text.append(block.data(), static_cast<std::size_t>(size));
  }
  return text;
}

}  // namespace

// The name is random, so that nobody can take it first.
StatusSocket::StatusSocket(std::function<std::string()> status)
    : status_(std::move(status)), listener_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const AbstractName name(fmt::format("{}{:016x}", name_prefix, io::random_value<std::uint64_t>()));
  if (::bind(listener_.get(), name.get(), name.size) != 0 ||
      ::listen(listener_.get(), SOMAXCONN) != 0)
    throw_errno("cannot make the socket for --status");
  thread_ = std::thread([this] { serve(); });
}

StatusSocket::~StatusSocket() {
  ::shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

void StatusSocket::serve() const {
  while (true) {
    const io::FileDescriptor asker(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!asker && errno == EINVAL) return;  // it has been shut down
    if (!asker) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (!asker || !may_ask(user_at_other_end(asker.get()), ::geteuid())) continue;
    limit_waits(asker.get());
    const std::string text = status_();
    ::send(asker.get(), text.data(), text.size(), MSG_NOSIGNAL);
  }
}

StatusAnswers ask_for_status() {
  StatusAnswers answers;
  std::vector<io::FileDescriptor> servers;
  for (const std::string& text : socket_names()) {
    io::FileDescriptor server(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    limit_waits(server.get());
    const AbstractName name(text);
    if (::connect(server.get(), name.get(), name.size) != 0) continue;
    if (may_ask(::geteuid(), user_at_other_end(server.get()))) {
      servers.push_back(std::move(server));
    } else {
      ++answers.refusals;
    }
  }
  // Any user can make such a socket, so none may hold up the answers of the others for long.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  for (const io::FileDescriptor& server : servers)
    answers.texts.push_back(read_to_end(server.get(), deadline));
  return answers;
}

}  // namespace keyhole::server
