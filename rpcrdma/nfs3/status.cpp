#include <cerrno>
#include <string>

#include "keyhole/registration/util/immortal.hpp"
#include "keyhole/rpcrdma/nfs3/types.hpp"

namespace keyhole::nfs3 {
namespace {

struct Meaning {
  Status status;
  int number;
  const char* text = nullptr;  // if not that of the errno
};

// Where two statuses have one errno, the first is what that errno becomes.
constexpr std::array meanings = std::to_array<Meaning>({
    {Status::not_owner, EPERM},
    {Status::not_found, ENOENT},
    {Status::io_error, EIO},
    {Status::no_such_address, ENXIO},
    {Status::access_denied, EACCES},
    {Status::exists, EEXIST},
    {Status::cross_device, EXDEV},
    {Status::no_such_device, ENODEV},
    {Status::not_a_directory, ENOTDIR},
    {Status::is_a_directory, EISDIR},
    {Status::invalid, EINVAL},
    {Status::file_too_large, EFBIG},
    {Status::no_space, ENOSPC},
    {Status::read_only, EROFS, "the export is read-only; have the server export it read-write"},
    {Status::too_many_links, EMLINK},
    {Status::name_too_long, ENAMETOOLONG},
    {Status::not_empty, ENOTEMPTY},
    {Status::over_quota, EDQUOT},
    {Status::stale, ESTALE},
    {Status::remote, EREMOTE},
    {Status::not_supported, EOPNOTSUPP},
    {Status::try_later, EAGAIN, "the server is busy; try again later"},
    {Status::bad_handle, ESTALE, "the server does not recognise the file handle"},
    {Status::not_in_sync, EIO, "the file changed before its attributes could be set"},
    {Status::bad_cookie, EIO, "the directory changed while it was being listed"},
    {Status::too_small, EIO, "the buffer is too small for one directory entry"},
    {Status::server_fault, EREMOTEIO, "the server failed"},
    {Status::bad_type, EINVAL, "the server cannot create that type of file"},
});

const Meaning* meaning_of(int value) noexcept {
  const auto* found = std::ranges::find(meanings, static_cast<Status>(value), &Meaning::status);
  return found == meanings.end() ? nullptr : found;
}

class StatusCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "keyhole.nfs3"; }

  std::string message(int value) const override {
    const Meaning* meaning = meaning_of(value);
    if (meaning == nullptr) return "NFS error " + std::to_string(value);
    return meaning->text != nullptr ? meaning->text
                                    : std::generic_category().message(meaning->number);
  }

  std::error_condition default_error_condition(int value) const noexcept override {
    const Meaning* meaning = meaning_of(value);
    return {meaning != nullptr ? meaning->number : EIO, std::generic_category()};
  }

  bool equivalent(int value, const std::error_condition& condition) const noexcept override {
    return condition == std::error_condition(value, *this) ||
           condition == default_error_condition(value);
  }
};

const std::error_category& status_category() noexcept { return immortal<StatusCategory>(); }

}  // namespace

std::error_code make_error_code(Status status) noexcept {
  return {static_cast<int>(status), status_category()};
}

std::error_condition make_error_condition(Status status) noexcept {
  return {static_cast<int>(status), status_category()};
}

Status status_from_errno(int number) noexcept {
  if (number == EMFILE || number == ENFILE || number == ENOMEM) return Status::try_later;
  if (number == ETXTBSY || number == EBUSY) return Status::access_denied;
  const auto* found = std::ranges::find(meanings, number, &Meaning::number);
  return found == meanings.end() ? Status::io_error : found->status;
}

}  // namespace keyhole::nfs3
