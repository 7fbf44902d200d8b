#pragma once

// What stands behind the opaque types of keyhole.h.

#include <filesystem>

#include "keyhole/client/c/driver.hpp"
#include "keyhole/client/core/types.hpp"

// NOLINTBEGIN(readability-identifier-naming)

struct keyhole_client {
  explicit keyhole_client(keyhole::Url url) : session(driver.loop(), std::move(url)) {}
  keyhole_client(const keyhole_client&) = delete;
  keyhole_client& operator=(const keyhole_client&) = delete;
  ~keyhole_client() {
    *is_alive = false;
    driver.stop_thread();
  }

  template <class T>
  T run(keyhole::io::Task<T> task) {
    session.require_own_process();
    return driver.run(std::move(task));
  }

  // Declared before the session, whose destructor ends the requests and so uses these.
  keyhole::client::Driver driver;
  keyhole::io::OperationId requests = keyhole::io::new_operation_id();
  std::shared_ptr<bool> is_alive = std::make_shared<bool>(true);  // for files, which may outlive it
  keyhole::client::Session session;
};

struct keyhole_file {
  /// It gets a new File, even for the export's root, so that a sync reports only this opener's
  /// losses.
  keyhole_file(keyhole_client& owner, const keyhole::File& found)
      : client(owner),
        is_client_alive(owner.is_alive),
        file(found.without_lock_owner().reopened()) {}

  /// Must come before its locks are released.
  void note_close() const noexcept {
    if (is_closed) *is_closed = true;
  }

  keyhole_client& client;
  std::shared_ptr<const bool> is_client_alive;
  keyhole::File file;  ///< with a lock-owner, from its first lock on
  /// From then on too, for the lock requests that outlast this.
  std::shared_ptr<std::atomic<bool>> is_closed;
};

struct keyhole_memory {
  keyhole::RegisteredMemory registered;
};

// NOLINTEND(readability-identifier-naming)

namespace keyhole::client {

/// Keeps the message for keyhole_last_error(), and returns the negative errno value.
int report(std::error_code error) noexcept;

/// The same for the exception that is being handled.
int report_exception() noexcept;

/// Returns what `body` does, or 0 if that is nothing. No exception may reach C.
template <class Body>
auto for_c(const Body& body) noexcept {
  using Result = std::conditional_t<std::is_void_v<decltype(body())>, int, decltype(body())>;
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return 0;
    } else {
      return body();
    }
  } catch (...) {
    return Result{report_exception()};
  }
}

template <class... Pointers>
void require_given(Pointers... pointers) {
  if ((!pointers || ...)) throw_if(explain(errno_error(EINVAL), "an argument is NULL"));
}

keyhole_attributes to_c(const FileInfo& attributes) noexcept;

// opening.cpp. A relative path starts at `folder`, or if that is empty at the URL's path.

/// A name in a folder.
struct Entry {
  File directory;
  std::string name;
  Prior prior{};
};
io::Task<Entry> entry_at(Session& session, File folder, std::string path);
io::Task<File> open_file(Session& session, File folder, std::string path, unsigned flags,
                         std::uint32_t mode);
std::filesystem::path without_trailing_slash(const std::filesystem::path& path);
io::Task<File> make_folders(Session& session, std::string path, std::uint32_t mode);

// locks.cpp
/// It makes `file` a lock-owner.
io::Task<> start_locking(keyhole_file& file, const keyhole_lock& lock);

}  // namespace keyhole::client
