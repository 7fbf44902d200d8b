#include "keyhole/server/nfs3/procedures.hpp"
#include "keyhole/server/nfs3/read_reply.hpp"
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
  const std::optional<std::size_t> size = reply.read_cached(file);
  if (!size) return false;
  const bool is_whole = size == reply.room().size();
  // The eof flag is set only from attributes that were fetched after the data was read.
  const bool shares =
      batch.status() != nullptr && is_whole && !reply.reaches_end(*batch.status(), *size);
  if (!shares && !batch.read_status()) return false;
  if (!reply.is_complete(*batch.status(), *size)) return false;
  reply.finish(*batch.status(), *size);
  return true;
}

void read(Request& request, const nfs3::Read::Arguments& arguments,
          nfs3::OnlyAttributes& /*failure*/) {
  const OpenFile& file = open_subject(request, OpenFor::reading);
  ReadReply reply(request, arguments);
  const std::size_t size = read_data(file, reply.offset(), reply.room());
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
