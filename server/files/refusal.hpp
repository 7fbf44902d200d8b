#pragma once

#include <cerrno>
#include <exception>

#include "keyhole/rpcrdma/nfs3/types.hpp"

namespace keyhole::server {

/// Ends a procedure with a status other than success.
class Refusal : public std::exception {
 public:
  explicit Refusal(nfs3::Status status) noexcept : status_(status) {}

  nfs3::Status status() const noexcept { return status_; }
  const char* what() const noexcept override { return "an NFS procedure failed"; }

 private:
  nfs3::Status status_;
};

/// Passes on what a system call returned, unless that means failure.
template <class Result>
Result check(Result result) {
  if (result < 0) throw Refusal(nfs3::status_from_errno(errno));
  return result;
}

inline void require(bool condition, nfs3::Status otherwise) {
  if (!condition) throw Refusal(otherwise);
}

}  // namespace keyhole::server
