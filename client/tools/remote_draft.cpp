#include "keyhole/client/tools/remote_draft.hpp"

#include "keyhole/client/core/names.hpp"
#include "keyhole/client/core/types.hpp"
#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

// The first try may be cancelled with the rest of the copy, and the second lost with its
// connection.
constexpr int removal_tries = 3;

}  // namespace

RemoteDraft::RemoteDraft(CopyContext& context, File directory, const std::string& beside)
    : context_(context),
      directory_(std::move(directory)),
      path_(beside.substr(0, beside.rfind('/') + 1) + name_) {}

io::Task<> RemoteDraft::guard(io::Task<> work) {
  std::exception_ptr failure;
  bool answers = true;
  try {
    co_await std::move(work);
  } catch (const std::system_error& error) {
    failure = std::current_exception();
    answers = error.code() != std::errc::timed_out;
  }
  if (answers) co_await remove();
  if (may_exist_) context_.abandon(path_);
  if (failure) std::rethrow_exception(failure);
}

io::Task<File> RemoteDraft::create(std::uint32_t mode) {
  return make(context_.session().create(directory_, name_, mode, client::Prior::absent()));
}

io::Task<File> RemoteDraft::make_symlink(std::string target) {
  return make(context_.session().make_symlink(directory_, name_, std::move(target),
                                              client::Prior::absent()));
}

io::Task<> RemoteDraft::publish(std::string final_name) {
  // Ctrl-C also ends the writer of a pipe, which must not pass for the end of the file.
  throw_if_interrupted();
  co_await context_.session().rename(directory_, name_, directory_, final_name,
                                     client::Prior::present(file_));
  may_exist_ = false;
}

io::Task<File> RemoteDraft::make(io::Task<File> call) {
  throw_if_interrupted();
  may_exist_ = true;
  try {
    file_ = co_await std::move(call);
  } catch (const std::system_error& failure) {
    // The name is random, so if it exists, an earlier transmission of this call made it.
    may_exist_ =
        client::outcome_is_unknown(failure.code()) || failure.code() == ServerStatus::exists;
    throw;
  }
  co_return file_;
}

io::Task<> RemoteDraft::remove() {
  for (int tries = 0; may_exist_ && tries < removal_tries; ++tries) {
    try {
      co_await context_.session().remove(directory_, name_, client::Prior::present());
      may_exist_ = false;
    } catch (const std::system_error& failure) {
      may_exist_ = failure.code() != ServerStatus::not_found;
      if (failure.code() != std::errc::operation_canceled &&
          failure.code() != Errc::connection_lost)
        break;
    }
  }
}

}  // namespace keyhole::tools
