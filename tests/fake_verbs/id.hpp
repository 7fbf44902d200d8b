#pragma once

#include <rdma/rdma_cma.h>

#include "address.hpp"
#include "queue_pair.hpp"

namespace fake_verbs {

struct Id;

/// An event of the connection manager.
struct IdEvent : rdma_cm_event {
  static constexpr const char* kind = "connection manager's event";

  IdEvent(Id& about, rdma_cm_event_type type, int code);

  /// The id that it is queued for, which for a CONNECT_REQUEST is the listener.
  Id* owner;
  std::vector<std::byte> private_data;
};

struct IdChannel : rdma_event_channel {
  static constexpr const char* kind = "event channel";

  IdChannel() : rdma_event_channel{} { fd = events.descriptor(); }

  EventQueue<IdEvent> events;
  int users = 0;
};

/// An rdma_cm_id.
struct Id : rdma_cm_id {
  static constexpr const char* kind = "connection id";
  enum class State {
    idle,
    bound,
    listening,
    address_resolved,
    route_resolved,
    connecting,  ///< until it takes ESTABLISHED
    requested,
    accepted,  ///< until it is sent ESTABLISHED
    connected,
    ended,
    removed
  };

  Id(IdChannel* events, void* user_context);
  ~Id();

  /// Returns 0 or an errno.
  int attach(Device& device);
  void set_addresses(const Address& own, const Address& other);
  void move_to(IdChannel* events);
  void notify(IdEvent news) const;
  void notify(rdma_cm_event_type type, int status = 0) { notify(IdEvent(*this, type, status)); }

  Device* device() const { return attached_ != nullptr ? &attached_->device : nullptr; }
  QueuePair* queue_pair() const { return static_cast<QueuePair*>(qp); }
  /// Its queued events, which are thereby withdrawn.
  std::deque<IdEvent> withdraw_events();

  State state = State::idle;
  Address local;
  Address remote;
  bool holds_port = false;
  bool ipv6_only = false;
  std::uint8_t tos = 0;
  Id* peer = nullptr;
  ReadDepths offered_depths;  ///< what it gave to rdma_connect()
  int offered_rnr_retries = 0;
  bool established_is_held = false;
  Unacknowledged unacknowledged;

 private:
  Context* attached_ = nullptr;
};

}  // namespace fake_verbs
