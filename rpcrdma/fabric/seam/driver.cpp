#include "keyhole/rpcrdma/fabric/seam/driver.hpp"

namespace keyhole::fabric {

using State = Endpoint::State;

Driver::Driver(io::EventLoop& loop, std::unique_ptr<Endpoint> endpoint, Duration spin, Owner& owner)
    : Poller(loop, spin), endpoint_(std::move(endpoint)), owner_(owner) {
  endpoint_->set_waker(this);
  wake();
}

Driver::~Driver() { endpoint_->set_waker(nullptr); }

void Driver::poll() {
  const std::size_t count = endpoint_->poll(batch_);
  if (endpoint_->state() != reported_) report_state();
  for (const Completion& completion : std::span(batch_).first(count)) {
    completion.completer->on_completion(completion);
  }
  if (count > 0) {
    wake();
  } else if (endpoint_->state() == State::closed && reported_ != State::closed) {
    if (endpoint_->has_completions()) return;
    reported_ = State::closed;
    owner_.on_closed(endpoint_->failure());
  }
}

void Driver::flush() {
  if (reported_ == State::established && !endpoint_->failed()) owner_.before_flush();
  endpoint_->flush();
}

void Driver::report_state() {
  if (endpoint_->failed()) return;
  reported_ = endpoint_->state();
  try {
    if (reported_ == State::ready) owner_.on_ready();
    if (reported_ == State::established) owner_.on_established();
  } catch (const std::system_error& failure) {
    endpoint_->disconnect(failure.code());
  }
}

}  // namespace keyhole::fabric
