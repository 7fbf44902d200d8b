#include "keyhole/rpcrdma/rpc/client.hpp"

#include "keyhole/registration/error.hpp"

namespace keyhole::rpc {

Client::Client(io::EventLoop& loop, Counters& counters, Connector connector, ClientOptions options)
    : connector_(std::move(connector)),
      timeout_(options.timeout),
      calls_(loop, counters, std::move(options.credential), options.timeout,
             [this](std::error_code reason) { connection_->drop(reason); }),
      start_(loop, [this] { connect(); }),
      connect_deadline_(loop, [this] {
        connection_->drop(explain(errno_error(ETIMEDOUT),
                                  "timed out while connecting; check the address, the port and "
                                  "any firewall, or raise timeo"));
      }) {}

Client::~Client() { close(); }

void Client::submit(Call& call) {
  calls_.add(call);
  if (connection_) {
    connection_->on_calls_waiting();
  } else if (!start_.running()) {
    start_.expire_after(Duration::zero());
  }
}

void Client::hang_up() {
  if (connection_) connection_->drop(errno_error(ECANCELED));
}

void Client::close() {
  do {
    on_closed(errno_error(ECANCELED));
  } while (calls_.has_waiting());
}

void Client::connect() {
  if (!calls_.has_waiting()) return;
  taken_before_ = calls_.taken();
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
  on_changed();
  ++calls_.counters().connections;
}

void Client::on_closed(std::error_code reason) {
  start_.cancel();
  connect_deadline_.cancel();
  if (std::exchange(connected_, false)) on_changed();
  connection_.reset();  // the fence
  // Calls that it never saw get a connection of their own, unless that would end the same way.
  const bool worked = calls_.taken() != taken_before_ || !reason;
  if (!worked || reason == std::errc::timed_out || reason == std::errc::operation_canceled) {
    return calls_.fail_all(reason);
  }
  calls_.fail_in_flight(reason);
  if (calls_.has_waiting()) start_.expire_after(Duration::zero());
}

}  // namespace keyhole::rpc
