#include "keyhole/rpcrdma/fabric/verbs/send_queue.hpp"

#include <algorithm>

#include "keyhole/rpcrdma/fabric/verbs/domain.hpp"

namespace keyhole::fabric::verbs {
namespace {

ibv_mw_bind_info bind_info(const KeyRequest& request) {
  return {.mr = region_of(request.parent),
          .addr = request.address,
          .length = request.extent.size(),
          .mw_access_flags = access_flags(request.access)};
}

}  // namespace

void SendQueue::add(const KeyRequest& request) {
  WindowState& state = window_of(request.key.handle);
  backlog_.push(request);
  if (request.operation != KeyRequest::Operation::invalidate) return;
  if (request.completer != nullptr) last_invalidation_ = retired_ + size();
  // A type 1 window is unbound by a zero-length bind, which also advances its rkey.
  if (state.window->type == IBV_MW_TYPE_1) state.planned_key = ibv_inc_rkey(state.planned_key);
}

int SendQueue::flush() {
  while (!backlog_.empty() && posted_.size() < depth_) {
    int failure =
        std::visit([this](const auto& request) { return append(request); }, backlog_.pop());
    if (failure == 0 && chained_ == chain_limit) failure = post_chain();
    if (failure != 0) return failure;
  }
  return post_chain();
}

Completer* SendQueue::completer_of(const Request& request) {
  return std::visit([](const auto& alternative) { return alternative.completer; }, request);
}

Completer* SendQueue::retire(std::uint64_t id) {
  if (id <= retired_ || id - retired_ > posted_.size()) return nullptr;
  const Posted done = std::exchange(posted_[id - retired_ - 1], {});
  if (done.awaited) --signalled_;
  completed_ = std::max(completed_, id);
  for (; retired_ < completed_ && !posted_.front().awaited; ++retired_) posted_.pop();
  return done.completer;
}

ibv_send_wr SendQueue::start_request(Completer* completer, bool must_signal) {
  ibv_send_wr request{};  // rxe refuses stray fields
  request.wr_id = retired_ + posted_.size() + 1;
  const bool signal =
      must_signal || completer != nullptr || request.wr_id - last_signalled_ >= depth_ / 4;
  posted_.push({completer, signal});
  if (signal) {
    request.send_flags = IBV_SEND_SIGNALED;
    last_signalled_ = request.wr_id;
    ++signalled_;
  }
  return request;
}

int SendQueue::append(const WorkRequest& transfer) {
  ibv_send_wr request =
      start_request(transfer.completer,
                    transfer.operation == WorkRequest::Operation::read ||
                        (transfer.operation == WorkRequest::Operation::write && signals_writes_));
  gather_lists_[chained_] = {address_of(transfer.local.data), transfer.local.length,
                             static_cast<std::uint32_t>(transfer.local.key)};
  request.sg_list = &gather_lists_[chained_];
  request.num_sge = transfer.local.length == 0 ? 0 : 1;  // to some adapters a length of 0 is 2 GiB

  if (transfer.operation != WorkRequest::Operation::send) {
    const bool write = transfer.operation == WorkRequest::Operation::write;
    request.opcode = write ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ;
    request.wr.rdma = {transfer.remote.address, static_cast<std::uint32_t>(transfer.remote.key)};
  } else {
    request.opcode = IBV_WR_SEND;
    // The adapter then has the message with the request, and need not fetch it across the bus.
    if (transfer.local.length <= inline_data_ && inline_data_ != 0)
      request.send_flags |= IBV_SEND_INLINE;
    if (transfer.invalidate &&
        !device_.refusals.send_with_invalidate.load(std::memory_order_relaxed)) {
      request.opcode = IBV_WR_SEND_WITH_INV;
      // siw's provider reads the rkey to invalidate from wr.rdma.rkey.
      request.invalidate_rkey = request.wr.rdma.rkey =
          static_cast<std::uint32_t>(*transfer.invalidate);
    }
  }
  chain_[chained_++] = request;
  return 0;
}

int SendQueue::append(const KeyRequest& request) {
  ibv_mw* window = window_of(request.key.handle).window.get();
  if (window->type == IBV_MW_TYPE_1) return rebind_wide_window(request);

  ibv_send_wr native = start_request(request.completer);
  const auto key = static_cast<std::uint32_t>(request.key.value);
  if (request.operation == KeyRequest::Operation::invalidate) {
    native.opcode = IBV_WR_LOCAL_INV;
    native.invalidate_rkey = key;
  } else {
    // The provider reads a window's current rkey at posting, so a chain may bind it only once.
    const bool again = std::ranges::any_of(std::span(chain_).first(chained_), [&](const auto& wr) {
      return wr.opcode == IBV_WR_BIND_MW && wr.bind_mw.mw == window;
    });
    if (const int failure = again ? post_chain() : 0; failure != 0) return failure;
    native.opcode = IBV_WR_BIND_MW;
    native.bind_mw = {window, key, bind_info(request)};
  }
  chain_[chained_++] = native;
  return 0;
}

// Type 1 windows are bound by ibv_bind_mw(), which cannot join a chain of work requests.
int SendQueue::rebind_wide_window(const KeyRequest& request) {
  WindowState& state = window_of(request.key.handle);
  const ibv_send_wr header = start_request(request.completer);
  if (const int failure = post_chain(); failure != 0) return failure;

  const bool binds = request.operation == KeyRequest::Operation::bind;
  if (binds) state.parent = region_of(request.parent);
  ibv_mw_bind bind{.wr_id = header.wr_id,
                   .send_flags = header.send_flags,
                   .bind_info = binds ? bind_info(request) : ibv_mw_bind_info{.mr = state.parent}};
  ++counters_.doorbells;
  const int failure = ibv_bind_mw(qp_, state.window.get(), &bind);
  // The rkey was handed out already, on the assumption that the provider increments it.
  if (failure == 0 && binds && RemoteKey{state.window->rkey} != request.key.value) return EPROTO;
  return failure;
}

int SendQueue::post_chain() {
  const std::span<ibv_send_wr> chain = std::span(chain_).first(std::exchange(chained_, 0));
  if (chain.empty()) return 0;
  for (std::size_t index = 1; index < chain.size(); ++index) chain[index - 1].next = &chain[index];

  ++counters_.doorbells;
  ibv_send_wr* refused = nullptr;
  int failure = ibv_post_send(qp_, chain.data(), &refused);
  if (failure != 0 && refused != nullptr && refused->opcode == IBV_WR_SEND_WITH_INV)
    failure = post_without_invalidation(refused);
  for (const ibv_send_wr& request : chain) {
    if (request.opcode == IBV_WR_BIND_MW) request.bind_mw.mw->rkey = request.bind_mw.rkey;
  }
  return failure;
}

// Some providers lack Send with Invalidate although their driver advertises it. RFC 8797 leaves its
// use to the responder, so the rest of the chain goes with plain Sends. Only if that is accepted
// was the opcode to blame.
int SendQueue::post_without_invalidation(ibv_send_wr* refused) {
  for (ibv_send_wr* request = refused; request != nullptr; request = request->next) {
    if (request->opcode != IBV_WR_SEND_WITH_INV) continue;
    request->opcode = IBV_WR_SEND;
    request->invalidate_rkey = request->wr.rdma.rkey = 0;
  }
  ++counters_.doorbells;
  ibv_send_wr* still_refused = nullptr;
  const int failure = ibv_post_send(qp_, refused, &still_refused);
  if (failure == 0 && !device_.refusals.send_with_invalidate.exchange(true)) {
    options_.report(device_.name() +
                    ": its provider refuses Send with Invalidate, so clients invalidate their own "
                    "keys; a newer rdma-core may have it");
  }
  return failure;
}

}  // namespace keyhole::fabric::verbs
