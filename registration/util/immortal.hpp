#pragma once

namespace keyhole {

/// The process's one T. It is never destroyed, because static objects and other threads may use it
/// during exit.
template <class T>
T& immortal() {
  static T* const instance = new T;
  return *instance;
}

}  // namespace keyhole
