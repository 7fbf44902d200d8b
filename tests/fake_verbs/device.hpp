#pragma once

#include <deque>

#include "events.hpp"
#include "key_table.hpp"
#include "profile.hpp"

namespace fake_verbs {

/// An adapter, from the loading of its driver to its removal.
struct Device : ibv_device {
  enum class Health { working, failed, removed };

  Device(Profile described, std::size_t position);

  bool works() const { return health == Health::working; }
  bool has_link() const { return works() && port_is_up; }
  bool is_iwarp() const { return profile.link == Link::iwarp; }
  /// What a post returns for an errno.
  int post_error(int number) const { return profile.quirks.negative_errors ? -number : number; }
  /// 0 if there is room for one more object, or else the error.
  int admits(int count, int limit) const;
  /// Tells each of the device's contexts.
  void announce(ibv_event_type type) const;

  const Profile profile;
  const std::size_t index;
  Health health = Health::working;
  bool port_is_up = true;
  KeyTable keys;
  struct {
    int domains = 0;
    int regions = 0;
    int windows = 0;
    int completion_queues = 0;
    int shared_queues = 0;
    int queue_pairs = 0;
  } in_use;
};

/// The devices of the profile, which at first is the file that KEYHOLE_FAKE_PROFILE names.
class Devices {
 public:
  Devices();

  void install(const std::vector<Profile>& profiles);
  void reinstall(std::size_t index);
  /// The newest device at each index, even if it was removed.
  const std::vector<Device*>& all() const { return current_; }

 private:
  std::deque<Device> ever_added_;  // since the program may keep a pointer to any
  std::vector<Device*> current_;
};

struct Context : verbs_context {
  static constexpr const char* kind = "device context";

  struct Event {
    ibv_async_event native;
    Unacknowledged* subject;  ///< null for an event of the port or the device
  };

  explicit Context(Device& opened);

  /// Null, with errno, if it cannot be opened.
  static Context* open(Device& device);
  static Context& of(ibv_context* handle);

  Device& device;
  EventQueue<Event> events;
  int users = 0;
};

/// What every object that is made from a context holds.
class ContextUse {
 public:
  explicit ContextUse(Context& context) : context_(context), use_(context.users) {}

  Context& owner() const { return context_; }
  Device& device() const { return context_.device; }

 private:
  Context& context_;
  Use use_;
};

/// Closes a context. `who` is for the message, if something still uses it.
void close_context(Context& context, const char* who);

}  // namespace fake_verbs
