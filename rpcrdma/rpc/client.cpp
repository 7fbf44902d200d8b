#include "keyhole/rpcrdma/rpc/client.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"

namespace keyhole::rpc {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_pause = 20ms;
constexpr Duration longest_pause = 2s;
constexpr Duration pause_worth_reporting = 1s;
constexpr int most_stale_rejections = 3;

// InfiniBand refuses a queue pair's number for a while after a connection that had it.
bool is_stale(std::error_code reason) {
  return reason == std::error_condition(ESTALE, std::generic_category());
}

// Whether another connection might do better. A peer that breaks the rules would break them again.
bool may_pass(std::error_code reason) {
  using std::errc;
  constexpr std::array passing{errc::timed_out,        errc::connection_refused,
                               errc::connection_reset, errc::connection_aborted,
                               errc::host_unreachable, errc::network_unreachable,
                               errc::network_down,     errc::address_not_available};
  return reason == Errc::connection_lost || reason == Errc::handshake_failed ||
         reason == Errc::no_device || is_stale(reason) ||
         std::ranges::any_of(passing, [&](errc kind) { return reason == kind; });
}

}  // namespace

Client::Client(io::EventLoop& loop, Counters& counters, Connector connector, ClientOptions options)
    : connector_(std::move(connector)),
      timeout_(options.timeout),
      calls_(loop, counters, std::move(options.credential), options.timeout, *this),
      start_(loop, [this] { connect(); }),
      connect_deadline_(loop, [this] {
        connection_->drop(explain(errno_error(ETIMEDOUT),
                                  "timed out while connecting; check the address, the port and "
                                  "any firewall, or raise timeo"));
      }) {}

Client::~Client() { close(); }

void Client::submit(Call& call) {
  calls_.add(call, recovery_ ? recovery_->patience : std::nullopt);
  on_calls_waiting();
}

void Client::hang_up() {
  if (connection_) connection_->drop(errno_error(ECANCELED));
}

void Client::close() {
  do {
    on_closed(errno_error(ECANCELED));
  } while (!calls_.empty());
}

void Client::on_calls_waiting() {
  if (connection_) {
    connection_->on_calls_waiting();
  } else if (!start_.running()) {
    start_.expire_after(Duration::zero());
  }
}

void Client::connect() {
  if (!calls_.has_waiting()) return;
  taken_before_ = calls_.taken();
  answered_before_ = calls_.answered();
  try {
    connection_ = connector_(*this);
  } catch (const std::system_error& failure) {
    return on_closed(failure.code());
  }
  connect_deadline_.expire_after(timeout_);
}

void Client::on_connected() {
  connect_deadline_.cancel();
  connected_ = true;
  stale_rejections_ = 0;
  on_changed();
  ++calls_.counters().connections;
}

void Client::on_closed(std::error_code reason) {
  start_.cancel();
  connect_deadline_.cancel();
  if (std::exchange(connected_, false)) on_changed();
  connection_.reset();  // the fence

  if (recovery_ ? may_pass(reason)
                : is_stale(reason) && ++stale_rejections_ <= most_stale_rejections) {
    return recover(reason);
  }
  stale_rejections_ = 0;
  // Calls that it never saw get a connection of their own, unless that would end the same way.
  const bool worked = calls_.taken() != taken_before_ || !reason;
  if (!worked || reason == std::errc::timed_out || reason == std::errc::operation_canceled) {
    return calls_.fail_all(reason);
  }
  calls_.fail_in_flight(reason);
  if (calls_.has_waiting()) start_.expire_after(Duration::zero());
}

// The pause grows until a connection has carried an answer, so that one which fails at once does
// not spin.
void Client::recover(std::error_code reason) {
  const bool worked = calls_.answered() != answered_before_;
  pause_ = worked ? Duration::zero() : std::clamp(2 * pause_, first_pause, longest_pause);
  trouble_reported_ = trouble_reported_ && !worked;
  start_.expire_after(pause_);
  calls_.take_back_in_flight(reason);
  const bool serious = pause_ >= pause_worth_reporting || reason == std::errc::timed_out;
  if (serious && recovery_ && recovery_->on_trouble && calls_.has_waiting() &&
      !std::exchange(trouble_reported_, true)) {
    recovery_->on_trouble(reason);
  }
}

}  // namespace keyhole::rpc
