#include "execution.hpp"

#include "access.hpp"

namespace fake_verbs {
namespace {

using Phase = QueuePair::Phase;

Progress finish(QueuePair& requester, ibv_wc_status status) {
  requester.complete_send(status);
  if (status != IBV_WC_SUCCESS) requester.fail();
  return Progress::made;
}

// A Send, Write or Read on its way to the peer.
class Transfer {
 public:
  explicit Transfer(QueuePair& requester)
      : requester_(requester), responder_(*requester.peer), request_(requester.sends.front()) {}

  Progress run() {
    const std::optional<Grant> local = local_memory();
    if (!local) return finish(requester_, requesters_quirks().wrong_local_key);
    return request_.is_message() ? send(*local) : read_or_write(*local);
  }

 private:
  bool is_read() const { return request_.opcode == IBV_WR_RDMA_READ; }
  bool on_iwarp() const { return requester_.device().is_iwarp(); }
  const Quirks& requesters_quirks() const { return requester_.device().profile.quirks; }
  const Profile& responders_profile() const { return responder_.device().profile; }

  std::optional<Grant> local_memory() const {
    if ((request_.flags & IBV_SEND_INLINE) != 0)
      return Grant{
          {{reinterpret_cast<std::uintptr_t>(request_.inline_data.data()), request_.length}}};
    // On iWARP the response to a Read is placed as a Write is.
    const bool exposed = on_iwarp() && !requesters_quirks().accepts_local_read_sinks;
    const unsigned sink_rights = exposed ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_LOCAL_WRITE;
    return access_locally(requester_.domain, request_.buffers, request_.length,
                          is_read() ? sink_rights : 0);
  }

  Progress read_or_write(const Grant& local) {
    const std::optional<Grant> remote =
        access_remotely(responder_, request_.key, {request_.remote_address, request_.length},
                        is_read() ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE);
    if (!remote) {
      ++tally().access_errors;
      responder_.raise(IBV_EVENT_QP_ACCESS_ERR);
      return refused(IBV_WC_REM_ACCESS_ERR);
    }
    if (remote->faulted && responders_profile().quirks.paging_naks) return not_ready();
    if (is_read()) {
      copy(*remote, local);
    } else {
      copy(local, *remote, responders_profile().quirks.delivered_write_bytes);
    }
    return finish(requester_, IBV_WC_SUCCESS);
  }

  Progress send(const Grant& local) {
    const ReceiveQueue& receives = responder_.receives;
    if (receives.size() == 0) return no_receive();
    const std::vector<ibv_sge>& buffers = receives.requests.front().buffers;
    std::uint64_t room = 0;
    for (const ibv_sge& buffer : buffers) room += buffer.length;
    if (request_.length > room) {
      return responders_profile().quirks.long_send_is_operation_error
                 ? receive_failed(IBV_WC_LOC_QP_OP_ERR, IBV_WC_REM_OP_ERR)
                 : receive_failed(IBV_WC_LOC_LEN_ERR, IBV_WC_REM_INV_REQ_ERR);
    }
    const std::optional<Grant> remote =
        access_locally(receives.domain, buffers, request_.length, IBV_ACCESS_LOCAL_WRITE);
    if (!remote) return receive_failed(IBV_WC_LOC_PROT_ERR, IBV_WC_REM_OP_ERR);
    if (remote->faulted && responders_profile().quirks.paging_naks) return not_ready();

    ibv_wc completion{.opcode = IBV_WC_RECV,
                      .byte_len = static_cast<std::uint32_t>(request_.length)};
    if (request_.opcode == IBV_WR_SEND_WITH_INV) {
      if (!invalidate_remotely(responder_, request_.key)) {
        ++tally().access_errors;
        return receive_failed(IBV_WC_LOC_ACCESS_ERR, IBV_WC_REM_ACCESS_ERR);
      }
      report_invalidation(completion);
    }
    copy(local, *remote);
    responder_.complete_receive(completion, (request_.flags & IBV_SEND_SOLICITED) != 0);
    return finish(requester_, IBV_WC_SUCCESS);
  }

  void report_invalidation(ibv_wc& completion) const {
    const Profile& profile = responders_profile();
    if (!profile.features.invalidation_report.works) return;
    completion.invalidated_rkey = request_.key;
    completion.wc_flags =
        profile.quirks.flags_invalidation_as_checksum ? IBV_WC_IP_CSUM_OK : IBV_WC_WITH_INV;
  }

  Progress no_receive() {
    if (on_iwarp()) {  // which has no RNR NAK
      responder_.raise(IBV_EVENT_QP_FATAL);
      return refused(IBV_WC_REM_OP_ERR);
    }
    if (requester_.rnr_retries != QueuePair::endless_retries) return not_ready();
    ++tally().rnr_naks;
    requester_.awaits_receive = true;
    return Progress::blocked;
  }

  // The request stays first in its queue, and so is tried again.
  Progress not_ready() {
    ++tally().rnr_naks;
    const int retries = requester_.rnr_retries;
    if (retries == QueuePair::endless_retries || ++request_.naks <= retries) return Progress::made;
    return finish(requester_, IBV_WC_RNR_RETRY_EXC_ERR);
  }

  Progress receive_failed(ibv_wc_status at_responder, ibv_wc_status at_requester) {
    responder_.complete_receive({.status = at_responder});
    return refused(at_requester);
  }

  // iWARP acknowledges neither Sends nor Writes, so they have succeeded before the refusal arrives.
  Progress refused(ibv_wc_status status) {
    if (is_read() && requesters_quirks().flushes_refused_reads) status = IBV_WC_WR_FLUSH_ERR;
    requester_.complete_send(on_iwarp() && !is_read() ? IBV_WC_SUCCESS : status);
    requester_.fail();
    responder_.fail();
    return Progress::made;
  }

  QueuePair& requester_;
  QueuePair& responder_;
  SendRequest& request_;
};

}  // namespace

Progress execute_next(QueuePair& requester) {
  if (requester.phase != Phase::ready) {
    requester.fail();
    requester.flush();
    return Progress::made;
  }
  const SendRequest& request = requester.sends.front();
  if (!request.is_remote()) {
    const bool done = request.opcode == IBV_WR_BIND_MW ? bind_window(requester, request.bind)
                                                       : invalidate_locally(requester, request.key);
    return finish(requester, done ? IBV_WC_SUCCESS : IBV_WC_MW_BIND_ERR);
  }
  const QueuePair* const responder = requester.peer;
  if (responder == nullptr || responder->phase > Phase::ready || !requester.device().has_link() ||
      !responder->device().has_link())
    return finish(requester, IBV_WC_RETRY_EXC_ERR);
  return responder->phase == Phase::init ? Progress::blocked : Transfer(requester).run();
}

}  // namespace fake_verbs
