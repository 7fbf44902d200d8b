#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace fake_verbs {

/// `none` is a device without reliable connections.
enum class Link { infiniband, roce, iwarp, none };

/// The attributes of a device follow the first, and its behaviour the second.
struct Feature {
  bool advertised = false;
  bool works = false;
};

struct Features {
  Feature window_type_1;
  Feature window_type_2;
  Feature window_bounds;  ///< without it, a window reaches the whole of its region
  Feature send_with_invalidate;
  Feature invalidation_report;
  Feature shared_receive_queue;
  Feature empty_write_key_0;  ///< without it, an empty Read or Write needs any other key
  Feature on_demand_paging;
  Feature implicit_on_demand_paging;
  Feature prefetch;
  Feature self_connection;  ///< without it, a request to one's own address is never answered
};

/// The sizes of ring entries, in bytes. All are 0 where the kernel allocates the rings.
struct PinnedQueues {
  std::size_t send_entry = 0;
  std::size_t inline_data_offset = 0;  ///< if not 0, inline data from here on enlarges the entry
  std::size_t receive_entry = 0;
  std::size_t completion_entry = 0;
};

/// Whose Read depths a CONNECT_REQUEST event gives.
enum class RequestDepths { peer, own_inbound, own_maxima };

struct Quirks {
  PinnedQueues pinned_queues;
  bool reuses_region_keys = false;    ///< the key that was freed last is the next to be issued
  bool binds_by_current_key = false;  ///< a bind fails unless ibv_mw::rkey is up to date
  bool binds_type_2_as_type_1 = false;
  std::uint64_t max_window_bytes = std::numeric_limits<std::uint64_t>::max();
  bool flags_invalidation_as_checksum = false;  ///< IBV_WC_IP_CSUM_OK, not IBV_WC_WITH_INV
  bool invalidates_by_rdma_key = false;         ///< wr.rdma.rkey, not invalidate_rkey
  bool invalidates_regions = false;             ///< and not only type 2 windows
  bool paging_naks = false;                     ///< a page fault costs the peer an RNR NAK
  bool negative_errors = false;                 ///< from a post
  ibv_wc_status wrong_local_key = IBV_WC_LOC_PROT_ERR;
  bool flushes_refused_reads = false;         ///< where others give a remote access error
  bool accepts_local_read_sinks = false;      ///< although it is an iWARP device
  bool ignores_posts_after_error = false;     ///< where others flush them
  bool long_send_is_operation_error = false;  ///< where others give a length error
  bool connect_fails_at_once = false;         ///< if nobody listens, and with no event
  bool rejects_with_econnreset = false;
  bool refuses_completion_queue_with_eio = false;
  bool refuses_error_state_while_closing = false;
  RequestDepths request_depths = RequestDepths::peer;
  bool ignores_accept_depths = false;
  bool raises_outbound_depth = false;  ///< from 0 to 1
  /// A fault that no driver is known to have, for tests of the checks: an RDMA Write loses what
  /// lies beyond this length.
  std::uint64_t delivered_write_bytes = std::numeric_limits<std::uint64_t>::max();
};

struct Profile {
  std::string name;
  Link link = Link::none;
  ibv_device_attr limits{};  ///< with the firmware, the ids and the advertised flags
  std::uint32_t max_inline_data = 0;
  int num_comp_vectors = 1;
  Features features;
  Quirks quirks;
};

/// Both give one Profile for each device, and throw std::runtime_error.
std::vector<Profile> parse_profiles(const std::string& text);
std::vector<Profile> read_profiles(const std::string& path);

}  // namespace fake_verbs
