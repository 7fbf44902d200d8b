#include <algorithm>

#include "keyhole/server/nfs3/procedures.hpp"
#include "keyhole/server/vfs/data.hpp"

namespace keyhole::server {
namespace {

using nfs3::Status;

// Reuses the file from the FileCache if it is still valid, and otherwise opens it anew.
const OpenFile& open_subject(Request& request, OpenFor purpose) {
  struct stat status{};
  if (!request.file || !request.file->is_in_place(std::chrono::steady_clock::now()) ||
      !request.file->still_allowed(status)) {
    request.open_subject(purpose);
  }
  return *request.file;
}

// Puts the data where the transport will send it from.
class ReadReply {
 public:
  ReadReply(Request& request, const nfs3::Read::Arguments& arguments)
      : request_(request),
        offset_(arguments.offset),
        out_(request.call.begin_results(nfs3::max_fixed_results + count_of(arguments))),
        room_(request.call.payload_room(count_of(arguments), nfs3::read_results_size)) {}

  Extent room() const noexcept { return room_; }

  bool reaches_end(const struct stat& status, std::size_t size) const noexcept {
    return offset_ + size >= static_cast<std::uint64_t>(status.st_size);
  }

  void finish(const struct stat& status, std::size_t size) {
    xdr::encode(out_, Status::ok,
                nfs3::Read::Success{request_.attributes_of(status),
                                    static_cast<std::uint32_t>(size), reaches_end(status, size)});
    request_.call.put_payload(room_.first(size));
    request_.bytes_read = size;
  }

 private:
  // No file reaches beyond the greatest offset, and the kernel refuses a range that does.
  static std::size_t count_of(const nfs3::Read::Arguments& arguments) noexcept {
    const std::uint64_t possible = INT64_MAX - std::min<std::uint64_t>(arguments.offset, INT64_MAX);
    return std::min<std::uint64_t>({arguments.count, nfs3::max_transfer, possible});
  }

  Request& request_;
  std::uint64_t offset_;
  xdr::Writer& out_;
  Extent room_;
};

std::optional<SyncScope> sync_for(nfs3::Stability stability) noexcept {
  if (stability == nfs3::Stability::unstable) return std::nullopt;
  return stability == nfs3::Stability::data_sync ? SyncScope::data : SyncScope::file;
}

std::uint32_t note_written(Request& request, std::size_t count, xdr::Bytes data) noexcept {
  request.bytes_written = count;
  request.wrote_all = count == data.size();
  return static_cast<std::uint32_t>(count);
}

}  // namespace

bool try_read(Request& request, const OpenFile& file, Batch& batch) {
  xdr::Reader in = request.call.arguments();
  const auto arguments = xdr::decode<nfs3::Read::Arguments>(in);
  ReadReply reply(request, arguments);
  if (!in.ok() || reply.room().empty()) return false;
  const std::optional<std::size_t> size = read_cached(file, arguments.offset, reply.room());
  if (!size) return false;
  const bool is_whole = size == reply.room().size();
  // The eof flag is set only from attributes that were fetched after the data was read.
  const bool shares =
      batch.status() != nullptr && is_whole && !reply.reaches_end(*batch.status(), *size);
  if (!shares && !batch.read_status()) return false;
  if (!is_whole && !reply.reaches_end(*batch.status(), *size)) return false;
  reply.finish(*batch.status(), *size);
  return true;
}

void read(Request& request, const nfs3::Read::Arguments& arguments,
          nfs3::OnlyAttributes& /*failure*/) {
  const OpenFile& file = open_subject(request, OpenFor::reading);
  ReadReply reply(request, arguments);
  const std::size_t size = read_data(file, arguments.offset, reply.room());
  struct stat status{};
  check(::fstat(file.descriptor.get(), &status));
  reply.finish(status, size);
}

std::optional<std::uint32_t> try_write(Request& request, const OpenFile& file,
                                       const struct stat& status) noexcept {
  xdr::Reader in = request.call.arguments();
  const auto arguments = xdr::decode<nfs3::Write::Arguments>(in);
  const xdr::Bytes data = in.opaque();
  if (!in.ok() || data.size() != arguments.count) return std::nullopt;
  const std::optional<std::size_t> count = write_as_server(file, status, arguments.offset, data);
  return count ? std::optional(note_written(request, *count, data)) : std::nullopt;
}

void write(Request& request, const nfs3::Write::Arguments& arguments, nfs3::WccData& record) {
  xdr::Reader& in = request.call.arguments();
  const xdr::Bytes data = in.opaque();
  if (data.size() != arguments.count || arguments.stability > nfs3::Stability::file_sync) in.fail();
  if (!in.ok()) return;
  request.caller.require_writable();
  const OpenFile& file = open_subject(request, OpenFor::writing);
  // The write verifier is read first, so that a sync failure after this write makes it outdated.
  const nfs3::Verifier verifier = verifier_of(request.volume);
  ReportedWcc wcc(request, record);
  const std::size_t count =
      write_data(file, arguments.offset, data, sync_for(arguments.stability), wcc);
  request.succeed(nfs3::Write::Success{wcc.report(), note_written(request, count, data),
                                       arguments.stability, verifier});
}

void commit(Request& request, const nfs3::Commit::Arguments& /*arguments*/,
            nfs3::WccData& /*failure*/) {
  request.caller.require_writable();
  Wcc wcc;
  commit_data(open_subject(request, OpenFor::writing), wcc);
  request.succeed(nfs3::Commit::Success{to_wire(request.volume, wcc), verifier_of(request.volume)});
}

}  // namespace keyhole::server
