#pragma once

#include <infiniband/verbs.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

/// How a test steers and watches the fake. Any thread may call these. A device is named by its
/// index in the profile.
namespace fake_verbs::control {

/// Removes the present devices, and adds those of a JSON file. Throws std::runtime_error.
void load_profile(const std::string& path);
/// The same, for the text of a profile.
void load_profile_text(const std::string& json);

/// The device's own address, 127.0.0.(device + 1). To connect to it is to connect to oneself.
std::string address_of(std::size_t device);
/// 127.0.1.(device + 1), which stands for another machine that has the same adapter.
std::string remote_address_of(std::size_t device);

/// Restarts the sequence that decides when requests run, and which queue pair goes first.
void set_seed(std::uint32_t seed);

/// With no value the limit is RLIMIT_MEMLOCK, which does not bind a thread that has CAP_IPC_LOCK.
void set_memlock_limit(std::optional<std::size_t> bytes);
/// Of regions and queues.
std::size_t pinned_bytes();

/// The contexts that librdmacm has open, those of removed devices included.
std::size_t open_contexts();

/// What ibv_is_fork_initialized() says. IBV_FORK_DISABLED stands for a kernel before Linux 5.9, on
/// which nothing has been registered yet.
void set_fork_status(ibv_fork_status status);

/// Totals of all devices.
struct Counts {
  std::map<ibv_wr_opcode, std::uint64_t> work_requests;  ///< those that a send queue accepted
  std::uint64_t inline_sends = 0;
  std::uint64_t doorbells = 0;  ///< calls that added to a send queue
  std::uint64_t receives = 0;
  std::uint64_t receive_doorbells = 0;
  std::uint64_t completions = 0;  ///< those that were polled
  std::uint64_t registrations = 0;
  std::uint64_t deregistrations = 0;
  std::uint64_t access_errors = 0;  ///< accesses and invalidations that a peer was refused
  std::uint64_t rnr_naks = 0;
  std::uint64_t prefetches = 0;
  std::uint64_t fork_inits = 0;
  std::set<int> completion_vectors;  ///< of the completion queues that were created
  unsigned access_flags = 0;         ///< the union of those of the registrations
};

Counts counts();
void reset_counts();

/// Raises PORT_ERR. Requests and connections then fail for lack of an answer.
void take_port_down(std::size_t device);
/// Raises PORT_ACTIVE.
void bring_port_up(std::size_t device);
/// Raises ADDR_CHANGE on each id that is bound to the device.
void change_address(std::size_t device);
/// Raises DEVICE_FATAL. The device completes nothing more, not even by flushing, and makes nothing.
void fail_device(std::size_t device);
/// As fail_device(), and raises DEVICE_REMOVAL on each id that is bound to the device. Its
/// descriptors stay readable, and give EIO once their events have been read.
void remove_device(std::size_t device);
/// Adds the device anew, as loading its driver does. If it is still there, it is removed first.
void restore_device(std::size_t device);

/// Withholds ESTABLISHED from the side that accepts, so that the first message overtakes it.
void hold_established();
/// Delivers the events that were withheld, and withholds no more.
void release_established();

}  // namespace fake_verbs::control
