#pragma once

#include "completion_queue.hpp"
#include "memory.hpp"

namespace fake_verbs {

struct QueuePair;

/// Either a queue pair's own, or a shared one.
struct ReceiveQueue {
  struct Request {
    std::uint64_t id;
    std::vector<ibv_sge> buffers;
  };

  ReceiveQueue(Domain& parent, std::uint32_t capacity, std::uint32_t max_sge)
      : domain(parent), slots{capacity}, max_sge_(max_sge) {}

  void post(ibv_recv_wr* first);
  std::size_t size() const { return requests.size(); }

  Domain& domain;
  Slots slots;
  std::deque<Request> requests;
  std::vector<QueuePair*> members;

 private:
  std::uint32_t max_sge_;
};

struct SharedQueue : ibv_srq {
  static constexpr const char* kind = "shared receive queue";

  SharedQueue(Domain& parent, const ibv_srq_init_attr& attributes, Charge charge);

  ReceiveQueue receives;

 private:
  Charge charge_;
  Use domain_use_;
  Use counted_;
};

int post_receives(ibv_qp* handle, ibv_recv_wr* first, ibv_recv_wr** refused);
int post_shared_receives(ibv_srq* handle, ibv_recv_wr* first, ibv_recv_wr** refused);

}  // namespace fake_verbs
