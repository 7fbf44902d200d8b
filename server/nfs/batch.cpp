#include "keyhole/server/nfs/batch.hpp"

namespace keyhole::server {

void Batch::join(const rpc::ServerCall& call, const std::shared_ptr<const OpenFile>& file) {
  if (pass_ == loop_.passes() && connection_ == &call.peer() && file_ == file) return;
  end();
  pass_ = loop_.passes();
  connection_ = &call.peer();
  file_ = file;
  if (!std::exchange(posted_, true)) loop_.post(*this);
}

const struct stat& Batch::begin_write() {
  if (!recorder_)
    recorder_.emplace(file_->exported, file_->id, file_->descriptor.get(), change_ = {});
  return recorder_->before();
}

void Batch::answer_write(rpc::ServerCall& call, std::uint32_t count,
                         const nfs3::Verifier& verifier) {
  written_.push_back({&call, {.count = count, .verifier = verifier}});
}

void Batch::run() {
  posted_ = false;
  end();
}

void Batch::end() {
  recorder_.reset();
  for (auto& [call, success] : written_) {
    success.file = change_;
    xdr::encode(call->begin_results(nfs3::max_fixed_results), nfs3::Status::ok, success);
    call->reply();
  }
  written_.clear();
  has_status_ = false;
  file_.reset();
}

}  // namespace keyhole::server
