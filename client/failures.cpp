#include "keyhole/client/failures.hpp"

#include "keyhole/registration/error.hpp"

namespace keyhole::client {

std::error_code current_error() noexcept {
  try {
    throw;
  } catch (const std::system_error& failure) {
    return failure.code();
  } catch (const std::bad_alloc&) {
    return errno_error(ENOMEM);
  } catch (const std::exception& failure) {
    return explain(errno_error(EINVAL), failure.what());
  }
}

int errno_of(std::error_code error) noexcept {
  const std::error_condition condition = error.default_error_condition();
  if (condition.category() == std::generic_category()) return condition.value();
  if (condition.category() != error_category()) return EIO;
  switch (static_cast<Errc>(condition.value())) {
    case Errc::invalid_url:
    case Errc::invalid_option: return EINVAL;
    case Errc::unknown_host: return EHOSTUNREACH;
    case Errc::no_device: return ENODEV;
    case Errc::unsupported: return EOPNOTSUPP;
    case Errc::unsafe: return EPERM;
    case Errc::pin_limit: return ENOMEM;
    case Errc::handshake_failed: return EPROTO;
    default: return EIO;
  }
}

}  // namespace keyhole::client
