#include "keyhole/server/nfs/nfs_service.hpp"

namespace keyhole::server {
namespace {

using std::chrono::steady_clock;
using Effect = Operation::Effect;

// After a short cut has been slow, its kind goes to the workers for many times as long. So a file
// system that keeps blocking holds the loop up for little of the time, and being preempted once
// costs little.
constexpr Duration slow_call = std::chrono::milliseconds(2);
constexpr int pause_factor = 20;

Workers::Lane lane_of(const Operation& operation, xdr::Reader arguments) {
  const bool syncs =
      operation.effect == Effect::writes
          ? xdr::decode<nfs3::Write::Arguments>(arguments).stability != nfs3::Stability::unstable
          : operation.effect != Effect::none;
  return syncs ? Workers::Lane::syncing : Workers::Lane::plain;
}

}  // namespace

// A request on its way through a worker, or waiting for the results of an earlier copy.
class NfsService::Deferred final : public Workers::Work, ReplyCache::Entrant {
 public:
  explicit Deferred(NfsService& service) : service_(service), loop_(service.loop_) {}
  ~Deferred() {
    if (request_) loop_.withdraw(*this);
  }

  void start(Request request, const Operation& operation) {
    rpc::ServerCall& call = request_.emplace(std::move(request)).call;
    operation_ = &operation;
    if (is_guarded() && !service_.replies_.begin(*this, call)) {
      ++service_.statistics_.repeated_calls;
      return;
    }
    service_.workers_.submit(*this, lane_of(operation, call.arguments()));
  }

 private:
  bool is_guarded() const noexcept { return operation_->effect >= Effect::writes; }

  void execute() noexcept override {
    bool keep = false;
    try {
      keep = operation_->run(*request_) != nfs3::Status::try_later &&
             operation_->effect == Effect::changes;
    } catch (const std::exception&) {
      request_->call.reject(rpc::Rejection::system_error);
    }
    if (is_guarded()) service_.replies_.finish(*this, request_->call.results(), keep);
    if (!request_->opened) request_->file.reset();  // here, in case it is the last reference
  }

  void repeat(ReplyCache::Results results) noexcept override {
    if (results) {
      request_->call.begin_results(results->size()).fixed_opaque(*results);
    } else {
      request_->call.reject(rpc::Rejection::system_error);
    }
    loop_.post(*this);
  }

  void run() override {
    if (request_->opened) service_.open_files_.add(std::move(request_->file));
    service_.record(*request_);
    request_->call.reply();
    request_.reset();
    service_.deferred_.give_back(*this);
  }

  NfsService& service_;
  io::EventLoop& loop_;
  std::optional<Request> request_;
  const Operation* operation_ = nullptr;
};

NfsService::NfsService(io::EventLoop& loop, const ExportTable& exports, ReplyCache& replies,
                       RecentWrites& recent_writes, Workers& workers, std::size_t most_open_files)
    : loop_(loop),
      exports_(exports),
      replies_(replies),
      recent_writes_(recent_writes),
      workers_(workers),
      open_files_(loop, most_open_files,
                  [&workers](OpenFiles::File file) { workers.release(std::move(file)); }) {}

NfsService::~NfsService() = default;

ServerStatistics::Loop NfsService::statistics() const {
  ServerStatistics::Loop statistics = statistics_;
  statistics.open_files = open_files_.size();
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
  const auto target = exports_.resolve(xdr::decode<nfs3::FileHandle>(in));
  const ExportOptions* options = target ? target->exported->options_for(call.peer()) : nullptr;
  const nfs3::Status refusal = target ? check_origin(call, options) : nfs3::Status::stale;
  if (refusal != nfs3::Status::ok) {
    ++statistics_.calls_refused;
    in.ok() ? operation.refuse(call, refusal) : call.reject(rpc::Rejection::garbage_arguments);
    return call.reply();
  }

  Request request(call, exports_, *target, *options);
  if (operation.effect == Effect::writes && answer_if_written_already(request)) return call.reply();
  if (operation.uses) {
    const OpenFiles::File& file =
        open_files_.find(request.exported, request.subject.id, request.caller, *operation.uses);
    if (file && try_short_cut(request, operation, file)) {
      record(request);
      if (operation.effect != Effect::writes) call.reply();
      return;
    }
    request.file = file;
  }
  deferred_.take(*this).start(std::move(request), operation);
}

bool NfsService::answer_if_written_already(Request& request) {
  const nfs3::Verifier verifier = request.exported.syncer.write_verifier();
  request.write_mark = RecentWrites::mark_of(replies_.key_of(request.call), verifier);
  if (!recent_writes_.has(*request.write_mark, loop_.now())) return false;
  const auto arguments = xdr::decode<nfs3::Write::Arguments>(request.call.arguments());
  request.succeed(nfs3::Write::Success{{}, arguments.count, arguments.stability, verifier});
  ++statistics_.repeated_calls;
  return true;
}

bool NfsService::try_short_cut(Request& request, const Operation& operation,
                               const OpenFiles::File& file) {
  if (operation.short_cut == nullptr ||
      (operation.effect == Effect::writes && replies_.may_be_running(request.call.header().xid))) {
    return false;
  }
  // A read asks the kernel not to wait, and the others can only be timed.
  const bool may_block =
      file->purpose != OpenFor::reading && !request.exported.tree.file_system().in_memory;
  TimePoint& blocking_until = blocking_until_[static_cast<std::size_t>(file->purpose)];
  const TimePoint start = may_block ? steady_clock::now() : TimePoint::max();
  if (start < blocking_until) return false;
  batch_.join(request.call, file);
  const bool done = operation.short_cut(request, *file, batch_);
  const Duration time = may_block ? steady_clock::now() - start : Duration::zero();
  if (time > slow_call) blocking_until = start + (pause_factor * time);
  statistics_.calls_on_loop += done ? 1 : 0;
  return done;
}

void NfsService::record(const Request& request) {
  if (request.wrote_all) recent_writes_.add(*request.write_mark, loop_.now());
  statistics_.bytes_read += request.bytes_read;
  statistics_.bytes_written += request.bytes_written;
}

}  // namespace keyhole::server
