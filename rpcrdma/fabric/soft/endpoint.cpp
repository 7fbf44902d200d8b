#include "keyhole/rpcrdma/fabric/soft/endpoint.hpp"

#include <atomic>

#include "keyhole/registration/error.hpp"

namespace keyhole::fabric::soft {
namespace {

using Status = Completion::Status;

QueuePairId next_id() noexcept {
  static std::atomic<std::uint64_t> last = 0;
  return QueuePairId{++last};
}

}  // namespace

Endpoint::Endpoint(const io::Address& peer, const EndpointOptions& options)
    : fabric::Endpoint(peer, options), id_(next_id()) {}

void Endpoint::become_ready(const std::string& device, io::EventLoop& loop) {
  std::shared_ptr<Domain> domain = Domain::open(device, loop, options());
  soft_domain_ = domain.get();
  set_domain(std::move(domain));
  set_state(State::ready);
}

void Endpoint::post(const KeyRequest& request) {
  if (failed()) return complete({request.completer, Status::flushed});
  ++counters().work_requests;
  key_requests_.push(request);
  wake();
}

void Endpoint::post(const WorkRequest& transfer) {
  if (failed()) return complete({transfer.completer, Status::flushed});
  const bool fills = transfer.operation == WorkRequest::Operation::read;
  if (!soft_domain_->allows_local(transfer.local, fills ? Access::local_write : Access::none)) {
    return reject(transfer.completer, "a transfer named memory that its local key does not cover");
  }
  if (transfers_.size() >= options().max_transfers) {
    return reject(transfer.completer, "the send queue overflowed");
  }
  ++counters().work_requests;
  transfers_.push(transfer);
  wake();
}

void Endpoint::post_receive(LocalSlice buffer, Completer& completer) {
  if (failed()) return complete({&completer, Status::flushed});
  if (!soft_domain_->allows_local(buffer, Access::local_write)) {
    return reject(&completer, "a receive named memory that its local key does not cover");
  }
  receives_.push_back({buffer, &completer});
}

void Endpoint::disconnect(std::error_code reason) {
  if (!begin_draining(reason)) return;
  on_disconnect();
  while (!key_requests_.empty()) complete({key_requests_.pop().completer, Status::flushed});
  while (!transfers_.empty()) complete({transfers_.pop().completer, Status::flushed});
  while (const auto receive = take_receive()) complete({receive->completer, Status::flushed});
  set_state(State::closed);
}

std::optional<Endpoint::Receive> Endpoint::take_receive() noexcept {
  if (receives_.empty()) return std::nullopt;
  const Receive receive = receives_.back();
  receives_.pop_back();
  return receive;
}

void Endpoint::run_next_key_request() {
  const KeyRequest request = key_requests_.pop();
  const AccessError refusal = soft_domain_->execute(request, id_);
  if (refusal != AccessError::none) return reject(request.completer, to_string(refusal));
  complete({request.completer});
}

void Endpoint::reject(Completer* completer, const char* why) {
  complete({completer, Status::failed});
  disconnect(make_error(Errc::access_violation, std::string("a work request failed: ") + why));
}

}  // namespace keyhole::fabric::soft
