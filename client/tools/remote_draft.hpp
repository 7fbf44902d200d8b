#pragma once

#include "keyhole/client/tools/copy_context.hpp"

namespace keyhole::tools {

/// A temporary file on the server. Removing it takes a call, which a destructor cannot wait for, so
/// whatever makes it must run inside guard().
class RemoteDraft : NonMovable {
 public:
  /// `beside` is the path of any entry in `directory`, from which messages derive the draft's path.
  RemoteDraft(CopyContext& context, File directory, const std::string& beside);

  const std::string& name() const noexcept { return name_; }

  /// Runs `work`, and then removes the draft unless `work` has published it.
  io::Task<> guard(io::Task<> work);

  io::Task<File> create(std::uint32_t mode);
  io::Task<File> make_symlink(std::string target);
  io::Task<> publish(std::string final_name);

 private:
  io::Task<File> make(io::Task<File> call);
  io::Task<> remove();

  CopyContext& context_;
  File directory_;
  File file_;
  std::string name_ = CopyContext::temporary_name();
  std::string path_;
  bool may_exist_ = false;
};

}  // namespace keyhole::tools
