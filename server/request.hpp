#pragma once

#include <memory>

#include "keyhole/rpcrdma/nfs3/binding.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"
#include "keyhole/server/open_files.hpp"
#include "keyhole/server/refusal.hpp"

namespace keyhole::server {

/// One call, and what a procedure needs to run it.
struct Request {
  Request(rpc::ServerCall& served, Export& target)
      : call(served), exported(target), caller(served.header(), target.config()) {}

  void require_writable() const { require(exported.config().writable, nfs3::Status::read_only); }

  /// Starts a successful reply. `more` is the room for what is to follow `success`.
  template <class Success>
  xdr::Writer& succeed(const Success& success, std::size_t more = 0) {
    xdr::Writer& out = call.begin_results(nfs3::max_fixed_results + more);
    xdr::encode(out, nfs3::Status::ok, success);
    return out;
  }

  rpc::ServerCall& call;
  Export& exported;
  Caller caller;
  std::shared_ptr<const OpenFile> file;  ///< for READ and WRITE, if it is open already
  bool opened = false;                   ///< the procedure opened `file`, which is worth keeping
};

/// Records a file's state before and after a change, even one that fails part of the way.
class ChangeRecorder : NonMovable {
 public:
  ChangeRecorder(Node& node, nfs3::Change& change) : node_(node), change_(change) {
    change.before = before(node.attributes());
  }
  ~ChangeRecorder() {
    if (!change_.after) finish();
  }

  const nfs3::Change& finish() noexcept {
    change_.after = node_.refresh();
    return change_;
  }

  static nfs3::Change::Before before(const nfs3::Attributes& attributes) noexcept {
    return {attributes.size, attributes.modified, attributes.changed};
  }

 private:
  Node& node_;
  nfs3::Change& change_;
};

/// The body of a procedure. It calls Request::succeed(), or throws Refusal, having filled in as
/// much of `failure` as it knew.
template <class Procedure>
using Body = void(Request& request, const typename Procedure::Arguments& arguments,
                  typename Procedure::Failure& failure);

/// Decodes the arguments, runs the body, and encodes its failure.
template <class Procedure, Body<Procedure>& body>
void run_procedure(Request& request) {
  xdr::Reader& in = request.call.arguments();
  const auto arguments = xdr::decode<typename Procedure::Arguments>(in);
  typename Procedure::Failure failure{};
  try {
    if (in.ok()) body(request, arguments, failure);
  } catch (const Refusal& refusal) {
    xdr::encode(request.call.begin_results(nfs3::max_fixed_results), refusal.status(), failure);
  }
  if (!in.ok()) request.call.reject(rpc::Rejection::garbage_arguments);
}

}  // namespace keyhole::server
