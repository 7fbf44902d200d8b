#include "keyhole/rpcrdma/fabric/verbs/send_queue.hpp"

#include <algorithm>

namespace keyhole::fabric::verbs {
namespace {

bool is_wide(const WindowState* state) noexcept {
  return state != nullptr && state->window->type == IBV_MW_TYPE_1;
}

}  // namespace

inline SendQueue::Request& SendQueue::append(ibv_wr_opcode opcode, Completer* completer) {
  Request& request = backlog_.extend();
  request.native = blank_;
  request.native.opcode = opcode;
  if (completer != nullptr) request.native.send_flags = IBV_SEND_SIGNALED;
  request.completer = completer;
  request.bound = nullptr;
  return request;
}

void SendQueue::add(const WorkRequest& transfer) {
  Request& request = append(IBV_WR_SEND, transfer.completer);
  ibv_send_wr& native = request.native;
  request.gather = {address_of(transfer.local.data), transfer.local.length,
                    static_cast<std::uint32_t>(transfer.local.key)};
  native.num_sge = transfer.local.length == 0 ? 0 : 1;  // to some adapters a length of 0 is 2 GiB

  if (transfer.operation != WorkRequest::Operation::send) {
    const bool write = transfer.operation == WorkRequest::Operation::write;
    native.opcode = write ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ;
    native.wr.rdma = {transfer.remote.address, static_cast<std::uint32_t>(transfer.remote.key)};
    if (!write || signals_writes_) native.send_flags = IBV_SEND_SIGNALED;
    return;
  }
  // The adapter then has the message with the request, and need not fetch it across the bus.
  if (transfer.local.length <= inline_data_ && inline_data_ != 0)
    native.send_flags |= IBV_SEND_INLINE;
  if (transfer.invalidate &&
      !device_.refusals.send_with_invalidate.load(std::memory_order_relaxed)) {
    native.opcode = IBV_WR_SEND_WITH_INV;
    // siw's provider reads the rkey to invalidate from wr.rdma.rkey.
    native.invalidate_rkey = native.wr.rdma.rkey = static_cast<std::uint32_t>(*transfer.invalidate);
  }
}

void SendQueue::add(const KeyRequest& request) {
  WindowState& state = window_of(request.key.handle);
  const auto key = static_cast<std::uint32_t>(request.key.value);
  Request& added = append(IBV_WR_BIND_MW, request.completer);
  if (request.operation == KeyRequest::Operation::bind) {
    state.parent = region_of(request.parent);
    added.bound = &state;
    added.native.bind_mw = {state.window.get(),
                            key,
                            {.mr = state.parent,
                             .addr = request.address,
                             .length = request.extent.size(),
                             .mw_access_flags = access_flags(request.access)}};
    return;
  }
  if (request.completer != nullptr) last_invalidation_ = retired_ + size();
  if (is_wide(&state)) {
    // A type 1 window is unbound by a zero-length bind, which also advances its rkey.
    state.planned_key = ibv_inc_rkey(state.planned_key);
    added.bound = &state;
    added.native.bind_mw.bind_info.mr = state.parent;
  } else {
    added.native.opcode = IBV_WR_LOCAL_INV;
    added.native.invalidate_rkey = key;
  }
}

int SendQueue::flush() {
  int failure = 0;
  while (failure == 0 && !backlog_.empty() && posted_.size() < depth_)
    failure = is_wide(backlog_.front().bound) ? bind_wide_window() : post_chain();
  return failure;
}

Completer* SendQueue::retire(std::uint64_t id) {
  if (id <= retired_ || id - retired_ > posted_.size()) return nullptr;
  const Posted done = std::exchange(posted_[id - retired_ - 1], {});
  if (done.awaited) --signalled_;
  completed_ = std::max(completed_, id);
  std::size_t count = 0;
  while (retired_ + count < completed_ && !posted_[count].awaited) ++count;
  posted_.drop(count);
  retired_ += count;
  return done.completer;
}

inline void SendQueue::note_posted(Request& request) {
  ibv_send_wr& native = request.native;
  native.wr_id = next_id();
  const bool signal =
      (native.send_flags & IBV_SEND_SIGNALED) != 0 || native.wr_id - last_signalled_ >= depth_ / 4;
  if (signal) {
    native.send_flags |= IBV_SEND_SIGNALED;
    last_signalled_ = native.wr_id;
    ++signalled_;
  }
  posted_.push({request.completer, signal});
}

// Type 1 windows are bound by ibv_bind_mw(), which cannot join a chain of work requests.
int SendQueue::bind_wide_window() {
  Request request = backlog_.pop();
  note_posted(request);
  const ibv_send_wr& native = request.native;
  ibv_mw* const window = request.bound->window.get();
  ibv_mw_bind bind{native.wr_id, native.send_flags, native.bind_mw.bind_info};
  ++counters_.doorbells;
  const int failure = ibv_bind_mw(qp_, window, &bind);
  // The rkey was handed out already, on the assumption that the provider increments it.
  const bool binds = bind.bind_info.length != 0;
  return failure == 0 && binds && window->rkey != native.bind_mw.rkey ? EPROTO : failure;
}

int SendQueue::post_chain() {
  const std::size_t most = std::min(backlog_.size(), depth_ - posted_.size());
  const std::uint64_t first_id = next_id();
  ibv_send_wr* chain = nullptr;
  std::size_t length = 0;
  for (ibv_send_wr** link = &chain; length < most; ++length) {
    Request& request = backlog_[length];
    if (WindowState* const state = request.bound) {
      // The provider reads a window's current rkey at posting, so a chain may bind it only once.
      if (length > 0 && (is_wide(state) || state->last_bind >= first_id)) break;
      state->last_bind = first_id + length;
    }
    note_posted(request);
    request.native.sg_list = &request.gather;
    *std::exchange(link, &request.native.next) = &request.native;
  }

  ++counters_.doorbells;
  ibv_send_wr* refused = nullptr;
  int failure = ibv_post_send(qp_, chain, &refused);
  if (failure != 0 && refused != nullptr && refused->opcode == IBV_WR_SEND_WITH_INV)
    failure = post_without_invalidation(refused);
  for (const ibv_send_wr* request = chain; request != nullptr; request = request->next) {
    if (request->opcode == IBV_WR_BIND_MW) request->bind_mw.mw->rkey = request->bind_mw.rkey;
  }
  backlog_.drop(length);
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
