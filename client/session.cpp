// Setting a session up, and what concerns one file at a time. Names are in session_names.cpp.

#include <bit>

#include "keyhole/client/core/session_state.hpp"
#include "keyhole/client/net/remote_call.hpp"
#include "keyhole/client/nfs3/mounting.hpp"
#include "keyhole/registration/pin_budget.hpp"

namespace keyhole::client {
namespace {

// The pool is pinned as a whole, so it leaves half of the budget for all else.
std::size_t default_pool_size(const ClientOptions& options) {
  const bool may_use_verbs =
      options.rdma.fabric.value_or(fabric::Kind::verbs) == fabric::Kind::verbs;
  const Pinning pinning =
      options.rdma.pinning.value_or(may_use_verbs ? Pinning::pinned : Pinning::on_demand);
  const bool may_pin = options.protocol == Protocol::rdma && pinning == Pinning::pinned;
  return std::clamp(may_pin ? pin_budget::limit() / 2 : SIZE_MAX, 64 * KiB, 16 * MiB);
}

std::uint32_t transfer_size(std::optional<std::uint32_t> asked, std::uint32_t server_limit,
                            const std::optional<rpc::ConnectionInfo>& connection) {
  std::size_t size = asked.value_or(nfs3::max_transfer);
  if (!asked && connection && connection->rdma && connection->rdma->pinning == Pinning::pinned) {
    size = std::clamp(std::bit_floor(pin_budget::limit() / 8), page_size(), size);
  }
  return std::clamp<std::uint32_t>(
      server_limit, 1,
      static_cast<std::uint32_t>(std::clamp<std::size_t>(size, 1, nfs3::max_transfer)));
}

Transfer::Kind kind_of(Durability durability) {
  return durability == Durability::stable ? Transfer::Kind::stable_write
                                          : Transfer::Kind::unstable_write;
}

}  // namespace

Session::State::State(io::EventLoop& event_loop, Url target)
    : loop(event_loop),
      url(std::move(target)),
      memory([this](const std::function<void()>& change) {
        if (!process.is_inherited()) loop.exclusively(change);
      }),
      pool(url.options.pool_size.value_or(default_pool_size(url.options)), url.options.huge_pages),
      known_pool(memory, pool),
      connections(loop, url, memory),
      has_readdirplus(url.options.readdirplus) {}

Connections& Session::State::writable() {
  if (url.options.read_only)
    throw_if(explain(errno_error(EROFS), "the client is read-only; leave out the option ro"));
  return mounted();
}

Connections& Session::State::mounted() {
  connections.nfs();
  if (!root) throw_if(explain(errno_error(ENOTCONN), "the client must be mounted first"));
  return connections;
}

Session::Session(io::EventLoop& loop, Url url)
    : state_(std::make_unique<State>(loop, std::move(url))) {}

Session::~Session() { close(); }

void Session::require_own_process() const {
  if (is_inherited()) {
    throw std::system_error(
        errno_error(ECHILD),
        "this client belongs to the parent process; make a new one after fork()");
  }
}

bool Session::is_inherited() const noexcept { return state_->process.is_inherited(); }
io::EventLoop& Session::loop() const noexcept { return state_->loop; }
const Url& Session::url() const noexcept { return state_->url; }
BufferPool& Session::buffers() const noexcept { return state_->pool; }
MemoryRegistry& Session::memory() const noexcept { return state_->memory; }

ClientStatistics Session::statistics() const {
  const Connections& connections = state_->connections;
  return {connections.connected() ? connections.nfs().current_info() : std::nullopt,
          state_->read_size, state_->write_size, connections.counters()};
}

std::size_t Session::read_size() const noexcept { return state_->read_size; }
std::size_t Session::write_size() const noexcept { return state_->write_size; }

const std::string& Session::export_path() const noexcept { return state_->export_path; }
SessionResources& Session::resources() const noexcept { return state_->resources; }

void Session::cancel(io::OperationId operation) {
  state_->resources.waiters.cancel(operation);
  state_->connections.cancel(operation);
}

void Session::close() {
  state_->connections.close();
  state_->resources.waiters.close();
  state_->known_pool = {};
}

io::Task<> Session::ping() {
  if (!state_->connections.connected()) {
    co_await state_->connections.connect();
    co_return;
  }
  RemoteCall null(state_->connections.nfs(), nfs3::Null::procedure);
  co_await null.perform();
}

io::Task<std::vector<ExportEntry>> Session::exports() {
  co_await state_->connections.connect();
  co_return co_await list_exports(state_->connections, state_->url);
}

io::Task<> Session::mount(MountRecord record) {
  State& state = *state_;
  co_await state.connections.connect();
  MountedExport mounted = co_await mount_export(state.connections, state.url, record);
  rpc::Client& nfs = state.connections.nfs();
  try {
    const auto limits = co_await call<nfs3::FileSystemInfo>(nfs, {mounted.root});
    const auto attributes = co_await call<nfs3::GetAttr>(nfs, {mounted.root});
    state.read_size = transfer_size(state.url.options.read_size, limits.read.most, nfs.info());
    state.write_size = transfer_size(state.url.options.write_size, limits.write.most, nfs.info());
    state.root = File(mounted.root, attributes);
  } catch (const std::system_error& failure) {
    throw std::system_error(with_refusal_remedy(failure.code(), nfs, state.url));
  }
  state.export_path = std::move(mounted.path);
}

io::Task<> Session::unmount() {
  return unmount_export(state_->connections, state_->url, state_->export_path);
}

io::Task<> Session::switch_strategy(std::string name) {
  if (url().options.protocol != Protocol::rdma) {
    throw_error(Errc::unsupported,
                "proto=tcp registers no memory, so it has no strategy to switch");
  }
  ClientOptions parsed;
  parsed.set("registration", name);
  state_->connections.nfs();
  const std::vector<rpc::Client*> clients = state_->connections.all_nfs();
  for (rpc::Client* client : clients) {
    RemoteCall null(*client, nfs3::Null::procedure);
    null.new_strategy = parsed.rdma.strategy.name;
    co_await null.perform();
  }
}

io::Task<nfs3::Attributes> Session::stat(File file) {
  co_return co_await call<nfs3::GetAttr>(state_->target(file), {file.handle()});
}

io::Task<nfs3::Attributes> Session::set_attributes(File file, nfs3::NewAttributes attributes) {
  const nfs3::WccData change =
      co_await call<nfs3::SetAttr>(state_->target_to_change(file), {file.handle(), attributes});
  if (change.after) co_return *change.after;
  co_return co_await stat(file);
}

io::Task<Permissions> Session::access(File file, std::uint32_t rights) {
  const auto granted =
      co_await call<nfs3::CheckAccess>(state_->target(file), {file.handle(), rights});
  if (granted.attributes) co_return Permissions{granted.rights & rights, *granted.attributes};
  const nfs3::Attributes attributes = co_await stat(file);
  co_return Permissions{granted.rights & rights, attributes};
}

io::Task<FileSystemUsage> Session::usage(File file) {
  const auto found = co_await call<nfs3::FileSystemStatus>(state_->target(file), {file.handle()});
  co_return FileSystemUsage{found.total_bytes, found.free_bytes, found.available_bytes,
                            found.total_files, found.free_files, found.available_files};
}

io::Task<FileSystemLimits> Session::limits(File file) {
  const auto found = co_await call<nfs3::PathConf>(state_->target(file), {file.handle()});
  co_return FileSystemLimits{found.max_links, found.max_name, found.case_insensitive};
}

io::Task<std::size_t> Session::read(File file, std::uint64_t offset, Extent memory) {
  co_return co_await read(std::move(file), offset, Extents(&memory, 1));
}

io::Task<std::size_t> Session::read(File file, std::uint64_t offset, Extents memory) {
  Transfer transfer({state_->mounted(), state_->pieces, state_->read_size}, Transfer::Kind::read,
                    file, offset, memory);
  if (!transfer.empty()) co_await io::suspend(transfer);
  co_return transfer.result();
}

io::Task<std::size_t> Session::write(File file, std::uint64_t offset, Extent memory,
                                     Durability durability) {
  co_return co_await write(std::move(file), offset, Extents(&memory, 1), durability);
}

io::Task<std::size_t> Session::write(File file, std::uint64_t offset, Extents memory,
                                     Durability durability) {
  Transfer transfer({state_->writable(), state_->pieces, state_->write_size}, kind_of(durability),
                    file, offset, memory);
  if (!transfer.empty()) co_await io::suspend(transfer);
  co_return transfer.result();
}

const std::optional<nfs3::Attributes>& Session::attributes_after_read(const File& file) {
  return file.state().after_read;
}

// Every sync that began before a loss was reported fails, since the lost writes may be its
// caller's.
io::Task<> Session::sync(File file) {
  File::State& writes = file.state();
  const std::uint64_t covered = writes.unstable_writes;
  const std::uint64_t known_losses = writes.reported_losses;
  const std::optional<nfs3::Verifier> expected = writes.verifier;
  const auto committed = co_await call<nfs3::Commit>(state_->target(file), {file.handle()});

  // If the file's verifier has moved on, whoever moved it has counted the loss, if there was one.
  if (expected && *expected != committed.verifier && writes.verifier == expected) ++writes.losses;
  // Writes that were answered meanwhile may not be covered, so their verifier stays for next time.
  if (writes.unstable_writes == covered) writes.verifier.reset();
  if (writes.losses == known_losses) co_return;
  writes.reported_losses = writes.losses;
  throw_error(Errc::writes_lost,
              "the server restarted, and may have lost unstable writes; write them again");
}

}  // namespace keyhole::client
