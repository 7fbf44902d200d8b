#pragma once

#include <string_view>

#include "keyhole/rpcrdma/nfs3/types.hpp"
#include "keyhole/rpcrdma/rpc/codec.hpp"
#include "keyhole/rpcrdma/rpc/message.hpp"

/// Each procedure has its Arguments, and what follows the status in its reply: Success or Failure.
/// They are encoded field by field (see codec.hpp), so the order of the fields is the protocol.
namespace keyhole::nfs3 {

inline constexpr std::uint32_t program = 100003;
inline constexpr std::uint32_t version = 3;

/// By number.
inline constexpr std::array procedure_names{
    "NULL",    "GETATTR",     "SETATTR", "LOOKUP", "ACCESS",   "READLINK", "READ",   "WRITE",
    "CREATE",  "MKDIR",       "SYMLINK", "MKNOD",  "REMOVE",   "RMDIR",    "RENAME", "LINK",
    "READDIR", "READDIRPLUS", "FSSTAT",  "FSINFO", "PATHCONF", "COMMIT"};

template <std::uint32_t number>
struct Numbered {
  static constexpr rpc::Procedure procedure{program, version, number};
};

struct Nothing {};

/// wcc_data (weak cache consistency): tells a client whether anyone else changed the file too.
struct WccData {
  struct Before {
    std::uint64_t size = 0;
    Time modified;
    Time changed;
  };

  std::optional<Before> before;
  std::optional<Attributes> after;
};

struct DirectoryAndName {
  FileHandle directory;
  std::string_view name;
};

struct OnFile {
  FileHandle file;
};

struct OnlyAttributes {
  std::optional<Attributes> attributes;
};

struct Created {
  std::optional<FileHandle> file;
  std::optional<Attributes> attributes;
  WccData directory;
};

struct Null : Numbered<0> {};

struct GetAttr : Numbered<1> {
  using Arguments = OnFile;
  using Success = Attributes;
  using Failure = Nothing;
};

struct SetAttr : Numbered<2> {
  struct Arguments {
    FileHandle file;
    NewAttributes attributes;
    std::optional<Time> only_if_changed_at;
  };
  using Success = WccData;
  using Failure = WccData;
};

struct Lookup : Numbered<3> {
  using Arguments = DirectoryAndName;
  struct Success {
    FileHandle file;
    std::optional<Attributes> attributes;
    std::optional<Attributes> directory;
  };
  using Failure = OnlyAttributes;
};

struct CheckAccess : Numbered<4> {
  struct Arguments {
    FileHandle file;
    std::uint32_t rights = 0;
  };
  struct Success {
    std::optional<Attributes> attributes;
    std::uint32_t rights = 0;
  };
  using Failure = OnlyAttributes;
};

/// Success is followed by the target, as a payload.
struct ReadLink : Numbered<5> {
  using Arguments = OnFile;
  using Success = OnlyAttributes;
  using Failure = OnlyAttributes;
};

/// Success is followed by the data, as a payload.
struct Read : Numbered<6> {
  struct Arguments {
    FileHandle file;
    std::uint64_t offset = 0;
    std::uint32_t count = 0;
  };
  struct Success {
    std::optional<Attributes> attributes;
    std::uint32_t count = 0;
    bool end_of_file = false;
  };
  using Failure = OnlyAttributes;
};

/// The arguments are followed by the data, as a payload.
struct Write : Numbered<7> {
  struct Arguments {
    FileHandle file;
    std::uint64_t offset = 0;
    std::uint32_t count = 0;
    Stability stability = Stability::unstable;
  };
  struct Success {
    WccData file;
    std::uint32_t count = 0;
    Stability stability = Stability::unstable;
    Verifier verifier{};
  };
  using Failure = WccData;
};

struct Create : Numbered<8> {
  struct How {
    enum class Mode : std::uint32_t { unchecked = 0, guarded = 1, exclusive = 2 };

    Mode mode = Mode::unchecked;
    NewAttributes attributes;  ///< unless exclusive
    Verifier verifier{};       ///< if exclusive
  };
  struct Arguments {
    DirectoryAndName where;
    How how;
  };
  using Success = Created;
  using Failure = WccData;
};

struct MakeDirectory : Numbered<9> {
  struct Arguments {
    DirectoryAndName where;
    NewAttributes attributes;
  };
  using Success = Created;
  using Failure = WccData;
};

struct MakeSymlink : Numbered<10> {
  struct Arguments {
    DirectoryAndName where;
    NewAttributes attributes;
    std::string_view target;
  };
  using Success = Created;
  using Failure = WccData;
};

struct MakeNode : Numbered<11> {
  struct Arguments {
    DirectoryAndName where;
    NewNode what;
  };
  using Success = Created;
  using Failure = WccData;
};

struct Remove : Numbered<12> {
  using Arguments = DirectoryAndName;
  using Success = WccData;
  using Failure = WccData;
};

struct RemoveDirectory : Numbered<13> {
  using Arguments = DirectoryAndName;
  using Success = WccData;
  using Failure = WccData;
};

struct Rename : Numbered<14> {
  struct Arguments {
    DirectoryAndName from;
    DirectoryAndName to;
  };
  struct Success {
    WccData from;
    WccData to;
  };
  using Failure = Success;
};

struct Link : Numbered<15> {
  struct Arguments {
    FileHandle file;
    DirectoryAndName where;
  };
  struct Success {
    std::optional<Attributes> file;
    WccData directory;
  };
  using Failure = Success;
};

/// In both listings this is followed by std::optional<Entry> until one is empty, and then by a
/// boolean that is true at the end of the directory.
struct ListingStart {
  std::optional<Attributes> directory;
  Verifier verifier{};
};

struct ReadDirectory : Numbered<16> {
  struct Arguments {
    FileHandle directory;
    std::uint64_t cookie = 0;
    Verifier verifier{};
    std::uint32_t max_size = 0;
  };
  struct Entry {
    std::uint64_t file_id = 0;
    std::string_view name;
    std::uint64_t cookie = 0;
  };
  using Success = ListingStart;
  using Failure = OnlyAttributes;
};

struct ReadDirectoryPlus : Numbered<17> {
  struct Arguments {
    FileHandle directory;
    std::uint64_t cookie = 0;
    Verifier verifier{};
    std::uint32_t max_names_size = 0;
    std::uint32_t max_size = 0;
  };
  struct Entry {
    ReadDirectory::Entry plain;
    std::optional<Attributes> attributes;
    std::optional<FileHandle> file;
  };
  using Success = ListingStart;
  using Failure = OnlyAttributes;
};

struct FileSystemStatus : Numbered<18> {
  using Arguments = OnFile;
  struct Success {
    std::optional<Attributes> attributes;
    std::uint64_t total_bytes = 0;
    std::uint64_t free_bytes = 0;
    std::uint64_t available_bytes = 0;
    std::uint64_t total_files = 0;
    std::uint64_t free_files = 0;
    std::uint64_t available_files = 0;
    std::uint32_t unchanging_seconds = 0;
  };
  using Failure = OnlyAttributes;
};

struct FileSystemInfo : Numbered<19> {
  static constexpr std::uint32_t has_hard_links = 0x01;
  static constexpr std::uint32_t has_symbolic_links = 0x02;
  static constexpr std::uint32_t is_homogeneous = 0x08;
  static constexpr std::uint32_t can_set_times = 0x10;

  struct Sizes {
    std::uint32_t most = 0;
    std::uint32_t preferred = 0;
    std::uint32_t multiple = 0;
  };
  using Arguments = OnFile;
  struct Success {
    std::optional<Attributes> attributes;
    Sizes read;
    Sizes write;
    std::uint32_t preferred_listing_size = 0;
    std::uint64_t max_file_size = 0;
    Time time_resolution;
    std::uint32_t properties = 0;
  };
  using Failure = OnlyAttributes;
};

struct PathConf : Numbered<20> {
  using Arguments = OnFile;
  struct Success {
    std::optional<Attributes> attributes;
    std::uint32_t max_links = 0;
    std::uint32_t max_name = 0;
    bool refuses_long_names = true;
    bool chown_restricted = true;
    bool case_insensitive = false;
    bool case_preserving = true;
  };
  using Failure = OnlyAttributes;
};

struct Commit : Numbered<21> {
  struct Arguments {
    FileHandle file;
    std::uint64_t offset = 0;
    std::uint32_t count = 0;  ///< 0 means to the end
  };
  struct Success {
    WccData file;
    Verifier verifier{};
  };
  using Failure = WccData;
};

}  // namespace keyhole::nfs3

// The types that are not just their fields.
namespace keyhole::xdr {

template <>
struct Codec<nfs3::FileHandle> {
  template <class Out>
  static void encode(Out& out, const nfs3::FileHandle& handle) {
    out.opaque(handle.bytes());
  }
  static void decode(Reader& in, nfs3::FileHandle& handle) {
    handle = nfs3::FileHandle(in.opaque(nfs3::FileHandle::max_size));
  }
};

template <>
struct Codec<nfs3::NewTime> {
  using How = nfs3::NewTime::How;

  template <class Out>
  static void encode(Out& out, const nfs3::NewTime& value) {
    xdr::encode(out, value.how);
    if (value.how == How::client_time) xdr::encode(out, value.time);
  }
  static void decode(Reader& in, nfs3::NewTime& value) {
    xdr::decode(in, value.how);
    if (value.how == How::client_time) xdr::decode(in, value.time);
    if (value.how > How::client_time) in.fail();
  }
};

template <>
struct Codec<nfs3::Create::How> {
  using Mode = nfs3::Create::How::Mode;

  template <class Out>
  static void encode(Out& out, const nfs3::Create::How& how) {
    xdr::encode(out, how.mode);
    if (how.mode == Mode::exclusive) return xdr::encode(out, how.verifier);
    xdr::encode(out, how.attributes);
  }
  static void decode(Reader& in, nfs3::Create::How& how) {
    xdr::decode(in, how.mode);
    if (how.mode == Mode::exclusive) return xdr::decode(in, how.verifier);
    xdr::decode(in, how.attributes);
    if (how.mode > Mode::exclusive) in.fail();
  }
};

// Any other file type has no body but still decodes, so that a server can answer NFS3ERR_BADTYPE.
template <>
struct Codec<nfs3::NewNode> {
  using Type = nfs3::FileType;

  static constexpr bool is_device(Type type) noexcept {
    return type == Type::block_device || type == Type::character_device;
  }
  static constexpr bool is_special(Type type) noexcept {
    return is_device(type) || type == Type::socket || type == Type::fifo;
  }

  template <class Out>
  static void encode(Out& out, const nfs3::NewNode& what) {
    xdr::encode(out, what.type);
    if (is_special(what.type)) xdr::encode(out, what.attributes);
    if (is_device(what.type)) xdr::encode(out, what.device_major, what.device_minor);
  }
  static void decode(Reader& in, nfs3::NewNode& what) {
    xdr::decode(in, what.type);
    if (is_special(what.type)) xdr::decode(in, what.attributes);
    if (is_device(what.type)) xdr::decode(in, what.device_major, what.device_minor);
  }
};

}  // namespace keyhole::xdr
