#pragma once

#include "id.hpp"

namespace fake_verbs {

/// Whether the side that accepts is kept waiting for ESTABLISHED.
struct LateEstablished {
  bool holding = false;
};

/// What librdmacm does as an id takes ESTABLISHED.
void confirm_connection(Id& id);
/// Sends ESTABLISHED to an id that has accepted, unless that is being held.
void establish(Id& acceptor);
/// Sends DISCONNECTED to both ids.
void end_connection(Id& id);
/// Tells the peer of an id that is going away.
void abandon_connection(Id& id);

}  // namespace fake_verbs
