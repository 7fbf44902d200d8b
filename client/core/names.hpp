#pragma once

#include "keyhole/client/session.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/nfs3/wire/procedures.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::client {

/// `name` must outlive the result. Throws std::system_error if it is not one name.
inline nfs3::DirectoryAndName name_in(const File& directory, const std::string& name) {
  if (!io::is_one_name(name)) {
    throw_if(explain(errno_error(EINVAL), "a name cannot be empty, or hold a slash or a NUL"));
  }
  return {directory.handle(), name};
}

/// Empty if there is none.
inline io::Task<File> lookup_if_there(Session& session, File directory, std::string name) {
  try {
    co_return co_await session.lookup(std::move(directory), std::move(name));
  } catch (const std::system_error& failure) {
    if (failure.code() != nfs3::Status::not_found) throw;
  }
  co_return File();
}

/// Not by handle alone, since a server may give a file another for each of its names.
inline bool is_same_file(const File& one, const File& other) {
  return one && other && one.attributes().filesystem_id == other.attributes().filesystem_id &&
         one.attributes().file_id == other.attributes().file_id;
}

/// Whether a call that failed in this way was never answered, and so may have been carried out.
inline bool outcome_is_unknown(std::error_code error) noexcept {
  return error == std::errc::operation_canceled || error == std::errc::timed_out ||
         error == Errc::connection_lost || error == Errc::protocol_violation ||
         error == Errc::access_violation;
}

}  // namespace keyhole::client
