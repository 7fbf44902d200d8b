#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "keyhole/rpcrdma/nfs3/types.hpp"
#include "keyhole/rpcrdma/rpc/message.hpp"

namespace keyhole::client {
class Transfer;
struct CallTarget;
}  // namespace keyhole::client

#pragma GCC visibility push(default)

namespace keyhole {

namespace client {
class Session;
}

/// A file, folder or link on the server. Copies are cheap and, like duplicates of a descriptor,
/// share the record of which unstable writes have yet to be synced.
class File {
 public:
  File() = default;
  File(const nfs3::FileHandle& handle, const nfs3::Attributes& attributes)
      : state_(std::make_shared<State>(State{.handle = handle, .attributes = attributes})) {}

  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// The same file with the credential of `user`, or with that of `other`. Files that are found or
  /// made through the result inherit the credential.
  File as(const rpc::Identity& user) const {
    return {state_, std::make_shared<const rpc::Credential>(user, "keyhole")};
  }
  File as(const File& other) const { return {state_, other.credential_}; }

  /// These throw std::logic_error on an empty File.
  const nfs3::FileHandle& handle() const { return state().handle; }
  /// As they were when the file was found or made.
  const nfs3::Attributes& attributes() const { return state().attributes; }
  nfs3::FileType type() const { return attributes().type; }

 private:
  friend class client::Transfer;
  friend class client::Session;
  friend struct client::CallTarget;

  struct State {
    // The writes that one server has taken, and has not committed.
    struct Unsynced {
      std::uint64_t server = 0;
      nfs3::Verifier verifier{};
      std::uint64_t last_write = 0;
    };

    nfs3::FileHandle handle;
    nfs3::Attributes attributes;
    std::vector<Unsynced> unsynced;
    std::uint64_t unstable_writes = 0;
    std::uint64_t losses = 0;  // of unstable writes
    std::uint64_t reported_losses = 0;
    std::optional<nfs3::Attributes> after_read;
  };

  File(std::shared_ptr<State> state, std::shared_ptr<const rpc::Credential> credential)
      : state_(std::move(state)), credential_(std::move(credential)) {}

  State& state() const {
    if (!state_) throw std::logic_error("this File is empty");
    return *state_;
  }

  std::shared_ptr<State> state_;
  std::shared_ptr<const rpc::Credential> credential_;  // null for the client's own
};

struct DirectoryEntry {
  std::string name;  ///< never empty, "." or "..", and without a slash or a NUL
  File file;         ///< empty if the server lists the name, but will not look it up
  std::uint64_t file_id = 0;
};

/// A place in a directory. The default is its start.
struct DirectoryCursor {
  std::uint64_t cookie = 0;
  nfs3::Verifier verifier{};
};

/// What one reply holds of a directory. It may be empty without being the last.
struct DirectoryPage {
  std::vector<DirectoryEntry> entries;
  DirectoryCursor next;
  bool last = false;
};

struct Permissions {
  std::uint32_t rights = 0;  ///< of those that were asked about, as in nfs3::right
  nfs3::Attributes attributes;
};

struct FileSystemUsage {
  std::uint64_t total_bytes = 0;
  std::uint64_t free_bytes = 0;
  std::uint64_t available_bytes = 0;  ///< to this user
  std::uint64_t total_files = 0;
  std::uint64_t free_files = 0;
  std::uint64_t available_files = 0;
};

struct FileSystemLimits {
  std::uint32_t max_links = 0;
  std::uint32_t max_name = 0;
  bool case_insensitive = false;
};

struct ExportEntry {
  std::string path;
  std::vector<std::string> clients;  ///< none means all
};

/// Told how many more bytes have been moved, on the client's thread. Throwing ends the operation.
using Progress = std::function<void(std::size_t)>;

/// When a write completes.
enum class Durability : std::uint8_t {
  stable,    ///< once the data would survive a crash of the server
  unstable,  ///< at the server's reply; sync() then makes it stable, or says that it was lost
};

}  // namespace keyhole

#pragma GCC visibility pop
