#include <deque>
#include <random>

#include "rpcrdma/xdr/same_fields.hpp"
#include "support/data.hpp"

// As the client and the server frame a listing: there is no struct for a whole one.
template <class Entry>
struct keyhole::xdr::Codec<keyhole::nfs3::test::Listing<Entry>> {
  template <class Out>
  static void encode(Out& out, const nfs3::test::Listing<Entry>& listing) {
    xdr::encode(out, listing.start);
    for (const Entry& entry : listing.entries) xdr::encode(out, std::optional(entry));
    xdr::encode(out, std::optional<Entry>(), listing.at_end);
  }
  static void decode(Reader& in, nfs3::test::Listing<Entry>& listing) {
    xdr::decode(in, listing.start);
    while (auto entry = xdr::decode<std::optional<Entry>>(in)) listing.entries.push_back(*entry);
    xdr::decode(in, listing.at_end);
  }
};

namespace keyhole::nfs3::test {
namespace {

using keyhole::test::Bytes;

/// Fills a message with seeded values, once for each combination of its optionals, booleans, union
/// arms and list lengths.
class Filler {
 public:
  /// Moves on to the next combination. False if that is the first one.
  bool advance() {
    while (!choices_.empty() && ++choices_.back().taken == choices_.back().count) {
      choices_.pop_back();
    }
    depth_ = 0;
    return !choices_.empty();
  }

  template <class T>
  void fill(T& value) {
    if constexpr (std::is_class_v<T>) {
      boost::pfr::for_each_field(value, [this](auto& field) { this->fill(field); });
    } else {
      value = static_cast<T>(random_());
    }
  }
  template <class T>
  void fill(std::optional<T>& value) {
    if (choose(2) == 1) fill(value.emplace(T{}));
  }
  template <class T>
  void fill(std::vector<T>& values) {
    values.resize(choose(3));
    for (T& value : values) fill(value);
  }
  template <class Body, bool succeeded>
  void fill(Reply<Body, succeeded>& reply) {
    if (!succeeded) reply.status = choose(2) == 0 ? Status::not_owner : Status::server_fault;
    fill(reply.body);
  }
  void fill(bool& value) { value = choose(2) == 1; }
  void fill(FileType& type) { type = FileType{1 + choose(7)}; }
  void fill(Stability& stability) { stability = Stability{choose(3)}; }
  void fill(NewTime::How& how) { how = NewTime::How{choose(3)}; }
  void fill(Create::How::Mode& mode) { mode = Create::How::Mode{choose(3)}; }
  void fill(std::string_view& text) { text = letters(random_() % 24); }
  void fill(Verifier& verifier) {
    for (std::byte& byte : verifier) fill(byte);
  }
  void fill(FileHandle& handle) {
    handle = FileHandle(keyhole::test::pattern(next_handle_size_, random_()));
    next_handle_size_ = (next_handle_size_ + 1) % (FileHandle::max_size + 1);
  }

 private:
  struct Choice {
    std::uint32_t taken;
    std::uint32_t count;
  };

  std::uint32_t choose(std::uint32_t count) {
    if (depth_ == choices_.size()) choices_.push_back({0, count});
    return choices_[depth_++].taken;
  }
  // No NULs, since rpcgen's strings are C's.
  std::string_view letters(std::size_t size) {
    std::string& text = texts_.emplace_back(size, ' ');
    for (char& letter : text) letter = static_cast<char>(1 + (random_() % 255));
    return text;
  }

  std::mt19937_64 random_{1813};
  std::size_t next_handle_size_ = FileHandle::max_size;
  std::vector<Choice> choices_;
  std::size_t depth_ = 0;
  std::deque<std::string> texts_;
};

/// One of rpcgen's messages, and what decoding it allocates.
template <class T>
class Rpcgen : NonMovable {
 public:
  using Routine = bool_t (*)(XDR*, T*);

  explicit Rpcgen(Routine routine) : routine_(routine) {}
  ~Rpcgen() { run(XDR_FREE, {}); }

  const T& value() const noexcept { return value_; }

  /// How many bytes it went through, unless it failed.
  std::optional<std::size_t> run(xdr_op operation, Extent bytes) {
    XDR stream;
    xdrmem_create(&stream, reinterpret_cast<char*>(bytes.data()), static_cast<u_int>(bytes.size()),
                  operation);
    if (routine_(&stream, &value_) == 0) return std::nullopt;
    return xdr_getpos(&stream);
  }

 private:
  Routine routine_;
  T value_{};
};

template <class Ours, class Theirs>
const char* disagreement(const Ours& message, bool_t (*routine)(XDR*, Theirs*)) {
  Bytes bytes;
  xdr::encode_into(bytes, message);
  Rpcgen<Theirs> theirs(routine);
  if (theirs.run(XDR_DECODE, bytes) != bytes.size()) return "rpcgen did not take just our bytes";
  if (!SameFields::same(message, theirs.value())) return "rpcgen decoded other values";

  Bytes again(bytes.size(), std::byte{0xff});
  if (theirs.run(XDR_ENCODE, again) != bytes.size()) return "rpcgen encoded another size";
  if (again != bytes) return "rpcgen encoded other bytes";
  xdr::Reader in(again);
  const auto decoded = xdr::decode<Ours>(in);
  if (!in.ok() || !in.rest().empty()) return "we did not take just rpcgen's bytes";
  if (!SameFields::same(decoded, theirs.value())) return "we decoded other values";

  for (std::size_t size = 0; size < bytes.size(); ++size) {
    const Extent part = Extent(bytes).first(size);
    xdr::Reader cut(part);
    xdr::decode<Ours>(cut);
    if (cut.ok()) return "we took a truncated message";
    if (Rpcgen<Theirs>(routine).run(XDR_DECODE, part)) return "rpcgen took a truncated message";
  }
  return nullptr;
}

template <class Ours, class Theirs>
const char* first_disagreement(bool_t (*routine)(XDR*, Theirs*)) {
  Filler filler;
  // It starts over until even a message with no choices has had a handle of every size.
  for (std::size_t count = 0; filler.advance() || count <= FileHandle::max_size; ++count) {
    Ours message{};
    filler.fill(message);
    if (const char* problem = disagreement(message, routine)) return problem;
  }
  return nullptr;
}

template <class Procedure, class Arguments = typename Procedure::Arguments,
          class Success = typename Procedure::Success>
void check(std::uint32_t number, auto call, auto reply) {
  EXPECT_EQ(Procedure::procedure.number, number);
  EXPECT_STREQ(first_disagreement<Arguments>(call), nullptr);
  EXPECT_STREQ((first_disagreement<Reply<Success, true>>(reply)), nullptr);
  EXPECT_STREQ((first_disagreement<Reply<typename Procedure::Failure, false>>(reply)), nullptr);
}

// Further arguments stand in for Arguments and Success, where more follows those on the wire.
#define AGREES(Procedure, number, call, reply, ...)                                                \
  TEST(Rpcgen, AgreesOn##Procedure) {                                                              \
    check<Procedure __VA_OPT__(, ) __VA_ARGS__>(WIRE_##number, xdr_wire_##call, xdr_wire_##reply); \
  }

using mount::Mount;

AGREES(GetAttr, GETATTR, plain_call, getattr_reply)
AGREES(SetAttr, SETATTR, setattr_call, delta_reply)
AGREES(Lookup, LOOKUP, place, lookup_reply)
AGREES(CheckAccess, ACCESS, access_call, access_reply)
AGREES(ReadLink, READLINK, plain_call, readlink_reply, ReadLink::Arguments,
       WithPayload<ReadLink::Success>)
AGREES(Read, READ, range_call, read_reply, Read::Arguments, WithPayload<Read::Success>)
AGREES(Write, WRITE, write_call, write_reply, WithPayload<Write::Arguments>)
AGREES(Create, CREATE, create_call, make_reply)
AGREES(MakeDirectory, MKDIR, mkdir_call, make_reply)
AGREES(MakeSymlink, SYMLINK, symlink_call, make_reply)
AGREES(MakeNode, MKNOD, mknod_call, make_reply)
AGREES(Remove, REMOVE, place, delta_reply)
AGREES(RemoveDirectory, RMDIR, place, delta_reply)
AGREES(Rename, RENAME, rename_call, rename_reply)
AGREES(Link, LINK, link_call, link_reply)
AGREES(ReadDirectory, LIST, list_call, list_reply, ReadDirectory::Arguments,
       Listing<ReadDirectory::Entry>)
AGREES(ReadDirectoryPlus, RICH_LIST, rich_list_call, rich_list_reply, ReadDirectoryPlus::Arguments,
       Listing<ReadDirectoryPlus::Entry>)
AGREES(FileSystemStatus, FSSTAT, plain_call, fsstat_reply)
AGREES(FileSystemInfo, FSINFO, plain_call, fsinfo_reply)
AGREES(PathConf, PATHCONF, plain_call, pathconf_reply)
AGREES(Commit, COMMIT, range_call, commit_reply)
AGREES(Mount, MOUNT, mount_call, mount_reply)

TEST(Codec, TakesAVectorOfBytesAsAnOpaque) {
  const std::vector<std::byte> value{std::byte{1}, std::byte{2}, std::byte{3}};
  std::vector<std::byte> bytes;
  xdr::encode_into(bytes, value);
  xdr::Reader raw(bytes);
  EXPECT_EQ(raw.u64(), 0x00000003'01020300);
  EXPECT_TRUE(raw.rest().empty());
  xdr::Reader in(bytes);
  EXPECT_EQ(xdr::decode<std::vector<std::byte>>(in), value);
}

TEST(Cursors, FailForASizeWhosePaddingDoesNotFitOrOverflows) {
  std::array<std::byte, 7> bytes{};
  for (const std::size_t size : {std::size_t{5}, SIZE_MAX - 2, SIZE_MAX}) {
    xdr::Reader in(bytes);
    EXPECT_TRUE(in.fixed_opaque(size).empty() && !in.ok()) << size;
    xdr::Writer out(bytes);
    EXPECT_TRUE(out.reserve(size).empty() && !out.ok()) << size;
  }
}

TEST(Codec, TakesSignedIntegersAsTwosComplement) {
  std::vector<std::byte> bytes;
  xdr::encode_into(bytes, std::int32_t{-2}, std::int64_t{-3});
  xdr::Reader raw(bytes);
  EXPECT_EQ(raw.u32(), 0xfffffffe);
  EXPECT_EQ(raw.u64(), 0xfffffffffffffffd);
  xdr::Reader in(bytes);
  EXPECT_EQ(xdr::decode<std::int32_t>(in), -2);
  EXPECT_EQ(xdr::decode<std::int64_t>(in), -3);
}

static_assert(program == WIRE_NFS && version == WIRE_NFS_VERSION);
static_assert(mount::program == WIRE_MOUNTD && mount::version == WIRE_MOUNTD_VERSION);
static_assert(Null::procedure.number == WIRE_PING);

}  // namespace
}  // namespace keyhole::nfs3::test
