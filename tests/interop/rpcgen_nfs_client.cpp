// rpcgen-nfs-client URL: writes to that file and reads it back, with rpcgen's codecs over the
// libtirpc adapter. So an NFS server that is not ours gets a Long Call, and has to fill a Reply
// chunk.

#include <nfs3.h>

#include <iostream>

#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"
#include "keyhole/rpcrdma/tirpc/common.hpp"
#include "support/data.hpp"

namespace {

using namespace keyhole;

nfs3::FileHandle find(const Url& url) {
  io::OwnedLoop loop;
  client::Session session(loop.loop(), url);
  io::run_task(loop, session.mount());
  return io::run_task(loop, session.open(url.path, FollowLink::yes)).handle();
}

template <class Arguments, class Results>
Results call(CLIENT* client, rpcproc_t procedure, bool_t (*encode)(XDR*, Arguments*),
             Arguments arguments, bool_t (*decode)(XDR*, Results*)) {
  Results results{};
  if (clnt_call(client, procedure, tirpc::as_codec(encode), &arguments, tirpc::as_codec(decode),
                &results, timeval{.tv_sec = 60}) != RPC_SUCCESS) {
    throw std::runtime_error(keyhole_tirpc_error());
  }
  if (results.status != WIRE_OK)
    throw std::runtime_error("NFS status " + std::to_string(results.status));
  return results;
}

char* characters(xdr::Bytes bytes) { return reinterpret_cast<char*>(as_source(bytes).data()); }

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: rpcgen-nfs-client URL");
  const Url url = Url::parse(argv[1]);
  const nfs3::FileHandle found = find(url);
  const wire_handle handle{static_cast<u_int>(found.bytes().size()), characters(found.bytes())};

  CLIENT* client = keyhole_clnt_create(url.host.c_str(), 100003, 3, nullptr);
  if (client == nullptr) throw std::runtime_error(keyhole_tirpc_error());
  client->cl_auth = authunix_create_default();

  constexpr u_int size = 500'001;
  const test::Bytes sent = test::pattern(size, 1);
  call(client, WIRE_WRITE, xdr_wire_write_call,
       {.handle = handle, .length = size, .data = {size, characters(sent)}}, xdr_wire_write_reply);
  const wire_data got = call(client, WIRE_READ, xdr_wire_range_call,
                             {.handle = handle, .length = size}, xdr_wire_read_reply)
                            .wire_read_reply_u.good.data;
  return std::ranges::equal(std::as_bytes(std::span(got.wire_data_val, got.wire_data_len)), sent)
             ? 0
             : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
