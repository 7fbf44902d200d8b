#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "keyhole/rpcrdma/nfs3/types.hpp"

namespace keyhole {

namespace client {
class Transfer;
class Session;
}  // namespace client

/// A file, folder or link on the server. Copies are cheap, and share what a descriptor's would: the
/// knowledge of which unstable writes have yet to be synced.
class File {
 public:
  File() = default;
  File(const nfs3::FileHandle& handle, const nfs3::Attributes& attributes)
      : state_(std::make_shared<State>(State{.handle = handle, .attributes = attributes})) {}

  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// These throw std::logic_error on an empty File.
  const nfs3::FileHandle& handle() const { return state().handle; }
  /// As they were when the file was found or made.
  const nfs3::Attributes& attributes() const { return state().attributes; }
  nfs3::FileType type() const { return attributes().type; }

 private:
  friend class client::Transfer;
  friend class client::Session;

  struct State {
    nfs3::FileHandle handle;
    nfs3::Attributes attributes;
    std::optional<nfs3::Verifier> verifier;  // of the server that holds the unsynced writes
    std::uint64_t unstable_writes = 0;
    bool writes_lost = false;
  };

  State& state() const {
    if (!state_) throw std::logic_error("this File is empty");
    return *state_;
  }

  std::shared_ptr<State> state_;
};

struct DirectoryEntry {
  std::string name;  ///< never empty, "." or "..", and without a slash or a NUL
  File file;         ///< empty if the server lists the name, but will not look it up
};

/// When a write completes.
enum class Durability : std::uint8_t {
  stable,    ///< once the data would survive a crash of the server
  unstable,  ///< at the server's reply; sync() then makes it stable, or says that it was lost
};

enum class FollowLink : std::uint8_t { yes, no };

}  // namespace keyhole
