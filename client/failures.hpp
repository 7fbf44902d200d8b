#pragma once

#include <system_error>

namespace keyhole::client {

/// The error code for the exception that is being handled.
std::error_code current_error() noexcept;

/// The nearest errno value, for interfaces that have nothing else.
int errno_of(std::error_code error) noexcept;

}  // namespace keyhole::client
