#pragma once

#include <memory>
#include <vector>

#include "keyhole/registration/clock.hpp"
#include "keyhole/server/caller.hpp"
#include "keyhole/server/export.hpp"

namespace keyhole::server {

enum class OpenFor : std::uint8_t { reading, writing };

/// A regular file that one caller has been allowed to read or to write.
struct OpenFile {
  /// Throws Refusal.
  OpenFile(const Node& node, const Caller& opener, OpenFor wanted);

  /// Whether that permission still stands for a file that now has `current` status.
  bool is_current(const struct stat& current) const noexcept;

  FileId id;
  Caller caller;
  OpenFor purpose;
  io::FileDescriptor descriptor;
  struct stat status;  ///< when it was opened
  std::string path;
};

/// The files in use, so that a READ or WRITE need not find and open its file again. It belongs to
/// the event loop. A file is closed soon after its last use, and no timer runs while none is open.
class OpenFiles : NonMovable {
 public:
  OpenFiles(Clock& clock, const Export& exported);

  /// Null if it is not open, or may have left the export.
  const std::shared_ptr<const OpenFile>& find(const nfs3::FileHandle& handle, const Caller& caller,
                                              OpenFor purpose);
  void add(std::shared_ptr<const OpenFile> file);

 private:
  struct Entry {
    FileId id;
    std::shared_ptr<const OpenFile> file;
    TimePoint located;  // when its path was last seen to lead to it
    TimePoint used;
  };

  void close_idle();

  Clock& clock_;
  const Export& export_;
  std::vector<Entry> entries_;
  Timer sweep_;
};

}  // namespace keyhole::server
