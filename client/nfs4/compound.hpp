#pragma once

#include "keyhole/client/nfs4/router.hpp"
#include "keyhole/rpcrdma/nfs4/wire/file_operations.hpp"

namespace keyhole::client::v4 {

/// Operations that a Task can await.
class Compound final : public SequencedCall {
 public:
  /// It runs while the reply's memory is still there, and may throw. Without one, the COMPOUND
  /// fails if any operation does.
  using Decoder = std::function<void(Results&)>;

  explicit Compound(Router& router);
  /// Starts with PUTFH, and has the file's credential. `file` must outlive it.
  Compound(Router& router, const File& file);

  /// `most_results` is for an operation whose results can be larger than a stateid and a bitmap.
  template <class Operation>
  Compound& add(const Operation& added, std::size_t most_results = 64) {
    const std::size_t start = arguments.size();
    arguments.resize(start + xdr::size_of(Operation::opcode, added));
    xdr::Writer out(Extent(arguments).subspan(start));
    xdr::encode(out, Operation::opcode, added);
    note_added(Operation::opcode, most_results);
    return *this;
  }
  /// For an operation that must not run twice.
  template <class Operation>
  Compound& add_change(const Operation& added, std::size_t most_results = 64) {
    add(added, most_results);
    change_at = operations;
    purpose = nfs4::operation_names[static_cast<std::size_t>(Operation::opcode)];
    return *this;
  }
  Compound& put(const File& file) { return add(nfs4::PutHandle{{file.opaque_handle()}}, 0); }
  Compound& set_up(RemoteServer& target, const Path& path);
  /// For a call with stateids: it goes only to that server, and only while they are good there.
  void pin_to(RemoteServer* target) noexcept {
    server = target;
    if (target != nullptr) epoch = target->epoch;
  }

  /// Throws std::system_error.
  io::Task<> perform();

  void resend_only_when_asked() noexcept { is_resent_by_owner = true; }
  /// Whether perform() ended with no answer, because the call was outdated.
  bool lost() const noexcept { return is_lost_; }

  void start(std::coroutine_handle<> task, io::OperationId id);

  Decoder decoder;

 private:
  void note_added(nfs4::Opcode opcode, std::size_t most_results) noexcept;
  void on_results(Results& results, rpc::Reply& reply, ServerId address) override;
  void on_error(std::error_code error) override;
  void on_outdated() override;

  std::coroutine_handle<> task_;
  std::exception_ptr failure_;
  bool is_lost_ = false;
};

/// Performs it, and returns what `decode` does, which must not point into the reply.
template <class Decode>
io::Task<std::invoke_result_t<Decode, Results&>> result_of(Compound& compound, Decode decode) {
  std::invoke_result_t<Decode, Results&> result{};
  compound.decoder = [&](Results& results) { result = decode(results); };
  co_await compound.perform();
  co_return result;
}

/// Performs it, and returns the server's refusal. Throws if there is no answer.
io::Task<std::error_code> refusal_of(Compound& compound);

/// Ends after `time`, or when `queue` is notified and `is_over` holds. Throws if cancelled.
io::Task<> pause(io::EventLoop& loop, io::Waiters& waiters, Duration time, io::WaitQueue& queue,
                 std::function<bool()> is_over = {});

}  // namespace keyhole::client::v4
