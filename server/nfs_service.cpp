#include "keyhole/server/nfs_service.hpp"

#include "keyhole/server/procedures.hpp"

namespace keyhole::server {
namespace {

// No flag asks a buffered write not to wait. So small ones are tried on the loop, and after one has
// been slow they all go to the workers for a while.
constexpr std::size_t small_write = 64 * KiB;
constexpr Duration slow_write = std::chrono::milliseconds(2);
constexpr Duration pause_after_slow_write = std::chrono::seconds(1);

constexpr std::size_t procedure_count = 22;
using Table = std::array<Workers::Procedure, procedure_count>;

template <class Procedure, Body<Procedure>& body>
constexpr void add(Table& table) {
  table[Procedure::procedure.number] = run_procedure<Procedure, body>;
}

constexpr Table procedures = [] {
  Table table{};
  add<nfs3::GetAttr, get_attributes>(table);
  add<nfs3::SetAttr, set_attributes>(table);
  add<nfs3::Lookup, lookup>(table);
  add<nfs3::CheckAccess, check_access>(table);
  add<nfs3::ReadLink, read_link>(table);
  add<nfs3::Read, read>(table);
  add<nfs3::Write, write>(table);
  add<nfs3::Create, create>(table);
  add<nfs3::MakeDirectory, make_directory>(table);
  add<nfs3::MakeSymlink, make_symlink>(table);
  add<nfs3::Remove, remove>(table);
  add<nfs3::RemoveDirectory, remove_directory>(table);
  add<nfs3::Rename, rename>(table);
  add<nfs3::ReadDirectory, read_directory>(table);
  add<nfs3::ReadDirectoryPlus, read_directory_plus>(table);
  add<nfs3::FileSystemStatus, file_system_status>(table);
  add<nfs3::FileSystemInfo, file_system_info>(table);
  add<nfs3::PathConf, path_conf>(table);
  add<nfs3::Commit, commit>(table);
  return table;
}();

}  // namespace

void NfsService::serve(rpc::ServerCall& call) {
  const std::uint32_t number = call.header().procedure.number;
  if (number == nfs3::Null::procedure.number) {
    call.begin_results(0);
    return call.reply();
  }
  if (number >= procedure_count || procedures[number] == nullptr) {
    call.reject(rpc::Rejection::procedure_unavailable);
    return call.reply();
  }

  Request request(call, export_);
  if ((number == nfs3::Read::procedure.number && read_on_loop(request)) ||
      (number == nfs3::Write::procedure.number && write_on_loop(request))) {
    return call.reply();
  }
  workers_.run(std::move(request), procedures[number]);
}

bool NfsService::read_on_loop(Request& request) {
  xdr::Reader in = request.call.arguments();
  const auto arguments = xdr::decode<nfs3::Read::Arguments>(in);
  if (!in.ok()) return false;
  const auto& file = open_files_.find(arguments.file, request.caller, OpenFor::reading);
  if (file && try_read(request, *file, arguments)) return true;
  request.file = file;
  return false;
}

bool NfsService::write_on_loop(Request& request) {
  xdr::Reader in = request.call.arguments();
  const auto arguments = xdr::decode<nfs3::Write::Arguments>(in);
  const xdr::Bytes data = in.opaque();
  if (!in.ok()) return false;
  const auto& file = open_files_.find(arguments.file, request.caller, OpenFor::writing);

  const TimePoint start = std::chrono::steady_clock::now();
  if (file && data.size() <= small_write && start >= writes_blocked_until_ &&
      try_write(request, *file, arguments, data)) {
    const TimePoint end = std::chrono::steady_clock::now();
    if (end - start > slow_write) writes_blocked_until_ = end + pause_after_slow_write;
    return true;
  }
  request.file = file;
  return false;
}

}  // namespace keyhole::server
