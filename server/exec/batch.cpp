#include "keyhole/server/exec/batch.hpp"

namespace keyhole::server {

void Batch::join(const rpc::ServerCall& call, const std::shared_ptr<const OpenFile>& file) {
  if (pass_ == loop_.passes() && connection_ == &call.peer() && file_ == file) return;
  has_status_ = false;
  pass_ = loop_.passes();
  connection_ = &call.peer();
  file_ = file;
  if (!std::exchange(posted_, true)) loop_.post(*this);
}

void Batch::run() {
  posted_ = false;
  file_.reset();
}

}  // namespace keyhole::server
