#include "keyhole/server/nfs3/deferred.hpp"

namespace keyhole::server {
namespace {

using Effect = Operation::Effect;

Workers::Lane lane_of(const Operation& operation, xdr::Reader arguments) {
  const bool syncs =
      operation.effect == Effect::writes
          ? xdr::decode<nfs3::Write::Arguments>(arguments).stability != nfs3::Stability::unstable
          : operation.effect != Effect::none;
  return syncs ? Workers::Lane::syncing : Workers::Lane::plain;
}

}  // namespace

NfsService::Deferred& NfsService::Deferred::take(Request request, const Operation& operation) {
  exports_ = service_.exports_;
  request_.emplace(std::move(request));
  operation_ = &operation;
  return *this;
}

void NfsService::Deferred::enter_drc() noexcept {
  if (!std::exchange(in_drc_, true)) service_.drc_.enter(*this, request_->key);
}

void NfsService::Deferred::pass_to_worker() {
  if (operation_->effect >= Effect::writes && !in_drc_) {
    if (operation_->effect != Effect::writes) request_->key = service_.drc_.key_of(request_->call);
    if (!service_.drc_.begin(*this, request_->key)) {
      ++service_.statistics_.repeated_calls;
      return;
    }
    in_drc_ = true;
  }
  request_->workers = &service_.workers_.of(request_->exported.volume());
  request_->workers->submit(*this, lane_of(*operation_, request_->call.arguments()),
                            claim_of(request_->call, *exports_));
}

void NfsService::Deferred::execute() noexcept {
  Request& request = *request_;
  bool keep = false;
  try {
    keep = operation_->run(request) != nfs3::Status::try_later &&
           operation_->effect == Effect::changes;
    // The file was removed meanwhile, so its descriptor may have been redirected to another file.
    if (request.file && request.file->is_removed()) {
      request.wrote_all = request.opened = false;
      operation_->refuse(request.call, nfs3::Status::stale);
    }
  } catch (const std::exception& failure) {
    request.complaint = failure.what();
    request.call.reject(rpc::Rejection::system_error);
  }
  leave_drc(keep);
  if (!request.opened) request.file.reset();  // on the worker, since a last close may block
}

void NfsService::Deferred::decline() noexcept {
  request_->complaint = "its file system does not answer, so clients are told to try again later";
  operation_->refuse(request_->call, nfs3::Status::try_later);
}

void NfsService::Deferred::repeat(DuplicateRequestCache::Results results) noexcept {
  if (results) {
    request_->call.begin_results(results->size()).fixed_opaque(*results);
  } else {
    request_->call.reject(rpc::Rejection::system_error);
  }
  loop_.post(*this);
}

void NfsService::Deferred::supersede() noexcept {
  superseded_ = true;
  loop_.post(*this);
}

void NfsService::Deferred::run() {
  service_.record(*request_);
  leave_drc(false);
  if (request_->opened) service_.file_cache_.add(std::move(request_->file));
  if (std::exchange(superseded_, false)) {
    request_->call.discard();
  } else {
    request_->call.reply();
  }
  request_.reset();
  exports_.reset();
  service_.deferred_.give_back(*this);
}

void NfsService::Deferred::leave_drc(bool keep_results) noexcept {
  if (std::exchange(in_drc_, false))
    service_.drc_.finish(*this, request_->call.results(), keep_results);
}

}  // namespace keyhole::server
