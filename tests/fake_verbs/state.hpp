#pragma once

#include <cerrno>
#include <memory>
#include <mutex>
#include <unordered_map>

#include <fmt/core.h>

#include "control.hpp"

namespace fake_verbs {

[[noreturn]] void abort_with(const std::string& message);

/// For what an adapter would answer with a hang, a leak or corruption, or with an error that only
/// a mistake in the program can cause.
template <class... Arguments>
[[noreturn]] void misuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  abort_with("misuse: " + fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// The process's one T. It is never destroyed, since the program's own statics may call verbs.
template <class T>
T& the() {
  static T* const instance = new T();
  return *instance;
}

inline control::Counts& tally() { return the<control::Counts>(); }

/// One mutex guards all of the fake, and every entry point holds it.
class Lock : public std::unique_lock<std::mutex> {
 public:
  Lock();
};

/// For functions that return an object.
inline std::nullptr_t refuse(int number) {
  errno = number;
  return nullptr;
}

/// For functions that return -1.
inline int fail_with(int number) {
  errno = number;
  return -1;
}

/// Owns the objects of one kind, so that a stale pointer to one is noticed. T derives from the
/// structure that the program sees, and has a `kind` for messages.
template <class T>
class Live {
 public:
  template <class... Arguments>
  T& create(Arguments&&... arguments) {
    auto object = std::make_unique<T>(std::forward<Arguments>(arguments)...);
    const T* const key = object.get();
    return *(objects_[key] = std::move(object));
  }

  template <class Handle>
  T& at(Handle* handle) const {
    const auto found = objects_.find(static_cast<const T*>(handle));
    if (found == objects_.end()) misuse("the {} was destroyed, or never created", T::kind);
    return *found->second;
  }

  // Extracted first, since a destructor may go through the objects that are left.
  void destroy(const T& object) { objects_.extract(&object); }

  template <class Visit>
  void each(Visit visit) const {
    for (const auto& entry : objects_) visit(*entry.second);
  }

 private:
  std::unordered_map<const T*, std::unique_ptr<T>> objects_;
};

template <class T>
Live<T>& live() {
  return the<Live<T>>();
}

/// Counts one use of something for as long as it exists.
class Use {
 public:
  explicit Use(int& count) : count_(count) { ++count_; }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() { --count_; }

 private:
  int& count_;
};

}  // namespace fake_verbs
