#include "keyhole/client/tools/remote_draft.hpp"

#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

// The first try may be cancelled with the rest of the copy, and the second lost with its
// connection.
constexpr int removal_tries = 3;

// The server may or may not have carried such a call out.
bool was_cut_off(std::error_code error) {
  return error == std::errc::operation_canceled || error == Errc::connection_lost;
}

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
  return make(context_.session().create(directory_, name_, mode));
}

io::Task<File> RemoteDraft::make_symlink(std::string target) {
  return make(context_.session().make_symlink(directory_, name_, std::move(target)));
}

io::Task<> RemoteDraft::publish(std::string final_name) {
  // Ctrl-C also ends the writer of a pipe, which must not pass for the end of the file.
  throw_if_interrupted();
  try {
    co_await context_.session().rename(directory_, name_, directory_, final_name);
    may_exist_ = false;
    co_return;
  } catch (const std::system_error& failure) {
    if (failure.code() != nfs3::Status::not_found) throw;
  }
  // A server that restarted may have been sent the rename twice.
  const File found = co_await context_.session().lookup(directory_, final_name);
  if (found.handle() != file_.handle()) throw_if(make_error_code(nfs3::Status::not_found));
  may_exist_ = false;
}

io::Task<File> RemoteDraft::make(io::Task<File> call) {
  throw_if_interrupted();
  may_exist_ = true;
  try {
    file_ = co_await std::move(call);
    co_return file_;
  } catch (const std::system_error& failure) {
    const std::error_code error = failure.code();
    may_exist_ =
        was_cut_off(error) || error == std::errc::timed_out || error == nfs3::Status::exists;
    if (error != nfs3::Status::exists) throw;
  }
  // Nobody else could have this name, so a server that restarted was sent the call twice.
  file_ = co_await context_.session().lookup(directory_, name_);
  co_return file_;
}

io::Task<> RemoteDraft::remove() {
  for (int tries = 0; may_exist_ && tries < removal_tries; ++tries) {
    try {
      co_await context_.session().remove(directory_, name_);
      may_exist_ = false;
    } catch (const std::system_error& failure) {
      may_exist_ = failure.code() != nfs3::Status::not_found;
      if (!was_cut_off(failure.code())) break;
    }
  }
}

}  // namespace keyhole::tools
