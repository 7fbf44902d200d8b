#pragma once

#include <functional>

#include "receive_queue.hpp"
#include "send_queue.hpp"

namespace fake_verbs {

/// How many RDMA Reads may be under way.
struct ReadDepths {
  int inbound = 0;
  int outbound = 0;
};

/// A reliable connected queue pair. Only the connection manager makes and connects them.
struct QueuePair : ibv_qp {
  static constexpr const char* kind = "queue pair";
  static constexpr int endless_retries = 7;
  /// Only an iWARP queue pair is ever `closing`.
  enum class Phase { init, ready, closing, error };

  QueuePair(Domain& parent, const ibv_qp_init_attr& attributes, Charge charge);
  ~QueuePair();

  /// Null, with errno, if the device refuses.
  static QueuePair* create(Domain& domain, const ibv_qp_init_attr& attributes);

  Device& device() const { return domain.device(); }
  /// Whether what is posted now will ever complete.
  bool takes_posts() const;
  bool has_work() const;
  void start();
  /// Begins iWARP's orderly close, which ends when the scheduler next runs.
  void close();
  /// Enters the error state. On iWARP that also ends the connection.
  void fail();
  void flush();
  void raise(ibv_event_type type);
  void complete_send(ibv_wc_status status) { sends.complete(status, qp_num, send_completions); }
  /// Removes the first receive, and reports it.
  void complete_receive(ibv_wc completion, bool solicited = false);

  Domain& domain;
  const ibv_qp_cap limits;
  const bool signals_all;
  CompletionQueue& send_completions;
  CompletionQueue& receive_completions;
  SendQueue sends;

 private:
  ReceiveQueue own_receives_;
  Charge charge_;
  Use domain_use_;
  Use send_completions_use_;
  Use receive_completions_use_;
  Use counted_;

 public:
  ReceiveQueue& receives;
  Phase phase = Phase::init;
  QueuePair* peer = nullptr;
  ReadDepths depths;
  int rnr_retries = 0;  ///< of its own requests, as the peer allowed
  bool awaits_receive = false;
  std::uint8_t rnr_timer = 0;
  std::uint8_t traffic_class = 0;
  Unacknowledged unacknowledged;
  /// Tells the connection manager that an iWARP connection has ended.
  std::function<void()> on_abort;
};

}  // namespace fake_verbs
