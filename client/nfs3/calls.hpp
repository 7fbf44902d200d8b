#pragma once

#include "keyhole/client/net/remote_call.hpp"
#include "keyhole/rpcrdma/nfs3/wire/binding.hpp"

namespace keyhole::client {

/// Reads a status, and what follows it if that is success.
template <class Procedure>
std::error_code decode_results(xdr::Reader& in, typename Procedure::Success& success) {
  const auto status = xdr::decode<nfs3::Status>(in);
  if (status != nfs3::Status::ok) return make_error_code(status);
  xdr::decode(in, success);
  return in.ok() ? std::error_code() : malformed_results();
}

/// A call of NFS or of MOUNT, with room for the results of any procedure but the listings.
class Nfs3Call final : public RemoteCall {
 public:
  template <class... Arguments>
  Nfs3Call(CallTarget target, rpc::Procedure called, const Arguments&... values)
      : RemoteCall(target, called, values...) {
    max_results = nfs3::max_fixed_results;
  }

 private:
  bool says_try_later(xdr::Reader results) const noexcept override {
    return procedure.program == nfs3::program &&
           xdr::decode<nfs3::Status>(results) == nfs3::Status::jukebox;
  }
};

/// For a procedure whose results are bounded, and do not point into the reply.
template <class Procedure>
io::Task<typename Procedure::Success> call(CallTarget target,
                                           typename Procedure::Arguments arguments) {
  typename Procedure::Success success;
  Nfs3Call remote(target, Procedure::procedure, arguments);
  remote.decoder = [&success](rpc::Reply& reply) {
    throw_if(decode_results<Procedure>(reply.results(), success));
  };
  co_await remote.perform();
  co_return success;
}

/// `name` must outlive the result.
inline nfs3::DirectoryAndName name_in(const File& directory, const std::string& name) {
  return {directory.handle(), name};
}

}  // namespace keyhole::client
