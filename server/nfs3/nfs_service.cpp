#include "keyhole/server/nfs3/nfs_service.hpp"

#include "keyhole/server/nfs3/write_batch.hpp"

namespace keyhole::server {
namespace {

using Effect = Operation::Effect;

constexpr Duration complaint_interval = std::chrono::seconds(10);

}  // namespace

NfsService::NfsService(Resources resources)
    : loop_(resources.loop),
      exports_(resources.exports),
      drc_(resources.drc),
      recent_writes_(resources.recent_writes),
      workers_(resources.workers),
      disk_reads_(resources.disk_reads),
      standby_(resources.standby),
      log_(std::move(resources.log)),
      file_cache_(loop_, resources.most_open_files) {}

NfsService::~NfsService() = default;

ServerStatistics::Loop NfsService::statistics() const {
  ServerStatistics::Loop statistics = statistics_;
  statistics.open_files = file_cache_.size();
  return statistics;
}

void NfsService::serve(rpc::ServerCall& call) {
  const std::uint32_t number = call.header().procedure.number;
  if (number < statistics_.calls.size()) ++statistics_.calls[number];
  if (const Operation* operation = find_operation(number)) return serve(call, *operation);
  if (number == nfs3::Null::procedure.number) {
    call.begin_results(0);
  } else {
    call.reject(rpc::Rejection::procedure_unavailable);
  }
  call.reply();
}

void NfsService::serve(rpc::ServerCall& call, const Operation& operation) {
  // Every procedure's arguments start with a handle, which names the export.
  xdr::Reader in = call.arguments();
  const auto target = exports_->resolve(xdr::decode<nfs3::FileHandle>(in).bytes());
  const ExportOptions* options = target ? target->exported->options_for(call.peer()) : nullptr;
  const nfs3::Status refusal = target ? check_origin(call, options) : nfs3::Status::stale;
  if (refusal != nfs3::Status::ok) {
    ++statistics_.calls_refused;
    in.ok() ? operation.refuse(call, refusal) : call.reject(rpc::Rejection::garbage_arguments);
    return call.reply();
  }

  Request request(call, *exports_, *target, *options);
  if (operation.effect == Effect::writes && answer_if_written_already(request)) return call.reply();
  if (operation.uses) {
    const FileCache::File& file =
        file_cache_.find(request.volume, request.subject.id, request.caller, *operation.uses);
    // On a file system that is not local, such as FUSE, even fstat() may block.
    if (file && request.volume.tree.file_system().local &&
        (operation.effect == Effect::writes ? try_batching(request, operation, file)
                                            : try_fast_path(request, operation, file))) {
      return;
    }
    request.file = file;
  }
  const bool reads_disk =
      request.file && operation.uses == OpenFor::reading && request.volume.tree.file_system().local;
  Deferred& deferred = deferred_.take(*this).take(std::move(request), operation);
  reads_disk ? deferred.read_from_disk() : deferred.run_procedure();
}

bool NfsService::answer_if_written_already(Request& request) {
  const nfs3::Verifier verifier = verifier_of(request.volume);
  request.key = drc_.key_of(request.call);
  request.write_mark = RecentWrites::mark_of(request.key, verifier);
  if (!recent_writes_.has(*request.write_mark, loop_.now())) return false;
  const auto arguments = xdr::decode<nfs3::Write::Arguments>(request.call.arguments());
  request.succeed(nfs3::Write::Success{{}, arguments.count, arguments.stability, verifier});
  ++statistics_.repeated_calls;
  return true;
}

bool NfsService::try_batching(Request& request, const Operation& operation,
                              const FileCache::File& file) {
  xdr::Reader in = request.call.arguments();
  if (xdr::decode<nfs3::Write::Arguments>(in).stability != nfs3::Stability::unstable ||
      drc_.may_be_running(request.call.header().xid)) {
    return false;
  }
  if (latest_batch_ == nullptr || !latest_batch_->takes(request.call, file)) {
    latest_batch_ = &write_batches_.take(*this);
    latest_batch_->open(request.call, file);
  }
  latest_batch_->add(deferred_.take(*this).take(std::move(request), operation));
  return true;
}

bool NfsService::try_fast_path(Request& request, const Operation& operation,
                               const FileCache::File& file) {
  if (operation.fast_path == nullptr) return false;
  batch_.join(request.call, file);
  if (!operation.fast_path(request, *file, batch_)) return false;
  ++statistics_.calls_on_loop;
  record(request);
  request.call.reply();
  return true;
}

void NfsService::record(const Request& request) {
  if (request.wrote_all) recent_writes_.add(*request.write_mark, loop_.now());
  statistics_.bytes_read += request.bytes_read;
  statistics_.bytes_written += request.bytes_written;
  if (!request.complaint.empty()) complain(request.volume, request.complaint);
}

// What fails once tends to fail for every call, so identical log lines are rate-limited.
void NfsService::complain(const Volume& volume, const std::string& complaint) {
  const TimePoint now = loop_.now();
  std::erase_if(quiet_until_, [now](const auto& entry) { return entry.second <= now; });
  const std::string line = volume.path().string() + ": " + complaint;
  if (quiet_until_.try_emplace(line, now + complaint_interval).second) log_(line);
}

}  // namespace keyhole::server
