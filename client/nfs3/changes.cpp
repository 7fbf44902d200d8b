// The non-idempotent calls: making, removing and renaming. If one is carried out, its reply is lost
// and the server's DRC forgets it, then its retransmission fails. So when a retransmission fails in
// just that way, a LOOKUP checks whether the change has been made. Worse, a retransmission could
// remove or move a file that another client has given the name meanwhile. So a LOOKUP before it
// checks that the name still holds the same file.

#include <sys/stat.h>

#include "keyhole/client/core/names.hpp"
#include "keyhole/client/nfs3/backend.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::client {
namespace {

using nfs3::Status;

// Fills in an unknown Prior by a LOOKUP. If that is refused, the change itself reports the error.
io::Task<Prior> complete(Backend& backend, Prior given, File directory, std::string name) {
  if (given.name != Prior::Name::unknown) co_return given;
  try {
    File found = co_await backend.find(directory, name);
    co_return found ? Prior::present(std::move(found)) : Prior::absent();
  } catch (const std::system_error& failure) {
    if (outcome_is_unknown(failure.code())) throw;
  }
  co_return given;
}

// A call may be retransmitted only if `name` is absent, or still holds `expected`.
struct Precondition {
  io::Task<bool> holds() const {
    const File found = co_await backend.find(directory, name);
    co_return !found || (expected && found.handle() == expected.handle());
  }

  Backend& backend;
  File directory;
  const std::string& name;
  File expected;
};

// Returns nothing if the call may have been carried out before its connection was lost: that is, if
// a precondition no longer holds, or the retransmission failed with `if_repeated`.
template <class Procedure>
io::Task<std::optional<typename Procedure::Success>> perform(
    Nfs3Call& request, std::optional<Status> if_repeated,
    std::span<const Precondition> preconditions = {}) {
  std::optional<typename Procedure::Success> success(std::in_place);
  request.decoder = [&](rpc::Reply& reply) {
    const std::error_code error = decode_results<Procedure>(reply.results(), *success);
    if (!request.resent() || !if_repeated || error != *if_repeated) return throw_if(error);
    success.reset();
  };
  request.resent_by_owner = !preconditions.empty();
  co_await request.perform();
  while (request.lost()) {
    for (const Precondition& precondition : preconditions) {
      const bool holds = co_await precondition.holds();
      if (!holds) co_return std::nullopt;
    }
    co_await request.perform();
  }
  co_return success;
}

std::optional<Status> if_name_was(Prior::Name expected, const Prior& prior) noexcept {
  if (prior.name != expected) return std::nullopt;
  return expected == Prior::Name::absent ? Status::exists : Status::not_found;
}

// An entry that is to be made.
struct NewEntry {
  // A server may leave the handle and the attributes out of its answer.
  io::Task<File> file_from(nfs3::Created created) const {
    if (created.file && created.attributes)
      co_return File(*created.file, *created.attributes).as(directory);
    File found = co_await backend.find(directory, name);
    co_return require_found(std::move(found));
  }

  template <class Procedure>
  io::Task<File> make(Nfs3Call& request, Prior given) const {
    const Prior prior = co_await complete(backend, std::move(given), directory, name);
    const auto created =
        co_await perform<Procedure>(request, if_name_was(Prior::Name::absent, prior));
    if (created) {
      backend.report(directory, created->directory);
      co_return co_await file_from(*created);
    }
    File found = co_await backend.find(directory, name);
    const bool ours = co_await is_as_made(found);
    if (!ours) throw_if(make_error_code(Status::exists));
    co_return found;
  }

  // Whether `found` is just what the call would have left, and not another client's work.
  io::Task<bool> is_as_made(File found) const {
    if (!found || found.type() != what.type) co_return false;
    if (found.type() == FileType::symbolic_link) {
      const std::string text = co_await backend.read_link(found);
      co_return text == target;
    }
    // A default ACL can take rights away, but not add any.
    const nfs3::Attributes& now = found.attributes();
    if ((now.mode & ACCESSPERMS & ~what.attributes.mode.value_or(ACCESSPERMS)) != 0 ||
        (found.type() == FileType::regular && now.size != 0) ||
        (xdr::Codec<nfs3::NewNode>::is_device(what.type) &&
         (now.device_major != what.device_major || now.device_minor != what.device_minor))) {
      co_return false;
    }
    // The server may have squashed the caller, so ACCESS stands in for a comparison of the owner.
    const Permissions granted =
        co_await backend.access(found, nfs3::right::read | nfs3::right::modify);
    const std::uint32_t to_modify = S_IWUSR | (found.type() == FileType::directory ? S_IXUSR : 0);
    if ((now.mode & to_modify) == to_modify && (granted.rights & nfs3::right::modify) == 0)
      co_return false;
    if (found.type() != FileType::directory || (granted.rights & nfs3::right::read) == 0)
      co_return true;
    const DirectoryPage first = co_await backend.list_page(found, DirectoryCursor());
    co_return first.entries.empty();
  }

  Nfs3Backend& backend;
  const File& directory;
  const std::string& name;
  nfs3::NewNode what;
  std::string_view target;  // of a symbolic link
};

template <class Procedure>
io::Task<> remove_name(Nfs3Backend& backend, CallTarget target, const File& directory,
                       const std::string& name, Prior given) {
  Nfs3Call request(target, Procedure::procedure, name_in(directory, name));
  const Prior prior = co_await complete(backend, std::move(given), directory, name);
  const Precondition unchanged{backend, directory, name, prior.file};
  const auto wcc = co_await perform<Procedure>(request, if_name_was(Prior::Name::present, prior),
                                               std::span(&unchanged, prior.file ? 1 : 0));
  if (wcc) backend.report(directory, *wcc);
}

}  // namespace

void Nfs3Backend::report(const File& directory, const nfs3::WccData& wcc) const {
  if (!on_report_) return;
  DirectoryReport said{.after = wcc.after};
  if (wcc.before) said.before = {wcc.before->modified, wcc.before->changed};
  on_report_(directory, said);
}

io::Task<File> Nfs3Backend::create(const File& directory, const std::string& name,
                                   std::uint32_t mode, const Prior& prior) {
  const NewEntry entry{*this, directory, name, {FileType::regular, {.mode = mode}}};
  Nfs3Call request(target_for(directory), nfs3::Create::procedure, name_in(directory, name),
                   nfs3::Create::How{nfs3::Create::How::Mode::guarded, entry.what.attributes});
  co_return co_await entry.make<nfs3::Create>(request, prior);
}

// The server keeps the create verifier in the file's times, so a SETATTR must follow. By that
// verifier it recognises a retransmission, even after a restart.
io::Task<File> Nfs3Backend::create_exclusively(const File& directory, const std::string& name,
                                               std::uint32_t mode) {
  const nfs3::Create::Arguments arguments{
      name_in(directory, name),
      {.mode = nfs3::Create::How::Mode::exclusive, .verifier = io::random_value<nfs3::Verifier>()}};
  std::optional<nfs3::Created> created;
  try {
    created = co_await call<nfs3::Create>(target_for(directory), arguments);
  } catch (const std::system_error& failure) {
    if (failure.code() != Status::not_supported) throw;
  }
  if (!created) {
    const Prior unknown;
    co_return co_await create(directory, name, mode, unknown);
  }
  report(directory, created->directory);
  const NewEntry entry{*this, directory, name};
  const File file = co_await entry.file_from(*created);
  const nfs3::NewTime now{nfs3::NewTime::How::server_time};
  const nfs3::NewAttributes wanted{.mode = mode, .accessed = now, .modified = now};
  const nfs3::Attributes attributes = co_await set_attributes(file, wanted);
  co_return File(file.handle(), attributes).as(directory);
}

io::Task<File> Nfs3Backend::make_node(const File& directory, const std::string& name,
                                      const NewNode& what, const Prior& prior) {
  const NewEntry entry{*this, directory, name, what};
  Nfs3Call request(target_for(directory), nfs3::MakeNode::procedure, name_in(directory, name),
                   what);
  co_return co_await entry.make<nfs3::MakeNode>(request, prior);
}

io::Task<File> Nfs3Backend::make_directory(const File& directory, const std::string& name,
                                           std::uint32_t mode, const Prior& prior) {
  const NewEntry entry{*this, directory, name, {FileType::directory, {.mode = mode}}};
  Nfs3Call request(target_for(directory), nfs3::MakeDirectory::procedure, name_in(directory, name),
                   entry.what.attributes);
  co_return co_await entry.make<nfs3::MakeDirectory>(request, prior);
}

io::Task<File> Nfs3Backend::make_symlink(const File& directory, const std::string& name,
                                         const std::string& target, const Prior& prior) {
  const NewEntry entry{
      *this, directory, name, {FileType::symbolic_link, {.mode = ACCESSPERMS}}, target};
  const Extent payload = as_source(std::as_bytes(std::span(target)));
  Nfs3Call request(target_for(directory), nfs3::MakeSymlink::procedure, name_in(directory, name),
                   entry.what.attributes, static_cast<std::uint32_t>(target.size()));
  request.argument_payload = Extents(&payload, 1);
  co_return co_await entry.make<nfs3::MakeSymlink>(request, prior);
}

io::Task<File> Nfs3Backend::link(const File& file, const File& directory, const std::string& name,
                                 const Prior& prior) {
  Nfs3Call request(target_for(directory), nfs3::Link::procedure, file.handle(),
                   name_in(directory, name));
  const Prior known = co_await complete(*this, prior, directory, name);
  const auto linked =
      co_await perform<nfs3::Link>(request, if_name_was(Prior::Name::absent, known));
  if (linked) {
    report(directory, linked->directory);
    const NewEntry entry{*this, directory, name};
    const nfs3::Created created{file.handle(), linked->file};
    co_return co_await entry.file_from(created);
  }
  const File found = co_await find(directory, name);
  if (!is_same_file(found, file)) throw_if(make_error_code(Status::exists));
  co_return File(file.handle(), found.attributes()).as(directory);
}

io::Task<> Nfs3Backend::remove(const File& directory, const std::string& name, const Prior& prior) {
  co_await remove_name<nfs3::Remove>(*this, target_for(directory), directory, name, prior);
}

io::Task<> Nfs3Backend::remove_directory(const File& directory, const std::string& name,
                                         const Prior& prior) {
  co_await remove_name<nfs3::RemoveDirectory>(*this, target_for(directory), directory, name, prior);
}

io::Task<> Nfs3Backend::rename(const File& from_directory, const std::string& from,
                               const File& to_directory, const std::string& to,
                               const Prior& prior) {
  Nfs3Call request(target_for(from_directory), nfs3::Rename::procedure,
                   name_in(from_directory, from), name_in(to_directory, to));
  const Prior known = co_await complete(*this, prior, from_directory, from);
  const File target_directory = to_directory.as(from_directory);
  const std::array unchanged{Precondition{*this, from_directory, from, known.file},
                             Precondition{*this, target_directory, to, File()}};
  const std::size_t preconditions = known.target_absent ? 2 : (known.file ? 1 : 0);
  const auto renamed = co_await perform<nfs3::Rename>(
      request, if_name_was(Prior::Name::present, known), std::span(unchanged).first(preconditions));
  if (renamed) {
    report(from_directory, renamed->from);
    if (to_directory.handle() != from_directory.handle()) report(to_directory, renamed->to);
    co_return;
  }
  const File found = co_await find(target_directory, to);
  if (!is_same_file(found, known.file))
    throw_if(make_error_code(found && known.target_absent ? Status::exists : Status::not_found));
}

}  // namespace keyhole::client
