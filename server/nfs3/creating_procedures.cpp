#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "keyhole/rpcrdma/io/endian.hpp"
#include "keyhole/server/nfs3/procedures.hpp"
#include "keyhole/server/vfs/os/coarse_time.hpp"
#include "keyhole/server/vfs/provisional_entry.hpp"

namespace keyhole::server {
namespace {

using nfs3::Status;
using Mode = nfs3::Create::How::Mode;

// The steps that making any kind of file has in common.
class Creation {
 public:
  Creation(Request& request, std::string_view name, const nfs3::NewAttributes& attributes,
           nfs3::WccData& record)
      : request_(request),
        name_(name, Status::exists),
        attributes_(attributes),
        parent_(as_directory(request.find_subject())),
        record_(record) {
    record.after = request.attributes_of(parent_);
    require_valid(attributes);
    request.require_writable();
  }

  mode_t mode_or(std::uint32_t usual) const {
    return request_.caller.permitted_mode(attributes_.mode.value_or(usual));
  }

  /// Runs `make_entry(directory, name)` as the caller, and sets the attributes. That returns 0, or
  /// a descriptor for the file, or -1. Returns nothing if the name is taken.
  template <class Make>
  std::optional<Node> make(const Make& make_entry) {
    const Credentials& caller = request_.caller;
    const CoarseTime start = CoarseTime::now();
    // A client cannot be told to try again once the entry exists, so a descriptor is set aside for
    // it.
    io::FileDescriptor opened(check(::fcntl(parent_.descriptor.get(), F_DUPFD_CLOEXEC, 0)));
    {
      const WccRecorder recorder(request_.exported, parent_, record_);
      const Credentials::Impersonation as_caller(caller);
      caller.require_access(parent_, W_OK | X_OK);
      const int result = make_entry(parent_.descriptor.get(), name_.c_str());
      if (result < 0 && errno == EEXIST) return std::nullopt;
      opened = io::FileDescriptor(check(result) > 0 ? result : -1);
    }
    const bool surely_ours = static_cast<bool>(opened);
    Node node =
        opened ? request_.exported.tree.child_of(parent_, name_, std::move(opened)) : existing();
    // Something older may have been renamed onto it meanwhile.
    const bool ours = surely_ours || (!node.is_regular() && start.may_precede(node.status.st_mtim));
    if (ours) entry_.emplace(request_.exported, parent_, name_, node.id(), record_);
    if (ours && !Credentials::server_is_privileged() && !caller.owns(node)) {
      request_.exported.creators.add(node.id(), node.creator.emplace(caller.uid()));
    }
    apply_attributes(request_, node, remaining_attributes(node));
    return node;
  }

  bool name_is_taken() const {
    const Credentials::Impersonation as_caller(request_.caller);
    request_.caller.require_access(parent_, X_OK);
    return static_cast<bool>(open_beneath(parent_.descriptor.get(), name_.text()));
  }

  Node existing() const { return request_.exported.tree.child_of(parent_, name_); }

  void succeed(std::optional<Node> node) {
    if (!node) throw FsError(Status::exists);
    // Whatever cannot be opened is made durable with its directory.
    if (node->is_regular() || node->is_directory()) request_.exported.syncer.sync(*node);
    request_.exported.syncer.sync(parent_);
    if (entry_) entry_->keep();
    node->refresh();
    request_.succeed(
        nfs3::Created{request_.exported.handle_of(*node), request_.attributes_of(*node), record_});
  }

 private:
  nfs3::NewAttributes remaining_attributes(const Node& node) const {
    nfs3::NewAttributes rest = attributes_;
    rest.mode.reset();
    if (!node.is_regular() || rest.size == 0) rest.size.reset();
    // Some clients always send an owner, which only root could set.
    if (!request_.caller.is_root() || !Credentials::server_is_privileged())
      rest.uid = rest.gid = std::nullopt;
    return rest;
  }

  Request& request_;
  Name name_;
  nfs3::NewAttributes attributes_;
  Node parent_;
  nfs3::WccData& record_;
  std::optional<ProvisionalEntry> entry_;
};

// An exclusive CREATE keeps its verifier in the file's times, until the client sets those. The top
// bits are left out, since not every file system can store such a time.
nfs3::NewAttributes times_holding(const nfs3::Verifier& verifier) {
  const auto half = [&](std::size_t offset) {
    return nfs3::NewTime{nfs3::NewTime::How::client_time,
                         {io::load_big<std::uint32_t>(&verifier[offset]) & INT32_MAX, 0}};
  };
  return {.accessed = half(4), .modified = half(0)};
}

// The file gets its name only once it holds the verifier, so that a server which dies halfway still
// knows the call when it comes again. As open(2).
int create_marked(int directory, const char* name, mode_t mode, const nfs3::NewAttributes& marks) {
  io::FileDescriptor file(::openat(directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  const std::array<timespec, 2> times{
      {{marks.accessed.time.seconds, 0}, {marks.modified.time.seconds, 0}}};
  const bool made = file && ::futimens(file.get(), times.data()) == 0 &&
                    ::linkat(AT_FDCWD, path_through_proc(file.get()).c_str(), directory, name,
                             AT_SYMLINK_FOLLOW) == 0;
  return made ? file.release() : -1;
}

Node reuse(Request& request, Node node, const nfs3::Create::How& how) {
  require(node.is_regular() && how.mode != Mode::guarded, Status::exists);
  if (how.mode == Mode::unchecked) {
    apply_attributes(request, node, {.size = how.attributes.size});
    return node;
  }
  const nfs3::NewAttributes marks = times_holding(how.verifier);
  const nfs3::Attributes found = request.attributes_of(node);
  require(found.accessed == marks.accessed.time && found.modified == marks.modified.time &&
              found.size == 0,
          Status::exists);
  return node;
}

mode_t format_of(nfs3::FileType type) {
  switch (type) {
    case nfs3::FileType::block_device: return S_IFBLK;
    case nfs3::FileType::character_device: return S_IFCHR;
    case nfs3::FileType::socket: return S_IFSOCK;
    case nfs3::FileType::fifo: return S_IFIFO;
    default: throw FsError(Status::bad_type);
  }
}

}  // namespace

void create(Request& request, const nfs3::Create::Arguments& arguments, nfs3::WccData& record) {
  const nfs3::Create::How& how = arguments.how;
  Creation creation(request, arguments.where.name,
                    how.mode == Mode::exclusive ? times_holding(how.verifier) : how.attributes,
                    record);
  const auto make_file = [&](int directory, const char* name) {
    const mode_t mode = creation.mode_or(0600);
    // Not every file system has files without names.
    const int marked = how.mode == Mode::exclusive
                           ? create_marked(directory, name, mode, times_holding(how.verifier))
                           : -1;
    return marked >= 0 ? marked
                       : ::openat(directory, name, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  };
  // Opening a file that exists needs no right to write to its directory.
  std::optional<Node> node = creation.name_is_taken() ? std::nullopt : creation.make(make_file);
  creation.succeed(node ? std::move(*node) : reuse(request, creation.existing(), how));
}

void make_directory(Request& request, const nfs3::MakeDirectory::Arguments& arguments,
                    nfs3::WccData& record) {
  Creation creation(request, arguments.where.name, arguments.attributes, record);
  creation.succeed(creation.make([&](int directory, const char* name) {
    return ::mkdirat(directory, name, creation.mode_or(0700));
  }));
}

// The target is only text: the server never follows it.
void make_symlink(Request& request, const nfs3::MakeSymlink::Arguments& arguments,
                  nfs3::WccData& record) {
  const std::string target(arguments.target);
  require(target.size() < nfs3::max_path, Status::name_too_long);
  require(!target.empty() && target.find('\0') == std::string::npos, Status::invalid);
  Creation creation(request, arguments.where.name, arguments.attributes, record);
  creation.succeed(creation.make([&](int directory, const char* name) {
    return ::symlinkat(target.c_str(), directory, name);
  }));
}

void make_node(Request& request, const nfs3::MakeNode::Arguments& arguments,
               nfs3::WccData& record) {
  const nfs3::NewNode& what = arguments.what;
  const mode_t format = format_of(what.type);
  // All that Linux has room for.
  require(what.device_major < (1U << 12U) && what.device_minor < (1U << 20U), Status::invalid);
  Creation creation(request, arguments.where.name, what.attributes, record);
  creation.succeed(creation.make([&](int directory, const char* name) {
    return ::mknodat(directory, name, format | creation.mode_or(0600),
                     makedev(what.device_major, what.device_minor));
  }));
}

}  // namespace keyhole::server
