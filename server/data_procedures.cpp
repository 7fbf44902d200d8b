#include <sys/uio.h>

#include "keyhole/server/procedures.hpp"

namespace keyhole::server {
namespace {

using nfs3::Status;

bool still_allowed(const OpenFile& file, struct stat& status) noexcept {
  return ::fstat(file.descriptor.get(), &status) == 0 && file.is_current(status);
}

// The file that the loop had open, if that will still do. Sets `status`.
const OpenFile& open_file(Request& request, const nfs3::FileHandle& handle, OpenFor purpose,
                          struct stat& status) {
  if (!request.file || !still_allowed(*request.file, status)) {
    const Node node = request.exported.find(handle);
    status = node.status;
    request.file = std::make_shared<OpenFile>(node, request.caller, purpose);
    request.opened = true;
  }
  return *request.file;
}

// Starts a READ's reply, and returns where its data goes.
Extent begin_read_reply(Request& request, const nfs3::Read::Arguments& arguments,
                        xdr::Writer*& out) {
  // No file reaches beyond the greatest offset, and the kernel refuses a range that does.
  const std::uint64_t possible = INT64_MAX - std::min<std::uint64_t>(arguments.offset, INT64_MAX);
  const std::size_t count =
      std::min<std::uint64_t>({arguments.count, nfs3::max_transfer, possible});
  out = &request.call.begin_results(nfs3::max_fixed_results + count);
  return request.call.payload_room(count, nfs3::read_results_size);
}

bool reaches_end(const struct stat& status, std::uint64_t offset, std::size_t size) noexcept {
  return offset + size >= static_cast<std::uint64_t>(status.st_size);
}

void finish_read_reply(Request& request, xdr::Writer& out, const struct stat& status,
                       std::uint64_t offset, Extent data) {
  xdr::encode(out, Status::ok,
              nfs3::Read::Success{to_attributes(status), static_cast<std::uint32_t>(data.size()),
                                  reaches_end(status, offset, data.size())});
  request.call.put_payload(data);
}

// A short write is not an error: the client sends the rest, and then learns the reason.
std::uint32_t write_data(const OpenFile& file, std::uint64_t offset, xdr::Bytes data) {
  require(offset <= INT64_MAX - data.size(), Status::file_too_large);
  return static_cast<std::uint32_t>(
      check(::pwrite(file.descriptor.get(), data.data(), data.size(), static_cast<off_t>(offset))));
}

nfs3::Change change_since(const struct stat& before, const OpenFile& file) noexcept {
  struct stat after{};
  if (::fstat(file.descriptor.get(), &after) != 0) return {};
  return {ChangeRecorder::before(to_attributes(before)), to_attributes(after)};
}

// Writing as root would leave these set.
bool has_set_id_bits(const struct stat& status) noexcept {
  return (status.st_mode & (S_ISUID | S_ISGID)) != 0;
}

}  // namespace

bool try_read(Request& request, const OpenFile& file, const nfs3::Read::Arguments& arguments) {
  xdr::Writer* out = nullptr;
  const Extent room = begin_read_reply(request, arguments, out);
  if (room.empty()) return false;
  // tmpfs refuses RWF_NOWAIT, and has no need of it.
  const iovec target{room.data(), room.size()};
  const ssize_t result =
      ::preadv2(file.descriptor.get(), &target, 1, static_cast<off_t>(arguments.offset),
                request.exported.in_memory() ? 0 : RWF_NOWAIT);
  struct stat status{};
  if (result < 0 || !still_allowed(file, status)) return false;
  const auto size = static_cast<std::size_t>(result);
  if (size < room.size() && !reaches_end(status, arguments.offset, size)) return false;
  finish_read_reply(request, *out, status, arguments.offset, room.first(size));
  return true;
}

void read(Request& request, const nfs3::Read::Arguments& arguments, nfs3::OnlyAttributes& failure) {
  struct stat status{};
  const int descriptor =
      open_file(request, arguments.file, OpenFor::reading, status).descriptor.get();
  failure.attributes = to_attributes(status);
  xdr::Writer* out = nullptr;
  const Extent room = begin_read_reply(request, arguments, out);

  std::size_t size = 0;
  while (size < room.size()) {
    const ssize_t more = check(::pread(descriptor, &room[size], room.size() - size,
                                       static_cast<off_t>(arguments.offset + size)));
    if (more == 0) break;
    size += static_cast<std::size_t>(more);
  }
  check(::fstat(descriptor, &status));
  finish_read_reply(request, *out, status, arguments.offset, room.first(size));
}

bool try_write(Request& request, const OpenFile& file, const nfs3::Write::Arguments& arguments,
               xdr::Bytes data) {
  struct stat before{};
  if (arguments.stability != nfs3::Stability::unstable || data.size() != arguments.count ||
      !still_allowed(file, before) || has_set_id_bits(before)) {
    return false;
  }
  const nfs3::Verifier verifier = request.exported.write_verifier();
  try {
    const std::uint32_t count = write_data(file, arguments.offset, data);
    request.succeed(
        nfs3::Write::Success{change_since(before, file), count, arguments.stability, verifier});
  } catch (const Refusal&) {
    return false;
  }
  return true;
}

void write(Request& request, const nfs3::Write::Arguments& arguments, nfs3::Change& failure) {
  xdr::Reader& in = request.call.arguments();
  const xdr::Bytes data = in.opaque();
  if (data.size() != arguments.count || arguments.stability > nfs3::Stability::file_sync) in.fail();
  if (!in.ok()) return;
  request.require_writable();

  struct stat before{};
  const OpenFile& file = open_file(request, arguments.file, OpenFor::writing, before);
  // Read first, so that a sync that fails after this write is seen to change it.
  const nfs3::Verifier verifier = request.exported.write_verifier();
  try {
    std::optional<Caller::Impersonation> as_caller;
    if (has_set_id_bits(before)) as_caller.emplace(request.caller);
    const std::uint32_t count = write_data(file, arguments.offset, data);
    request.exported.sync(file.descriptor.get(), arguments.stability);
    request.succeed(
        nfs3::Write::Success{change_since(before, file), count, arguments.stability, verifier});
  } catch (const Refusal&) {
    failure = change_since(before, file);
    throw;
  }
}

void commit(Request& request, const nfs3::Commit::Arguments& arguments, nfs3::Change& failure) {
  Node node = request.exported.find(arguments.file);
  ChangeRecorder change(node, failure);
  require(node.is_regular(), node.is_directory() ? Status::is_a_directory : Status::invalid);
  request.exported.sync(node);
  request.succeed(nfs3::Commit::Success{change.finish(), request.exported.write_verifier()});
}

}  // namespace keyhole::server
