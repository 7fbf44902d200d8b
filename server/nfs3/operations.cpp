#include "keyhole/server/nfs3/operations.hpp"

namespace keyhole::server {
namespace {

using Table = std::array<Operation, nfs3::procedure_names.size()>;

template <class Failure>
void fail(rpc::ServerCall& call, nfs3::Status status, const Failure& failure) {
  xdr::encode(call.begin_results(nfs3::max_fixed_results), status, failure);
}

template <class Procedure, Body<Procedure>& body>
nfs3::Status run(Request& request) {
  xdr::Reader& in = request.call.arguments();
  const auto arguments = xdr::decode<typename Procedure::Arguments>(in);
  typename Procedure::Failure failure{};
  try {
    if (in.ok()) body(request, arguments, failure);
  } catch (const FsError& error) {
    request.complaint = error.complaint();
    fail(request.call, status_of(error), failure);
    return status_of(error);
  }
  if (!in.ok()) request.call.reject(rpc::Rejection::garbage_arguments);
  return nfs3::Status::ok;
}

template <class Procedure, Body<Procedure>& body>
constexpr void add(Table& table, Operation::Effect effect = Operation::Effect::none,
                   std::optional<OpenFor> uses = std::nullopt, FastPath* fast_path = nullptr) {
  const auto refuse = [](rpc::ServerCall& call, nfs3::Status status) {
    fail(call, status, typename Procedure::Failure{});
  };
  table[Procedure::procedure.number] = {run<Procedure, body>, refuse, effect, uses, fast_path};
}

constexpr Table operations = [] {
  using enum Operation::Effect;
  Table table{};
  add<nfs3::GetAttr, get_attributes>(table, none, OpenFor::attributes, try_get_attributes);
  add<nfs3::SetAttr, set_attributes>(table, changes);
  add<nfs3::Lookup, lookup>(table);
  add<nfs3::CheckAccess, check_access>(table);
  add<nfs3::ReadLink, read_link>(table);
  add<nfs3::Read, read>(table, none, OpenFor::reading, try_read);
  add<nfs3::Write, write>(table, writes, OpenFor::writing);
  add<nfs3::Create, create>(table, changes);
  add<nfs3::MakeDirectory, make_directory>(table, changes);
  add<nfs3::MakeSymlink, make_symlink>(table, changes);
  add<nfs3::MakeNode, make_node>(table, changes);
  add<nfs3::Remove, remove>(table, changes);
  add<nfs3::RemoveDirectory, remove_directory>(table, changes);
  add<nfs3::Rename, rename>(table, changes);
  add<nfs3::Link, link>(table, changes);
  add<nfs3::ReadDirectory, read_directory>(table);
  add<nfs3::ReadDirectoryPlus, read_directory_plus>(table);
  add<nfs3::FileSystemStatus, file_system_status>(table);
  add<nfs3::FileSystemInfo, file_system_info>(table);
  add<nfs3::PathConf, path_conf>(table);
  add<nfs3::Commit, commit>(table, syncs, OpenFor::writing);
  table[nfs3::ReadDirectory::procedure.number].is_lengthy = true;
  table[nfs3::ReadDirectoryPlus::procedure.number].is_lengthy = true;
  return table;
}();

}  // namespace

const Operation* find_operation(std::uint32_t number) noexcept {
  return number < operations.size() && operations[number].run != nullptr ? &operations[number]
                                                                         : nullptr;
}

}  // namespace keyhole::server
