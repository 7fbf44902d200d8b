#include "keyhole/rpcrdma/rpc/connections/connection_limiter.hpp"

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/text/remedy.hpp"

namespace keyhole::rpc {
namespace {

constexpr Duration review_interval = std::chrono::seconds(1);

}  // namespace

ConnectionLimiter::ConnectionLimiter(Clock& clock, const ServerOptions& options,
                                     const io::Address& client, LimitedConnection& limited)
    : clock_(clock),
      stall_(options.patience.stall),
      limited_(limited),
      connection_(options.connections, client),
      memory_(options.memory, client),
      handshake_(
          clock,
          [this] {
            limited_.evict(explain(errno_error(ETIMEDOUT), "the client did not finish connecting"));
          }),
      review_(clock, [this] { review(); }) {
  if (!connection_.resize(1)) {
    throw_error(Errc::busy,
                with_remedy("refused, because this address has its share of the connections",
                            options.connections->remedy()));
  }
  handshake_.expire_after(options.patience.handshake);
}

void ConnectionLimiter::start_reviews() {
  last_progress_ = clock_.now();
  review_.expire_after(std::min(review_interval, stall_));
}

void ConnectionLimiter::review() {
  const LimitedConnection::State state = limited_.state();
  if (!std::exchange(active_, false) && state == LimitedConnection::State::idle)
    return limited_.shrink();
  if (std::exchange(progressed_, false) || state != LimitedConnection::State::waiting_for_client)
    last_progress_ = clock_.now();
  if (clock_.now() - last_progress_ >= stall_) {
    return limited_.evict(explain(errno_error(ETIMEDOUT),
                                  "the client stopped sending its data or taking its replies"));
  }
  review_.expire_after(std::min(review_interval, stall_));
}

}  // namespace keyhole::rpc
