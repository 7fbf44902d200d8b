#pragma once

namespace fake_verbs {

struct QueuePair;

/// A blocked queue pair is scheduled again when its peer starts, fails or posts a receive.
enum class Progress { made, blocked };

/// Does what both adapters would do for the first request of a queue pair that has work.
Progress execute_next(QueuePair& requester);

}  // namespace fake_verbs
