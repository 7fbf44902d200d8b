#include "keyhole/rpcrdma/diagnostics/traffic/scratch_server.hpp"

#include "keyhole/rpcrdma/diagnostics/traffic/store.hpp"

namespace keyhole::diagnostics {

ScratchServer::Stall::Stall(ScratchServer& server) : server_(server) {
  server_.loop_.loop().exclusively([this] {
    server_.end_of_stall_ = end_.get_future();
    server_.stalls_ = true;
  });
}

ScratchServer::Stall::~Stall() { end_.set_value(); }

ScratchServer::ScratchServer(const Site& site, std::optional<Pinning> pinning)
    : fabric_(site.fabric),
      pinning_(pinning),
      file_(Store::capacity),
      server_(loop_.loop(), dispatcher_,
              {.admit = [own = site.address](
                            const io::Address& peer) { return peer.bits() == own.bits(); }},
              {.pinning = pinning}),
      address_(server_.listen(site.fabric, site.address.with_port(0))) {
  dispatcher_.add(scratch_read.program, scratch_read.version, *this);
  thread_ = std::jthread([this] { loop_.run(); });
}

ScratchServer::~ScratchServer() { loop_.stop(); }

void ScratchServer::serve(rpc::ServerCall& call) {
  xdr::Reader& arguments = call.arguments();
  const bool writes = call.header().procedure.number == scratch_write.number;
  const std::uint64_t offset = arguments.u64();
  const xdr::Bytes data = writes ? arguments.opaque() : xdr::Bytes();
  const std::size_t size = writes ? data.size() : arguments.u32();
  if (!arguments.ok() || offset > Store::capacity || size > Store::capacity - offset) {
    call.reject(rpc::Rejection::garbage_arguments);
  } else if (writes) {
    copy_bytes(data, file_.bytes().data() + offset);
    call.begin_results(0);
  } else {
    call.begin_results(xdr::unit + xdr::padded(size));
    call.put_payload(file_.bytes().subspan(offset, size));
  }
  if (stalls_.exchange(false)) end_of_stall_.wait();
  call.reply();
}

}  // namespace keyhole::diagnostics
