#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "keyhole/server/nfs3/procedures.hpp"

namespace keyhole::server {
namespace {

using nfs3::Status;

// The file that the loop had open, if that will still do.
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
                nfs3::Read::Success{request_.exported.attributes_of(status),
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

// A short write is not an error: the client sends the rest, and then learns the reason.
std::uint32_t write_data(Request& request, const OpenFile& file, std::uint64_t offset,
                         xdr::Bytes data) {
  require(offset <= INT64_MAX - data.size(), Status::file_too_large);
  request.bytes_written = static_cast<std::size_t>(
      check(::pwrite(file.descriptor.get(), data.data(), data.size(), static_cast<off_t>(offset))));
  return static_cast<std::uint32_t>(request.bytes_written);
}

// Writing as root would leave these set.
bool has_set_id_bits(const struct stat& status) noexcept {
  return (status.st_mode & (S_ISUID | S_ISGID)) != 0;
}

}  // namespace

bool try_read(Request& request, const OpenFile& file, Batch& batch) {
  xdr::Reader in = request.call.arguments();
  const auto arguments = xdr::decode<nfs3::Read::Arguments>(in);
  ReadReply reply(request, arguments);
  if (!in.ok() || reply.room().empty()) return false;
  // tmpfs refuses RWF_NOWAIT, and has no need of it.
  const iovec target{reply.room().data(), reply.room().size()};
  const ssize_t result =
      ::preadv2(file.descriptor.get(), &target, 1, static_cast<off_t>(arguments.offset),
                request.exported.tree.file_system().in_memory ? 0 : RWF_NOWAIT);
  if (result < 0) return false;
  const auto size = static_cast<std::size_t>(result);
  // Where the file ends is always found out after the read.
  const bool shares = batch.status() != nullptr && size == target.iov_len &&
                      !reply.reaches_end(*batch.status(), size);
  if (!shares && !batch.read_status()) return false;
  const struct stat& status = *batch.status();
  if (size < target.iov_len && !reply.reaches_end(status, size)) return false;
  reply.finish(status, size);
  return true;
}

void read(Request& request, const nfs3::Read::Arguments& arguments,
          nfs3::OnlyAttributes& /*failure*/) {
  const int descriptor = open_subject(request, OpenFor::reading).descriptor.get();
  ReadReply reply(request, arguments);
  const Extent room = reply.room();
  std::size_t size = 0;
  while (size < room.size()) {
    const ssize_t more = check(::pread(descriptor, &room[size], room.size() - size,
                                       static_cast<off_t>(arguments.offset + size)));
    if (more == 0) break;
    size += static_cast<std::size_t>(more);
  }
  struct stat status{};
  check(::fstat(descriptor, &status));
  reply.finish(status, size);
}

std::optional<std::uint32_t> try_write(Request& request, const OpenFile& file,
                                       const struct stat& status) noexcept {
  xdr::Reader in = request.call.arguments();
  const auto arguments = xdr::decode<nfs3::Write::Arguments>(in);
  const xdr::Bytes data = in.opaque();
  if (!in.ok() || !request.options.writable || data.size() != arguments.count ||
      !file.allowed_with(status) || has_set_id_bits(status)) {
    return std::nullopt;
  }
  try {
    const std::uint32_t count = write_data(request, file, arguments.offset, data);
    request.wrote_all = count == data.size();
    return count;
  } catch (const FsError&) {
    return std::nullopt;
  }
}

void write(Request& request, const nfs3::Write::Arguments& arguments, nfs3::WccData& record) {
  xdr::Reader& in = request.call.arguments();
  const xdr::Bytes data = in.opaque();
  if (data.size() != arguments.count || arguments.stability > nfs3::Stability::file_sync) in.fail();
  if (!in.ok()) return;
  request.require_writable();
  const OpenFile& file = open_subject(request, OpenFor::writing);

  // Both come first, so that a sync that fails after this write is seen to.
  const nfs3::Verifier verifier = request.exported.syncer.write_verifier();
  std::optional<Syncer::Watch> watch;
  if (arguments.stability != nfs3::Stability::unstable)
    watch.emplace(request.exported.syncer, file.id);

  std::uint32_t count = 0;
  {
    const WccRecorder recorder(request.exported, file.id, file.descriptor.get(), record);
    std::optional<Credentials::Impersonation> as_caller;
    if (has_set_id_bits(recorder.before())) as_caller.emplace(request.caller);
    count = write_data(request, file, arguments.offset, data);
  }
  if (watch) watch->sync(file.descriptor.get(), arguments.stability);
  request.wrote_all = count == data.size();
  request.succeed(nfs3::Write::Success{record, count, arguments.stability, verifier});
}

// The whole file, since Linux has no way to make only a range durable.
void commit(Request& request, const nfs3::Commit::Arguments& /*arguments*/,
            nfs3::WccData& /*failure*/) {
  request.require_writable();
  const OpenFile& file = open_subject(request, OpenFor::writing);
  Syncer& syncer = request.exported.syncer;
  Syncer::Watch(syncer, file.id).sync(file.descriptor.get(), nfs3::Stability::file_sync);
  nfs3::Commit::Success success{.verifier = syncer.write_verifier()};
  WccRecorder(request.exported, file.id, file.descriptor.get(), success.file).finish();
  request.succeed(success);
}

}  // namespace keyhole::server
