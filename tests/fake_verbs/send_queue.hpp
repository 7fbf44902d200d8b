#pragma once

#include "completion_queue.hpp"
#include "memory.hpp"

namespace fake_verbs {

/// What a provider copies from an ibv_send_wr. Like an adapter, it knows memory only by keys.
struct SendRequest {
  struct Bind {
    std::uint32_t window = 0;  ///< the program's copy of the key, at the time of posting
    std::uint32_t new_key = 0;
    std::uint32_t region = 0;
    Range range;
    unsigned access = 0;
  };

  bool is_message() const { return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_INV; }
  bool is_remote() const { return opcode != IBV_WR_BIND_MW && opcode != IBV_WR_LOCAL_INV; }

  std::uint64_t id = 0;
  ibv_wr_opcode opcode = IBV_WR_SEND;
  unsigned flags = 0;
  std::vector<ibv_sge> buffers;
  std::vector<std::byte> inline_data;
  std::uint64_t length = 0;
  std::uint64_t remote_address = 0;
  std::uint32_t key = 0;  ///< to access, or to invalidate
  Bind bind;
  int naks = 0;  ///< the RNR NAKs that it has met
};

/// The requests that have been posted and have not run.
class SendQueue {
 public:
  explicit SendQueue(std::uint32_t capacity) : slots_{capacity} {}

  void add(SendRequest request);
  bool empty() const { return requests_.empty(); }
  SendRequest& front() { return requests_.front(); }
  /// Removes the first request, and reports it if it failed or is signalled.
  void complete(ibv_wc_status status, std::uint32_t queue_pair, CompletionQueue& completions);

  bool has_remote_requests() const { return remote_ != 0; }
  std::size_t messages() const { return messages_; }
  int reads() const { return reads_; }

 private:
  std::deque<SendRequest> requests_;
  Slots slots_;
  std::uint32_t unreported_ = 0;
  std::size_t remote_ = 0;
  std::size_t messages_ = 0;
  int reads_ = 0;
};

int post_sends(ibv_qp* handle, ibv_send_wr* first, ibv_send_wr** refused);
int post_bind(ibv_qp* handle, ibv_mw* window, ibv_mw_bind* bind);

}  // namespace fake_verbs
