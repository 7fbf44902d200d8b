#include "keyhole/client/client.hpp"

#include <thread>

#include "keyhole/rpcrdma/io/asio_loop.hpp"

namespace keyhole {

class Client::OwnThread {
 public:
  // Stops once the handlers that are due have run, without waiting for a look-up nobody wants.
  ~OwnThread() {
    loop_.loop().post([this] { loop_.stop(); });
    thread_.join();
  }

  boost::asio::io_context& context() noexcept { return loop_.context(); }

 private:
  io::OwnedLoop loop_;
  std::thread thread_{[this] { loop_.run(); }};
};

Client::Client(Url url)
    : thread_(std::make_unique<OwnThread>()),
      context_(thread_->context()),
      session_(std::make_shared<client::Session>(io::event_loop(context_), std::move(url))) {}

Client::Client(boost::asio::io_context& context, Url url)
    : context_(context),
      session_(std::make_shared<client::Session>(io::event_loop(context_), std::move(url))) {}

Client::~Client() {
  if (session_->is_inherited()) {
    // Leaked on purpose: all that they hold is the parent's.
    [[maybe_unused]] const auto* const abandoned =
        new (std::nothrow) std::pair(std::move(thread_), std::move(session_));
    return;
  }
  session_->loop().exclusively([this] { session_->close(); });
}

ClientStatistics Client::statistics() const {
  session_->require_own_process();
  ClientStatistics statistics;
  session_->loop().exclusively([&] { statistics = session_->statistics(); });
  return statistics;
}

void Client::check_may_block() const {
  if (!context_.get_executor().running_in_this_thread()) return;
  throw_if(
      explain(errno_error(EDEADLK),
              "a blocking call would wait for the thread that makes it; pass a completion token"));
}

}  // namespace keyhole
