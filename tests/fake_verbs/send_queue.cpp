#include "send_queue.hpp"

#include <span>

#include "queue_pair.hpp"
#include "scheduler.hpp"

namespace fake_verbs {
namespace {

ibv_wc_opcode completion_opcode(ibv_wr_opcode opcode) {
  switch (opcode) {
    case IBV_WR_RDMA_WRITE: return IBV_WC_RDMA_WRITE;
    case IBV_WR_RDMA_READ: return IBV_WC_RDMA_READ;
    case IBV_WR_BIND_MW: return IBV_WC_BIND_MW;
    case IBV_WR_LOCAL_INV: return IBV_WC_LOCAL_INV;
    default: return IBV_WC_SEND;
  }
}

bool provider_accepts(const Profile& profile, const ibv_send_wr& native) {
  switch (native.opcode) {
    case IBV_WR_SEND:
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_READ: return true;
    case IBV_WR_SEND_WITH_INV: return profile.features.send_with_invalidate.works;
    case IBV_WR_LOCAL_INV:
      return profile.features.window_type_1.works || profile.features.window_type_2.works;
    case IBV_WR_BIND_MW: return native.bind_mw.bind_info.length <= profile.quirks.max_window_bytes;
    default:
      abort_with(fmt::format("opcode {} is not implemented", static_cast<int>(native.opcode)));
  }
}

// An adapter holds back the Reads beyond its outbound depth, so only the depths can be wrong.
void check_read(const QueuePair& queue_pair, const ibv_send_wr& native) {
  const int most_elements = queue_pair.device().profile.limits.max_sge_rd;
  if (native.num_sge > most_elements)
    misuse("a Read has {} elements, and the device allows {}", native.num_sge, most_elements);
  if ((native.send_flags & IBV_SEND_INLINE) != 0) misuse("a Read cannot be inline");
  if (queue_pair.phase != QueuePair::Phase::ready) return;
  if (queue_pair.depths.outbound == 0) misuse("a Read on a connection whose outbound depth is 0");
  const int at_once = std::min(queue_pair.sends.reads() + 1, queue_pair.depths.outbound);
  if (queue_pair.peer != nullptr && at_once > queue_pair.peer->depths.inbound) {
    misuse("{} Reads at once are beyond the peer's inbound depth of {}", at_once,
           queue_pair.peer->depths.inbound);
  }
}

void copy_buffers(const QueuePair& queue_pair, const ibv_send_wr& native, SendRequest& request) {
  const ibv_qp_cap& limits = queue_pair.limits;
  if (native.num_sge < 0 || std::cmp_greater(native.num_sge, limits.max_send_sge))
    misuse("a request has {} elements, and its queue allows {}", native.num_sge,
           limits.max_send_sge);
  const std::span<const ibv_sge> elements(native.sg_list, static_cast<std::size_t>(native.num_sge));
  for (const ibv_sge& element : elements) {
    if (element.length == 0)
      misuse("an element has a length of 0, which some adapters take as 2 GiB");
    request.length += element.length;
  }
  if ((native.send_flags & IBV_SEND_INLINE) == 0) {
    request.buffers.assign(elements.begin(), elements.end());
    return;
  }
  if (request.length > limits.max_inline_data)
    misuse("{} bytes are inline, and the queue allows {}", request.length, limits.max_inline_data);
  for (const ibv_sge& element : elements) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* const data = reinterpret_cast<const std::byte*>(element.addr);
    request.inline_data.insert(request.inline_data.end(), data, data + element.length);
  }
}

SendRequest::Bind copy_bind(const ibv_send_wr& native) {
  const Window& window = live<Window>().at(native.bind_mw.mw);
  const ibv_mw_bind_info& info = native.bind_mw.bind_info;
  if (info.mr == nullptr)
    misuse("a bind names no region, which mlx4 and irdma read even to unbind");
  if (KeyTable::index_of(native.bind_mw.rkey) != KeyTable::index_of(window.key))
    misuse("a bind changes more of a key than its low byte");
  // Providers do not look at the region, but they do read its key.
  return {.window = window.rkey,
          .new_key = native.bind_mw.rkey,
          .region = info.length != 0 ? live<Region>().at(info.mr).lkey : info.mr->lkey,
          .range = {info.addr, info.length},
          .access = info.mw_access_flags};
}

SendRequest copy_request(const QueuePair& queue_pair, const ibv_send_wr& native) {
  SendRequest request{.id = native.wr_id, .opcode = native.opcode, .flags = native.send_flags};
  if (queue_pair.signals_all) request.flags |= IBV_SEND_SIGNALED;
  if (request.is_remote()) copy_buffers(queue_pair, native, request);
  switch (native.opcode) {
    case IBV_WR_RDMA_READ: check_read(queue_pair, native); [[fallthrough]];
    case IBV_WR_RDMA_WRITE:
      request.remote_address = native.wr.rdma.remote_addr;
      request.key = native.wr.rdma.rkey;
      break;
    case IBV_WR_SEND_WITH_INV:
      request.key = queue_pair.device().profile.quirks.invalidates_by_rdma_key
                        ? native.wr.rdma.rkey
                        : native.invalidate_rkey;
      break;
    case IBV_WR_LOCAL_INV: request.key = native.invalidate_rkey; break;
    case IBV_WR_BIND_MW: request.bind = copy_bind(native); break;
    default: break;
  }
  return request;
}

int post_chain(QueuePair& queue_pair, ibv_send_wr* first, ibv_send_wr** refused) {
  if (queue_pair.phase == QueuePair::Phase::init)
    misuse("a request was posted to the send queue before the connection was made");
  const Device& device = queue_pair.device();
  ibv_send_wr* native = first;
  for (; native != nullptr && provider_accepts(device.profile, *native); native = native->next)
    queue_pair.sends.add(copy_request(queue_pair, *native));
  if (native != first) ++tally().doorbells;
  the<Scheduler>().schedule(queue_pair);
  if (native == nullptr) return 0;
  *refused = native;
  return device.post_error(native->opcode == IBV_WR_BIND_MW ? EOPNOTSUPP : EINVAL);
}

}  // namespace

void SendQueue::add(SendRequest request) {
  if (requests_.size() == slots_.capacity)
    misuse("a send queue of {} entries was overrun", slots_.capacity);
  if (slots_.taken == slots_.capacity)
    misuse("a send queue's slot was reused before its completion, or a later one, was polled");
  ++slots_.taken;
  ++tally().work_requests[request.opcode];
  if (request.is_message() && (request.flags & IBV_SEND_INLINE) != 0) ++tally().inline_sends;
  if (request.is_remote()) ++remote_;
  if (request.is_message()) ++messages_;
  if (request.opcode == IBV_WR_RDMA_READ) ++reads_;
  requests_.push_back(std::move(request));
}

void SendQueue::complete(ibv_wc_status status, std::uint32_t queue_pair,
                         CompletionQueue& completions) {
  const SendRequest request = std::move(requests_.front());
  requests_.pop_front();
  if (request.is_remote()) --remote_;
  if (request.is_message()) --messages_;
  if (request.opcode == IBV_WR_RDMA_READ) --reads_;
  ++unreported_;
  if (status == IBV_WC_SUCCESS && (request.flags & IBV_SEND_SIGNALED) == 0) return;

  // Of a failed completion, only these fields are defined.
  ibv_wc completion{.wr_id = request.id, .status = status, .qp_num = queue_pair};
  if (status == IBV_WC_SUCCESS) {
    completion.opcode = completion_opcode(request.opcode);
    if (request.opcode == IBV_WR_RDMA_READ)
      completion.byte_len = static_cast<std::uint32_t>(request.length);
  }
  completions.add({completion, &slots_, std::exchange(unreported_, 0)});
}

int post_sends(ibv_qp* handle, ibv_send_wr* first, ibv_send_wr** refused) {
  const Lock lock;
  for (const ibv_send_wr* native = first; native != nullptr; native = native->next) {
    if (native->opcode == IBV_WR_BIND_MW &&
        live<Window>().at(native->bind_mw.mw).type != IBV_MW_TYPE_2)
      misuse("a type 1 window must be bound with ibv_bind_mw");
  }
  return post_chain(live<QueuePair>().at(handle), first, refused);
}

int post_bind(ibv_qp* handle, ibv_mw* window, ibv_mw_bind* bind) {
  const Lock lock;
  ibv_send_wr native{
      .wr_id = bind->wr_id, .opcode = IBV_WR_BIND_MW, .send_flags = bind->send_flags};
  native.bind_mw = {window, ibv_inc_rkey(window->rkey), bind->bind_info};
  ibv_send_wr* refused = nullptr;
  const int failure = post_chain(live<QueuePair>().at(handle), &native, &refused);
  if (failure == 0) window->rkey = native.bind_mw.rkey;
  return failure;
}

}  // namespace fake_verbs
