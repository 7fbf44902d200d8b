#pragma once

#include <memory>

#include "keyhole/rpcrdma/nfs3/wire/binding.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"
#include "keyhole/server/exec/workers.hpp"
#include "keyhole/server/exports/export_set.hpp"
#include "keyhole/server/nfs3/recent_writes.hpp"
#include "keyhole/server/vfs/fs_error.hpp"
#include "keyhole/server/vfs/open_file.hpp"

namespace keyhole::server {

/// Why the export's rules shut a call out; Status::ok if they do not. `options` may be null.
nfs3::Status check_origin(const rpc::ServerCall& call, const ExportOptions* options) noexcept;

/// One NFS call that has been let in, and what a procedure needs to run it.
struct Request {
  Request(rpc::ServerCall& served, const ExportSet& table, const ExportSet::Target& target,
          const ExportOptions& rule)
      : call(served),
        exports(table),
        exported(*target.exported),
        subject(target.file),
        options(rule),
        caller(served.header(), rule) {}

  /// The file of the call's first handle, and that of a second, which must be in the same export.
  Node find_subject() const { return exported.tree.find(subject); }
  Node find(const nfs3::FileHandle& handle) const;
  /// Sets `file`. Only on a worker.
  void open_subject(OpenFor purpose);

  nfs3::Attributes attributes_of(const Node& node) const noexcept {
    return exported.attributes_of(node);
  }
  void require_writable() const { require(options.writable, nfs3::Status::read_only); }

  /// Starts a successful reply. `more` is the room for what is to follow `success`.
  template <class Success>
  xdr::Writer& succeed(const Success& success, std::size_t more = 0) {
    xdr::Writer& out = call.begin_results(nfs3::max_fixed_results + more);
    xdr::encode(out, nfs3::Status::ok, success);
    return out;
  }

  rpc::ServerCall& call;
  const ExportSet& exports;
  Export& exported;
  FileKey subject;
  const ExportOptions& options;
  Credentials caller;

  Workers* workers = nullptr;            ///< once it has been passed to them
  std::shared_ptr<const OpenFile> file;  ///< the subject, if it is open
  bool opened = false;                   ///< the procedure opened `file`, which is worth keeping
  std::size_t bytes_read = 0;
  std::size_t bytes_written = 0;
  DuplicateRequestCache::Key key;
  std::optional<RecentWrites::Mark> write_mark;
  bool wrote_all = false;  ///< and made it as stable as was asked
  std::string complaint;   ///< for the log
};

/// Records a file's state before and after a change, even one that fails part of the way.
class WccRecorder : NonMovable {
 public:
  WccRecorder(Export& exported, FileId file, int descriptor, nfs3::WccData& change) noexcept;
  WccRecorder(Export& exported, const Node& node, nfs3::WccData& change) noexcept
      : WccRecorder(exported, node.id(), node.descriptor.get(), change) {}
  ~WccRecorder() { finish(); }

  /// As the change starts. Its mode is 0 if it could not be read.
  const struct stat& before() const noexcept { return before_; }
  /// Best before any sync, so that other requests have the least time to overlap.
  const nfs3::WccData& finish() noexcept;

 private:
  const Export& export_;
  int descriptor_;
  nfs3::WccData& change_;
  std::optional<WccRaceDetector::Ticket> ticket_;
  struct stat before_{};
};

}  // namespace keyhole::server
