// The C API: requests and their completions.

#include <filesystem>

#include "keyhole/client/c/handles.hpp"
#include "keyhole/client/core/types.hpp"
#include "keyhole/rpcrdma/io/coro/detach.hpp"

using namespace keyhole;
using namespace keyhole::client;

namespace {

bool is_by_path(std::uint32_t operation) noexcept {
  return operation == KEYHOLE_OPEN_AT || operation == KEYHOLE_STAT_AT;
}

void check(const keyhole_client* client, const keyhole_request& request) {
  if (request.operation > KEYHOLE_SET_LOCK || request.flags != 0)
    throw_if(explain(errno_error(EINVAL), "a request has an unknown operation or flag"));
  if (!is_by_path(request.operation)) require_given(request.file);
  if (request.file != nullptr && &request.file->client != client)
    throw_if(explain(errno_error(EBADF), "a request's file belongs to another client"));
  const bool needs_data = request.operation >= KEYHOLE_STAT
                              ? request.operation != KEYHOLE_CLOSE
                              : request.operation != KEYHOLE_SYNC && request.size != 0;
  if (needs_data) require_given(request.data);
  if (is_by_path(request.operation)) {
    if (request.size != sizeof(keyhole_path_request))
      throw_if(explain(errno_error(EINVAL),
                       "a request's size must be that of struct keyhole_path_request"));
    require_given(static_cast<const keyhole_path_request*>(request.data)->path);
  }
}

io::Task<> transfer(keyhole_client& client, keyhole_request request) {
  Session& session = client.session;
  const File& file = request.file->file;  // each task has its own copy before this first suspends
  const Extent memory(static_cast<std::byte*>(request.data), request.size);
  std::size_t moved = 0;
  std::error_code error;
  try {
    if (request.operation == KEYHOLE_READ) {
      moved = co_await session.read(file, request.offset, Extents(&memory, 1));
    } else {
      const auto durability =
          request.operation == KEYHOLE_WRITE ? Durability::stable : Durability::unstable;
      moved = co_await session.write(file, request.offset, Extents(&memory, 1), durability);
    }
  } catch (...) {
    error = current_error();
  }
  client.driver.complete({{request.context, static_cast<std::int64_t>(moved)}, error});
}

io::Task<> stat_into(Session& session, File file, keyhole_attributes& attributes) {
  const FileInfo info = co_await session.info(file);
  attributes = to_c(info);
}

// A walk of no step, such as that of ".", would give attributes that are not current.
io::Task<> open_into(keyhole_client& client, File folder, keyhole_path_request& asked, bool opens) {
  Session& session = client.session;
  const std::string path = asked.path;
  const File found = co_await open_file(session, folder, path, opens ? asked.flags : 0, asked.mode);
  const std::string name = without_trailing_slash(path).filename();
  asked.attributes = to_c(found.info());
  if (found.type() == FileType::directory && (name.empty() || name == "." || name == ".."))
    co_await stat_into(session, found, asked.attributes);
  if (opens) asked.file = new keyhole_file(client, found);
}

// Whatever it needs of the request's file, it takes now.
io::Task<> start_other(keyhole_client& client, const keyhole_request& request) {
  Session& session = client.session;
  const File file = request.file != nullptr ? request.file->file : File();
  switch (request.operation) {
    case KEYHOLE_SYNC: return session.sync(file);
    case KEYHOLE_STAT:
      return stat_into(session, file, *static_cast<keyhole_attributes*>(request.data));
    case KEYHOLE_SET_LOCK:
      return start_locking(*request.file, *static_cast<const keyhole_lock*>(request.data));
    case KEYHOLE_CLOSE: request.file->note_close(); return session.release_locks(file);
    default:
      return open_into(client, file, *static_cast<keyhole_path_request*>(request.data),
                       request.operation == KEYHOLE_OPEN_AT);
  }
}

io::Task<> perform_other(keyhole_client& client, keyhole_request request) {
  std::error_code error;
  try {
    io::Task<> task = start_other(client, request);
    co_await std::move(task);
  } catch (...) {
    error = current_error();
  }
  client.driver.complete({{request.context, 0}, error});
}

}  // namespace

int keyhole_submit(keyhole_client* client, const keyhole_request* requests, size_t count) {
  return for_c([&] {
    require_given(client);
    client->session.require_own_process();
    if (count != 0) require_given(requests);
    const std::span all(requests, count);
    for (const keyhole_request& request : all) check(client, request);
    client->driver.loop().exclusively([&] {
      for (const keyhole_request& request : all) {
        client->driver.expect_completion();
        io::detach(request.operation <= KEYHOLE_WRITE_UNSTABLE ? transfer(*client, request)
                                                               : perform_other(*client, request),
                   client->requests);
      }
    });
    for (const keyhole_request& request : all) {
      if (request.operation == KEYHOLE_CLOSE) delete request.file;
    }
  });
}

int keyhole_wait(keyhole_client* client, keyhole_completion* completions, unsigned least,
                 unsigned most, int64_t timeout_ns) {
  return for_c([&] {
    require_given(client);
    client->session.require_own_process();
    if (most != 0) require_given(completions);
    if (least > most || least > client->driver.outstanding())
      throw_if(explain(errno_error(EINVAL), "there are not that many completions to wait for"));
    const Duration limit = timeout_ns < 0 ? Duration::max() : std::chrono::nanoseconds(timeout_ns);
    return static_cast<int>(client->driver.take({completions, most}, least, limit, report));
  });
}

int keyhole_fd(keyhole_client* client) {
  return for_c([&] {
    require_given(client);
    client->session.require_own_process();
    return client->driver.run_always();
  });
}

void keyhole_cancel(keyhole_client* client) {
  if (client == nullptr || client->session.is_inherited()) return;
  for_c([&] {
    client->driver.loop().exclusively([&] { client->session.cancel(client->requests); });
  });
}
