#include "keyhole/server/nfs3/mount_service.hpp"

#include <unistd.h>

#include "keyhole/rpcrdma/nfs3/wire/mount.hpp"
#include "keyhole/server/exec/admission.hpp"
#include "keyhole/server/nfs3/request.hpp"

namespace keyhole::server {
namespace {

namespace fs = std::filesystem;
namespace mount = nfs3::mount;
using nfs3::Status;

// So that the whole list fits into one reply.
constexpr std::size_t most_list_bytes = 256 * KiB;

std::size_t encoded_size(const MountList::Entry& entry) {
  return xdr::size_of(true, std::string_view(entry.first), std::string_view(entry.second));
}

template <class Encode>
void answer_with(rpc::ServerCall& call, const Encode& encode) {
  xdr::Sizer sizer;
  encode(sizer);
  encode(call.begin_results(sizer.size()));
}

struct ExportPath {
  const Export* exported = nullptr;
  fs::path below;
};

// The innermost export that holds the path, among those that the client may use.
ExportPath place_of(const fs::path& path, const ExportSet& exports, const Caller& client) {
  ExportPath best;
  const auto depth = [](const fs::path& below) {
    return below == "." ? 0 : std::ranges::distance(below);
  };
  for (const Export& exported : exports) {
    if (exported.options_for(client) == nullptr) continue;
    for (const fs::path& top : {exported.volume()->path(), exported.given_path()}) {
      const fs::path below = path.lexically_relative(top);
      if (below.empty() || *below.begin() == "..") continue;
      if (best.exported == nullptr || depth(below) < depth(best.below)) best = {&exported, below};
    }
  }
  return best;
}

// The handle of an export, or of a directory below it that the caller could have looked up.
nfs3::FileHandle mount_path(const rpc::ServerCall& call, const Caller& origin,
                            const ExportPath& place) {
  const auto& [exported, below] = place;
  Volume& volume = *exported->volume();
  Node node = volume.tree.root();
  const Credentials caller = credentials_for(call.header(), origin, *exported->options_for(origin));
  const Credentials::Impersonation as_caller(caller);
  for (const fs::path& part : below) {
    if (part.empty() || part == ".") continue;
    caller.require_mode(node, X_OK);
    node = volume.tree.child_of(node, Name(part.native(), EACCES));
    require(node.is_directory(), ENOTDIR);
  }
  return nfs3::FileHandle(volume.handle_of(node).bytes());
}

// MOUNT has only some of NFS's statuses.
Status mount_status(Status status) {
  for (const Status known : {Status::not_owner, Status::not_found, Status::access_denied,
                             Status::not_a_directory, Status::name_too_long}) {
    if (status == known) return status;
  }
  return Status::io_error;
}

}  // namespace

void MountList::add(Entry entry) {
  const std::scoped_lock lock(mutex_);
  const std::size_t size = encoded_size(entry);
  if (!entries_.contains(entry)) {
    if (bytes_ + size > most_list_bytes) return;
    bytes_ += size;
  }
  ++entries_[std::move(entry)];
}

void MountList::remove(const std::string& client, std::optional<std::string_view> path) {
  const std::scoped_lock lock(mutex_);
  for (auto next = entries_.lower_bound({client, ""});
       next != entries_.end() && next->first.first == client;) {
    const auto entry = next++;
    if (path && (entry->first.second != path || --entry->second > 0)) continue;
    bytes_ -= encoded_size(entry->first);
    entries_.erase(entry);
  }
}

std::map<MountList::Entry, std::size_t> MountList::entries() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

// MNT looks at the file system, so it goes to a worker of its export.
class MountService::MountCall final : io::Job, Workers::Work {
 public:
  explicit MountCall(MountService& service) : service_(service), loop_(service.resources_.loop) {}
  ~MountCall() { loop_.withdraw(*this); }

  void start(rpc::ServerCall& call, const Caller& caller) {
    call_ = &call;
    caller_.emplace(caller);
    exports_ = service_.resources_.exports;
    path_ = xdr::decode<std::string_view>(call.arguments());
    if (!call.arguments().ok()) {
      call.reject(rpc::Rejection::garbage_arguments);
    } else if (path_.size() > mount::max_path) {
      refuse(Status::name_too_long);
    } else {
      place_ = place_of(fs::path(path_).lexically_normal(), *exports_, caller);
      if (place_.exported == nullptr) {
        log_refusal("no export that holds it allows this address");
      } else if (const Admission admission(call, caller, *place_.exported); admission.error != 0) {
        log_refusal(admission.reason());
      } else {
        return service_.resources_.workers.of(place_.exported->volume())
            .submit(*this, Workers::Lane::plain, claim_of(call, *exports_));
      }
      refuse(Status::access_denied);
    }
    run();
  }

 private:
  void execute() noexcept override {
    try {
      const mount::Mount::Success success{mount_path(*call_, *caller_, place_),
                                          {rpc::AuthFlavor::sys}};
      service_.mounts_.add({call_->peer().bare_host(), std::string(path_)});
      answer_with(*call_, [&](auto& out) { xdr::encode(out, Status::ok, success); });
      mounted_ = true;
    } catch (const FsError& error) {
      refuse(status_of(error));
    } catch (const std::exception&) {
      call_->reject(rpc::Rejection::system_error);
    }
  }

  void decline() noexcept override { refuse(Status::io_error); }
  io::Job& job() noexcept override { return *this; }

  void run() override {
    if (std::exchange(mounted_, false))
      service_.resources_.log(Log::Kind::mount,
                              call_->peer().host() + ": mounted " + std::string(path_));
    call_->reply();
    exports_.reset();
    service_.mountings_.give_back(*this);
  }

  void log_refusal(const char* why) const {
    service_.resources_.log(Log::Kind::refusal, call_->peer().host() + ": refused to mount " +
                                                    std::string(path_) + ", because " + why);
  }

  void refuse(Status status) { xdr::encode(call_->begin_results(xdr::unit), mount_status(status)); }

  MountService& service_;
  io::EventLoop& loop_;
  rpc::ServerCall* call_ = nullptr;
  std::optional<Caller> caller_;
  std::string_view path_;
  bool mounted_ = false;
  ExportSnapshot exports_;  // which the place points into
  ExportPath place_;
};

MountService::MountService(LoopResources& resources, MountList& mounts)
    : resources_(resources), mounts_(mounts) {}

MountService::~MountService() = default;

void MountService::serve(rpc::ServerCall& call) {
  switch (call.header().procedure.number) {
    case mount::Mount::procedure.number:
      if (const auto caller = resources_.callers.identify(call, *this))
        mountings_.take(*this).start(call, *caller);
      return;
    case mount::Null::procedure.number: call.begin_results(0); break;
    case mount::ListMounts::procedure.number: list_mounts(call); break;
    case mount::Unmount::procedure.number:
    case mount::UnmountAll::procedure.number: unmount(call); break;
    case mount::ListExports::procedure.number: list_exports(call); break;
    default: call.reject(rpc::Rejection::procedure_unavailable);
  }
  call.reply();
}

void MountService::unmount(rpc::ServerCall& call) {
  std::optional<std::string_view> path;
  if (call.header().procedure.number == mount::Unmount::procedure.number) {
    path = xdr::decode<std::string_view>(call.arguments());
  }
  if (!call.arguments().ok()) return call.reject(rpc::Rejection::garbage_arguments);
  mounts_.remove(call.peer().bare_host(), path);
  call.begin_results(0);
}

void MountService::list_mounts(rpc::ServerCall& call) const {
  answer_with(call, [entries = mounts_.entries()](auto& out) {
    for (const auto& [entry, count] : entries)
      xdr::encode(out, true, std::string_view(entry.first), std::string_view(entry.second));
    xdr::encode(out, false);
  });
}

void MountService::list_exports(rpc::ServerCall& call) const {
  answer_with(call, [this](auto& out) {
    for (const Export& exported : *resources_.exports) {
      // An empty list of clients would mean everyone.
      const auto grants = [](const ExportRule& rule) { return !rule.options.denied; };
      if (std::ranges::none_of(exported.rules(), grants)) continue;
      xdr::encode(out, true, std::string_view(exported.volume()->path().native()));
      for (const ExportRule& rule : exported.rules()) {
        if (grants(rule)) xdr::encode(out, true, std::string_view(rule.clients.to_string()));
      }
      xdr::encode(out, false);
    }
    xdr::encode(out, false);
  });
}

}  // namespace keyhole::server
