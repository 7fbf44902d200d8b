#pragma once

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/rpc/call.hpp"
#include "keyhole/rpcrdma/tirpc/encoder.hpp"

namespace keyhole::tirpc {

/// An object, and libtirpc's codec for it. A null codec stands for nothing.
struct XdrObject {
  xdrproc_t codec = nullptr;
  void* object = nullptr;
};

/// A call whose arguments and results go through libtirpc's codecs. Its outcome is an rpc_err.
class BlockingCall final : public rpc::Call {
 public:
  /// Returns false, and has ended, if the call cannot be encoded.
  bool prepare(AUTH& auth, XdrObject given, XdrObject wanted, std::size_t max_message) {
    ended_ = false;
    results_ = wanted;
    if (!encode_credential(auth)) {
      end(RPC_AUTHERROR, make_error(Errc::unsupported, "only AUTH_NONE and AUTH_SYS can be used"));
      outcome_.re_why = AUTH_FAILED;
    } else if (!encode_into(arguments, given.codec, given.object)) {
      end(RPC_CANTENCODEARGS, explain(errno_error(EINVAL), "the arguments cannot be encoded"));
    }
    // A void result needs no Reply chunk.
    max_results = wanted.codec == as_codec(xdr_void) ? 0 : max_message;
    return !ended_;
  }

  void end(clnt_stat status, std::error_code cause) noexcept {
    ended_ = true;
    outcome_ = {.re_status = status};
    if (status == RPC_CANTSEND || status == RPC_CANTRECV) outcome_.re_errno = errno_of(cause);
    if (cause) note_failure(cause.message());
  }

  bool ended() const noexcept { return ended_; }
  const rpc_err& outcome() const noexcept { return outcome_; }

 private:
  bool encode_credential(AUTH& auth) {
    if (auth.ah_cred.oa_flavor != AUTH_NONE && auth.ah_cred.oa_flavor != AUTH_SYS) return false;
    const auto marshal = +[](XDR* out, AUTH* given) -> bool_t { return AUTH_MARSHALL(given, out); };
    if (!encode_into(encoded_credential_, as_codec(marshal), &auth)) return false;
    credential_ = rpc::Credential(encoded_credential_);
    credential = &credential_;
    return true;
  }

  void on_reply(rpc::Reply& reply) override {
    XDR in = reader_of(reply.results().rest());
    if (results_.codec == nullptr || results_.codec(&in, results_.object) != 0) {
      return end(RPC_SUCCESS, {});
    }
    end(RPC_CANTDECODERES, explain(errno_error(EBADMSG), "the results cannot be decoded"));
  }

  void on_failure(std::error_code error) override {
    using enum rpc::Rejection;
    const rpc::RejectionDetail& detail = rejection_detail();
    if (error == program_unavailable) {
      end(RPC_PROGUNAVAIL, error);
    } else if (error == program_mismatch || error == rpc_mismatch) {
      end(error == rpc_mismatch ? RPC_VERSMISMATCH : RPC_PROGVERSMISMATCH, error);
      outcome_.re_vers = {detail.versions.lowest, detail.versions.highest};
    } else if (error == procedure_unavailable) {
      end(RPC_PROCUNAVAIL, error);
    } else if (error == garbage_arguments) {
      end(RPC_CANTDECODEARGS, error);
    } else if (error == system_error) {
      end(RPC_SYSTEMERROR, error);
    } else if (error == bad_credential) {
      end(RPC_AUTHERROR, error);
      const bool known = detail.auth_status <= RPCSEC_GSS_CTXPROBLEM;
      outcome_.re_why = known ? static_cast<auth_stat>(detail.auth_status) : AUTH_FAILED;
    } else if (error == Errc::message_too_large) {
      end(RPC_CANTRECV,
          explain(errno_error(EMSGSIZE),
                  "the call or its reply is too long; raise max-message at both ends"));
    } else {
      end(RPC_CANTRECV, error);
    }
  }

  std::vector<std::byte> encoded_credential_;
  rpc::Credential credential_;
  XdrObject results_;
  rpc_err outcome_{};
  bool ended_ = true;
};

}  // namespace keyhole::tirpc
