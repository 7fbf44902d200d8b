#pragma once

#include <deque>

#include "keyhole/rpcrdma/rpc/call.hpp"
#include "keyhole/rpcrdma/rpc/codec.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"
#include "support/data.hpp"

/// An RPC program that is not NFS. Its arguments and its results are both
///
///   opaque ballast<>;   never eligible for direct placement
///   opaque payload<>;   eligible
///   unsigned trailer;   shows that what follows the payload is not disturbed
namespace keyhole::test {

inline constexpr rpc::Procedure echo_procedure{0x20000001, 1, 1};
inline constexpr std::uint32_t echo_trailer = 0xFEEDF00D;

class EchoService final : public rpc::Service {
 public:
  void serve(rpc::ServerCall& call) override {
    held.push_back(&call);
    most_held = std::max(most_held, held.size());
    if (!holding) answer_all();
  }

  bool takes_payload(std::uint32_t procedure) const noexcept override {
    return procedure == echo_procedure.number;
  }

  void answer_all() {
    while (!held.empty()) {
      rpc::ServerCall& call = *held.back();  // out of order
      held.pop_back();
      answer(call);
    }
  }

  bool holding = false;
  std::deque<rpc::ServerCall*> held;
  std::size_t most_held = 0;
  rpc::CallHeader last_header;

 private:
  void answer(rpc::ServerCall& call) {
    last_header = call.header();
    xdr::Reader& in = call.arguments();
    const std::size_t size = in.rest().size();
    const xdr::Bytes ballast = in.opaque();
    const xdr::Bytes payload = in.opaque();
    const std::uint32_t trailer = in.u32();
    if (in.ok() && in.rest().empty()) {
      xdr::Writer& out = call.begin_results(size);
      out.opaque(ballast);
      call.put_payload(payload);
      out.u32(trailer);
    } else {
      call.reject(rpc::Rejection::garbage_arguments);
    }
    call.reply();
  }
};

class EchoCall final : public rpc::Call {
 public:
  /// With memory of its own.
  explicit EchoCall(std::size_t payload_size, std::size_t ballast_size = 0)
      : sent(pattern(payload_size, payload_size)), received(payload_size) {
    prepare({sent}, {received}, ballast_size);
  }

  EchoCall(std::vector<Extent> source, std::vector<Extent> target, std::size_t ballast_size = 0) {
    prepare(std::move(source), std::move(target), ballast_size);
  }

  testing::AssertionResult echoed() const {
    if (endings != 1) return testing::AssertionFailure() << "it ended " << endings << " times";
    if (error) return testing::AssertionFailure() << error.message();
    if (!intact_) return testing::AssertionFailure() << "the results are damaged";
    return same_bytes(flatten(target_), flatten(source_));
  }

  Bytes sent;
  Bytes received;
  int endings = 0;
  std::error_code error;

 private:
  void prepare(std::vector<Extent> source, std::vector<Extent> target, std::size_t ballast_size) {
    source_ = std::move(source);
    target_ = std::move(target);
    ballast_.assign(ballast_size, 'b');
    procedure = echo_procedure;
    xdr::encode_into(arguments, std::string_view(ballast_),
                     static_cast<std::uint32_t>(total_size(source_)), echo_trailer);
    payload_position = arguments.size() - xdr::unit;
    argument_payload = source_;
    result_payload = target_;
    max_results = arguments.size();
  }

  void on_reply(rpc::Reply& reply) override {
    ++endings;
    xdr::Reader& in = reply.results();
    intact_ = xdr::decode<std::string_view>(in) == ballast_ &&
              reply.take_payload() == total_size(source_) && in.u32() == echo_trailer && in.ok() &&
              in.rest().empty();
  }

  void on_failure(std::error_code failure) override {
    ++endings;
    error = failure;
  }

  std::vector<Extent> source_;
  std::vector<Extent> target_;
  std::string ballast_;
  bool intact_ = false;
};

}  // namespace keyhole::test
