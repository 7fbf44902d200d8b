// The C API: requests and their completions.

#include "keyhole/client/c/handles.hpp"
#include "keyhole/client/core/types.hpp"
#include "keyhole/rpcrdma/io/coro/detach.hpp"

using namespace keyhole;
using namespace keyhole::client;

namespace {

void check(const keyhole_client* client, const keyhole_request& request) {
  require_given(request.file);
  if (request.operation > KEYHOLE_STAT || request.flags != 0)
    throw_if(explain(errno_error(EINVAL), "a request has an unknown operation or flag"));
  if (&request.file->client != client)
    throw_if(explain(errno_error(EBADF), "a request's file belongs to another client"));
  if (request.operation == KEYHOLE_STAT || (request.operation != KEYHOLE_SYNC && request.size != 0))
    require_given(request.data);
}

io::Task<> perform(keyhole_client& client, keyhole_request request) {
  Session& session = client.session;
  const File& file = request.file->file;  // each task has its own copy before this first suspends
  const Extent memory(static_cast<std::byte*>(request.data), request.size);
  std::size_t moved = 0;
  std::error_code error;
  try {
    if (request.operation == KEYHOLE_READ) {
      moved = co_await session.read(file, request.offset, Extents(&memory, 1));
    } else if (request.operation == KEYHOLE_SYNC) {
      co_await session.sync(file);
    } else if (request.operation == KEYHOLE_STAT) {
      const FileAttributes attributes = co_await session.stat(file);
      *static_cast<keyhole_attributes*>(request.data) = to_c(attributes);
    } else {
      const auto durability =
          request.operation == KEYHOLE_WRITE ? Durability::stable : Durability::unstable;
      moved = co_await session.write(file, request.offset, Extents(&memory, 1), durability);
    }
  } catch (...) {
    error = current_error();
  }
  --client.in_flight;
  client.finished.push({{request.context, static_cast<std::int64_t>(moved)}, error});
}

}  // namespace

int keyhole_submit(keyhole_client* client, const keyhole_request* requests, size_t count) {
  return for_c([&] {
    require_given(client);
    client->session.require_own_process();
    if (count != 0) require_given(requests);
    const std::span all(requests, count);
    for (const keyhole_request& request : all) check(client, request);
    client->loop.loop().exclusively([&] {
      for (const keyhole_request& request : all) {
        ++client->in_flight;
        io::detach(perform(*client, request), client->requests);
      }
    });
  });
}

int keyhole_wait(keyhole_client* client, keyhole_completion* completions, unsigned least,
                 unsigned most, int64_t timeout_ns) {
  return for_c([&] {
    require_given(client);
    client->session.require_own_process();
    if (most != 0) require_given(completions);
    auto& finished = client->finished;
    if (least > most || least > finished.size() + client->in_flight) {
      throw_if(explain(errno_error(EINVAL), "there are not that many completions to wait for"));
    }
    if (most == 0 || (finished.size() < std::max(least, 1U) && (least == 0 || timeout_ns == 0))) {
      client->loop.poll();
    } else if (finished.size() < least) {
      const Duration limit =
          timeout_ns < 0 ? Duration::max() : std::chrono::nanoseconds(timeout_ns);
      client->loop.run_until([&] { return finished.size() >= least; }, limit);
    }

    const std::span taken(completions, std::min<std::size_t>(finished.size(), most));
    for (keyhole_completion& completion : taken) {
      const keyhole_client::Finished next = finished.pop();
      completion = next.completion;
      if (next.error) completion.result = report(next.error);
    }
    return static_cast<int>(taken.size());
  });
}

void keyhole_cancel(keyhole_client* client) {
  if (client == nullptr || client->session.is_inherited()) return;
  for_c(
      [&] { client->loop.loop().exclusively([&] { client->session.cancel(client->requests); }); });
}
