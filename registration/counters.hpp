#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)

namespace keyhole {

/// The work done by the connections that share this object. Only their event loop writes it.
struct Counters {
  std::uint64_t registrations = 0;  ///< regions created by a blocking call
  std::uint64_t deregistrations = 0;
  std::uint64_t transient_registrations = 0;  ///< regions made for memory of unknown lifetime
  std::uint64_t pins = 0;                     ///< regions whose pages were pinned
  std::uint64_t pin_waits = 0;                ///< times a call waited for the pin budget
  std::uint64_t binds = 0;                    ///< windows bound by a work request
  std::uint64_t fast_registrations = 0;       ///< page lists registered by a work request
  std::uint64_t local_invalidations = 0;      ///< unbinds included
  std::uint64_t remote_invalidations = 0;

  std::uint64_t mapping_reuses = 0;  ///< `fmr`: a page list was still mapped
  std::uint64_t remaps = 0;          ///< `fmr`: a full pool evicted an idle mapping
  std::uint64_t watermark_flushes = 0;
  std::uint64_t timer_flushes = 0;

  std::uint64_t bytes_copied = 0;    ///< payload copied through staging memory or a message
  std::uint64_t bytes_buffered = 0;  ///< RDMA data that `iwarp` copied to batch its system calls

  std::uint64_t connections = 0;
  std::uint64_t calls = 0;
  std::uint64_t read_chunks = 0;  ///< position-zero chunks excluded
  std::uint64_t write_chunks = 0;
  std::uint64_t reply_chunks = 0;
  std::uint64_t long_calls = 0;  ///< calls sent in a position-zero chunk
  std::uint64_t segments = 0;
  std::uint64_t discarded_messages = 0;  ///< undecodable, or answering no call
  std::uint64_t work_requests = 0;       ///< receives excluded
  std::uint64_t doorbells = 0;           ///< batches handed to the device or the socket
  std::uint64_t shared_receives = 0;     ///< messages that came through an SRQ
  std::uint64_t receive_doorbells = 0;   ///< batches of receives handed to a device
  std::uint64_t completions = 0;         ///< polled from a device
  std::uint64_t prefetches = 0;          ///< on-demand regions whose pages were faulted in early
};

/// Every counter with its name, for reports.
std::vector<std::pair<std::string_view, std::uint64_t>> named_values(const Counters& counters);

}  // namespace keyhole

#pragma GCC visibility pop
