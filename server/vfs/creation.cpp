#include "keyhole/server/vfs/creation.hpp"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <climits>

#include <fmt/format.h>

#include "keyhole/rpcrdma/io/endian.hpp"
#include "keyhole/server/vfs/fs_error.hpp"
#include "keyhole/server/vfs/on_loop.hpp"
#include "keyhole/server/vfs/os/coarse_time.hpp"
#include "keyhole/server/vfs/provisional_entry.hpp"
#include "keyhole/server/vfs/util/hashing.hpp"

namespace keyhole::server {
namespace {

// It is the same for a retransmission, so that this can remove what a crash has left.
std::string temporary_name(std::string_view name, const AttributeUpdate& marks) {
  return fmt::format(".nfs{:08x}{:08x}{:016x}", marks.modified.tv_sec, marks.accessed.tv_sec,
                     hash(name));
}

// The steps that making any kind of file has in common.
class Creation {
 public:
  Creation(FsContext context, const NewEntry& entry)
      : context_(context),
        name_(entry.name, EEXIST),
        attributes_(entry.attributes),
        parent_(as_directory(context.volume.tree.find(entry.directory))),
        wcc_(entry.wcc) {
    wcc_.after = parent_.status;
    require_valid(attributes_);
    context.caller.require_writable();
  }

  mode_t mode_or(std::uint32_t usual) const {
    return context_.caller.permitted_mode(attributes_.mode.value_or(usual));
  }

  /// Runs `make_entry(directory, name)` as the caller, and sets the attributes. `make_entry`
  /// returns 0, a descriptor for the file, or -1. Returns nothing if the name is taken.
  template <class Make>
  std::optional<Node> make(const Make& make_entry) {
    const Credentials& caller = context_.caller;
    // The record of creators is kept on a disk.
    if (!Credentials::server_is_privileged() && !caller.is_server()) require_worker();
    const CoarseTime start = CoarseTime::now();
    // Reserve a descriptor now: once the entry exists, EMFILE could not be answered with JUKEBOX.
    io::FileDescriptor opened(check(::fcntl(parent_.descriptor.get(), F_DUPFD_CLOEXEC, 0)));
    {
      WccRecorder recorder(context_.volume.changes, parent_, wcc_);
      const Credentials::Impersonation as_caller(caller);
      caller.require_access(parent_, W_OK | X_OK);
      const int result = make_entry(parent_.descriptor.get(), name_.c_str());
      if (result < 0 && errno == EEXIST) return std::nullopt;
      opened = io::FileDescriptor(check(result) > 0 ? result : -1);
      recorder.note_change();
    }
    const bool surely_ours = static_cast<bool>(opened);
    Node node =
        opened ? context_.volume.tree.child_of(parent_, name_, std::move(opened)) : existing();
    // Another client may have renamed an older file onto the name meanwhile.
    const bool ours = surely_ours || (!node.is_regular() && start.may_precede(node.status.st_mtim));
    if (ours) entry_.emplace(context_.volume, parent_, name_, node.id(), wcc_);
    if (ours && !Credentials::server_is_privileged() && !caller.owns(node)) {
      context_.volume.creators.add(node.id(), node.creator.emplace(caller.uid()));
    }
    apply_attributes(context_, node, remaining_attributes(node));
    return node;
  }

  bool name_is_taken() const {
    const Credentials::Impersonation as_caller(context_.caller);
    context_.caller.require_access(parent_, X_OK);
    return static_cast<bool>(open_beneath(parent_.descriptor.get(), name_.text()));
  }

  void remove_temporary_name() {
    WccRecorder recorder(context_.volume.changes, parent_, wcc_);
    const Credentials::Impersonation as_caller(context_.caller);
    const std::string temporary = temporary_name(name_.text(), attributes_);
    if (::unlinkat(parent_.descriptor.get(), temporary.c_str(), 0) == 0) recorder.note_change();
  }

  Node existing() const { return context_.volume.tree.child_of(parent_, name_); }

  Node finish(std::optional<Node> node) {
    if (!node) throw FsError(EEXIST);
    // Links and special files cannot be opened for fsync(), so the directory's sync covers them.
    Syncer& syncer = context_.volume.syncer;
    node->is_regular() || node->is_directory() ? syncer.sync(*node, parent_) : syncer.sync(parent_);
    if (entry_) entry_->keep();
    node->refresh();
    if (entry_ || attributes_.size)
      context_.volume.changes.attributes->note_change(node->id(), node->status);
    return std::move(*node);
  }

 private:
  AttributeUpdate remaining_attributes(const Node& node) const {
    AttributeUpdate rest = attributes_;
    rest.mode.reset();
    if (!node.is_regular() || rest.size == 0) rest.size.reset();
    // Some clients always send an owner, which only root could set.
    if (!context_.caller.is_root() || !Credentials::server_is_privileged())
      rest.uid = rest.gid = std::nullopt;
    return rest;
  }

  FsContext context_;
  Name name_;
  AttributeUpdate attributes_;
  Node parent_;
  Wcc& wcc_;
  std::optional<ProvisionalEntry> entry_;
};

int link_marked(io::FileDescriptor file, int directory, const char* name,
                const AttributeUpdate& marks) {
  const std::array<timespec, 2> times{marks.accessed, marks.modified};
  const bool made = file && ::futimens(file.get(), times.data()) == 0 &&
                    ::linkat(AT_FDCWD, path_through_proc(file.get()).c_str(), directory, name,
                             AT_SYMLINK_FOLLOW) == 0;
  return made ? file.release() : -1;
}

// The file gets its name only once its times hold the create verifier, so that a server which
// crashes halfway still recognises the retransmitted CREATE. Returns a descriptor, or -1.
int create_marked(int directory, const char* name, mode_t mode, const AttributeUpdate& marks) {
  const auto create = [&](const char* path, int flags) {
    return io::FileDescriptor(::openat(directory, path, flags | O_WRONLY | O_CLOEXEC, mode));
  };
  const int unnamed = link_marked(create(".", O_TMPFILE), directory, name, marks);
  if (unnamed >= 0 || errno == EEXIST) return unnamed;
  // Not every file system has O_TMPFILE.
  const std::string temporary = temporary_name(name, marks);
  ::unlinkat(directory, temporary.c_str(), 0);
  const int named =
      link_marked(create(temporary.c_str(), O_CREAT | O_EXCL), directory, name, marks);
  ::unlinkat(directory, temporary.c_str(), 0);
  return named;
}

Node reuse(FsContext context, Node node, const AttributeUpdate& attributes, IfTaken if_taken) {
  require(node.is_regular() && if_taken != IfTaken::fail, EEXIST);
  if (if_taken == IfTaken::reuse) {
    apply_attributes(context, node, {.size = attributes.size});
    return node;
  }
  const auto same = [](const timespec& one, const timespec& other) {
    return one.tv_sec == other.tv_sec && one.tv_nsec == other.tv_nsec;
  };
  require(same(node.status.st_atim, attributes.accessed) &&
              same(node.status.st_mtim, attributes.modified) && node.status.st_size == 0,
          EEXIST);
  return node;
}

}  // namespace

// The top bits are left out, since not every file system can store such a time.
AttributeUpdate marked_with(const std::array<std::byte, 8>& verifier, AttributeUpdate others) {
  const auto half = [&](std::size_t offset) {
    return timespec{io::load_big<std::uint32_t>(&verifier[offset]) & INT32_MAX, 0};
  };
  others.modified = half(0);
  others.accessed = half(4);
  return others;
}

Node create_file(FsContext context, const NewEntry& entry, IfTaken if_taken) {
  Creation creation(context, entry);
  const auto make_file = [&](int directory, const char* name) {
    const mode_t mode = creation.mode_or(0600);
    // Not every file system has hard links.
    const int marked = if_taken == IfTaken::reuse_if_marked
                           ? create_marked(directory, name, mode, entry.attributes)
                           : -1;
    return marked >= 0 ? marked
                       : ::openat(directory, name, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  };
  // Opening a file that exists needs no right to write to its directory.
  std::optional<Node> node = creation.name_is_taken() ? std::nullopt : creation.make(make_file);
  if (!node && if_taken == IfTaken::reuse_if_marked) creation.remove_temporary_name();
  return creation.finish(node ? std::move(*node)
                              : reuse(context, creation.existing(), entry.attributes, if_taken));
}

Node create_directory(FsContext context, const NewEntry& entry) {
  Creation creation(context, entry);
  return creation.finish(creation.make([&](int directory, const char* name) {
    return ::mkdirat(directory, name, creation.mode_or(0700));
  }));
}

// The target is only text: the server never follows it.
Node create_symlink(FsContext context, const NewEntry& entry, std::string_view target) {
  const std::string text(target);
  require(text.size() < PATH_MAX, ENAMETOOLONG);
  require(!text.empty() && text.find('\0') == std::string::npos, EINVAL);
  Creation creation(context, entry);
  return creation.finish(creation.make(
      [&](int directory, const char* name) { return ::symlinkat(text.c_str(), directory, name); }));
}

Node create_special(FsContext context, const NewEntry& entry, mode_t type,
                    std::uint32_t device_major, std::uint32_t device_minor) {
  // Linux has 12 bits for a major number, and 20 for a minor.
  require(device_major < (1U << 12U) && device_minor < (1U << 20U), EINVAL);
  Creation creation(context, entry);
  return creation.finish(creation.make([&](int directory, const char* name) {
    return ::mknodat(directory, name, type | creation.mode_or(0600),
                     makedev(device_major, device_minor));
  }));
}

}  // namespace keyhole::server
