#pragma once

#include <cerrno>
#include <exception>
#include <memory>
#include <string>

#include "keyhole/rpcrdma/nfs3/types.hpp"

namespace keyhole::server {

/// Ends a procedure with a status other than success.
class FsError : public std::exception {
 public:
  explicit FsError(nfs3::Status status) noexcept : status_(status) {}
  /// For a fault of the server's, which its administrator must hear of. `number` is an errno.
  FsError(int number, const std::string& context)
      : status_(nfs3::status_from_errno(number)),
        complaint_(std::make_shared<const std::string>(context + ": " +
                                                       std::generic_category().message(number))) {}

  nfs3::Status status() const noexcept { return status_; }
  std::string complaint() const { return complaint_ ? *complaint_ : ""; }
  const char* what() const noexcept override { return "an NFS procedure failed"; }

 private:
  nfs3::Status status_;
  std::shared_ptr<const std::string> complaint_;
};

/// Passes on what a system call returned, unless that means failure.
template <class Result>
Result check(Result result) {
  if (result < 0) throw FsError(nfs3::status_from_errno(errno));
  return result;
}

inline void require(bool condition, nfs3::Status otherwise) {
  if (!condition) throw FsError(otherwise);
}

}  // namespace keyhole::server
