#pragma once

#include "keyhole/client/core/types.hpp"
#include "keyhole/client/net/connections.hpp"
#include "keyhole/client/session.hpp"

namespace keyhole::client {

/// One version of NFS. The session walks paths, splits reads and writes, checks names and the
/// option `ro`, and counts lost writes. The backend makes the calls, and decides what may be sent
/// again. Its tasks throw std::system_error, and their arguments must outlive them.
class Backend : NonMovable {
 public:
  struct Mounted {
    std::string export_path;
    File root;
    /// The most that one call can carry.
    std::uint32_t max_read = 0;
    std::uint32_t max_write = 0;
  };

  enum class IoKind : std::uint8_t { read, stable_write, unstable_write };

  /// What the reply to one READ or WRITE says.
  struct IoResult {
    std::error_code error;
    bool may_retry = false;  ///< the same call is worth making again later
    std::size_t moved = 0;
    bool end_of_file = false;
    std::optional<WriteVerifier> unstable_under;  ///< the write verifier, if not stable
  };

  virtual ~Backend() = default;

  /// For messages, such as "NFSv3".
  virtual std::string_view name() const noexcept = 0;
  virtual Connections::Service service() const noexcept = 0;

  /// For the metrics. Empty unless it is a call of NFS.
  virtual std::string_view procedure_of(const rpc::Call& call) const noexcept = 0;

  /// Mounts the export that holds the URL's path.
  virtual io::Task<Mounted> mount(MountRecord record) = 0;
  /// What shows that another address serves the same export.
  virtual PathCheck check_for(const File& root) const = 0;
  virtual io::Task<> unmount(const std::string& export_path) = 0;
  virtual io::Task<std::vector<ExportEntry>> exports() = 0;

  virtual io::Task<FileAttributes> stat(const File& file) = 0;
  virtual io::Task<FileAttributes> set_attributes(const File& file,
                                                  const NewAttributes& attributes) = 0;
  virtual io::Task<Permissions> access(const File& file, std::uint32_t rights) = 0;
  virtual io::Task<FileSystemUsage> usage(const File& file) = 0;
  virtual io::Task<FileSystemLimits> limits(const File& file) = 0;
  /// Empty if there is none.
  virtual io::Task<File> find(const File& directory, const std::string& name) = 0;
  virtual io::Task<DirectoryPage> list_page(const File& directory, DirectoryCursor from) = 0;
  virtual io::Task<std::string> read_link(const File& link) = 0;

  /// These fail if the name is taken.
  virtual io::Task<File> create(const File& directory, const std::string& name, std::uint32_t mode,
                                const Prior& prior) = 0;
  virtual io::Task<File> make_directory(const File& directory, const std::string& name,
                                        std::uint32_t mode, const Prior& prior) = 0;
  virtual io::Task<File> make_symlink(const File& directory, const std::string& name,
                                      const std::string& target, const Prior& prior) = 0;
  virtual io::Task<File> make_node(const File& directory, const std::string& name,
                                   const NewNode& what, const Prior& prior) = 0;
  virtual io::Task<File> create_exclusively(const File& directory, const std::string& name,
                                            std::uint32_t mode) = 0;
  virtual io::Task<File> link(const File& file, const File& directory, const std::string& name,
                              const Prior& prior) = 0;
  virtual io::Task<> remove(const File& directory, const std::string& name, const Prior& prior) = 0;
  virtual io::Task<> remove_directory(const File& directory, const std::string& name,
                                      const Prior& prior) = 0;
  virtual io::Task<> rename(const File& from_directory, const std::string& from,
                            const File& to_directory, const std::string& to,
                            const Prior& prior) = 0;

  // A Transfer owns the calls of a read or a write, so that none is allocated.

  /// Fills in all of `call` but its payload.
  virtual void encode(rpc::Call& call, IoKind kind, const FileHandle& file, std::uint64_t offset,
                      std::uint32_t count) = 0;
  /// A read also sets `attributes`.
  virtual IoResult decode(rpc::Reply& reply, IoKind kind,
                          std::optional<FileAttributes>& attributes) const = 0;
  /// Without `server`, on the file's own path.
  virtual io::Task<WriteVerifier> commit(const File& file, std::optional<ServerId> server) = 0;
};

}  // namespace keyhole::client
