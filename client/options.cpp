#include "keyhole/client/options.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/text.hpp"
#include "keyhole/rpcrdma/nfs3/binding.hpp"
#include "keyhole/rpcrdma/transport/option_value.hpp"

namespace keyhole {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using Option = transport::Option<ClientOptions>;
using Value = transport::OptionValue;

std::uint32_t transfer_size(const Value& value) {
  return static_cast<std::uint32_t>(value.size(KiB, nfs3::max_transfer));
}

// 0 is how mount(8) says "the usual one".
std::optional<std::uint16_t> port_of(const Value& value) {
  const auto port = value.number<std::uint16_t>();
  return port != 0 ? std::optional(port) : std::nullopt;
}

seconds cache_time(const Value& value) { return seconds(value.number<std::uint32_t>()); }

void set_cache_time(ClientOptions& target, seconds time) {
  target.cache.files = target.cache.directories = {time, time};
}

void require_version_3(ClientOptions& /*target*/, const Value& value) {
  value.require("3", "Keyhole speaks only NFSv3");
}

// clang-format off
constexpr std::array options = std::to_array<Option>({
    {"proto", [](ClientOptions& o, const Value& v) {
       o.protocol = v.one_of<Protocol>({{"rdma", Protocol::rdma}, {"tcp", Protocol::tcp},
                                     {"rdma6", Protocol::rdma}, {"tcp6", Protocol::tcp}});
     }},
    {"port", [](ClientOptions& o, const Value& v) { o.port = port_of(v); }},
    {"mountport", [](ClientOptions& o, const Value& v) { o.mount_port = port_of(v); }},
    {"rsize", [](ClientOptions& o, const Value& v) { o.read_size = transfer_size(v); }},
    {"wsize", [](ClientOptions& o, const Value& v) { o.write_size = transfer_size(v); }},
    {"timeo", [](ClientOptions& o, const Value& v) {  // in tenths of a second, as in nfs(5)
       o.timeout = milliseconds(100) * v.number<std::uint32_t>(1, 864'000);
     }},
    {"retrans", [](ClientOptions& o, const Value& v) { o.retransmissions = v.number<std::uint32_t>(0, 1000); }},
    {"hard", [](ClientOptions& o, const Value& v) { o.soft = !v.flag(); }},
    {"soft", [](ClientOptions& o, const Value& v) { o.soft = v.flag(); }},
    {"nconnect", [](ClientOptions& o, const Value& v) { o.connections = v.number<std::uint32_t>(1, 16); }},
    {"actimeo", [](ClientOptions& o, const Value& v) { set_cache_time(o, cache_time(v)); }},
    {"acregmin", [](ClientOptions& o, const Value& v) { o.cache.files.least = cache_time(v); }},
    {"acregmax", [](ClientOptions& o, const Value& v) { o.cache.files.most = cache_time(v); }},
    {"acdirmin", [](ClientOptions& o, const Value& v) { o.cache.directories.least = cache_time(v); }},
    {"acdirmax", [](ClientOptions& o, const Value& v) { o.cache.directories.most = cache_time(v); }},
    {"noac", [](ClientOptions& o, const Value& v) {
       o.cache.write_behind = !v.flag();
       if (v.flag()) set_cache_time(o, seconds(0));
     }},
    {"cto", [](ClientOptions& o, const Value& v) { o.cache.close_to_open = v.flag(); }},
    {"nocto", [](ClientOptions& o, const Value& v) { o.cache.close_to_open = !v.flag(); }},
    {"lookupcache", [](ClientOptions& o, const Value& v) {
       using enum CacheOptions::Names;
       o.cache.names = v.one_of<CacheOptions::Names>(
           {{"all", all}, {"positive", positive}, {"pos", positive}, {"none", none}});
     }},
    {"uid", [](ClientOptions& o, const Value& v) { o.uid = v.number<std::uint32_t>(); }},
    {"gid", [](ClientOptions& o, const Value& v) { o.gid = v.number<std::uint32_t>(); }},
    {"ro", [](ClientOptions& o, const Value& v) { o.read_only = v.flag(); }},
    {"pool", [](ClientOptions& o, const Value& v) { o.pool_size = v.size(64 * KiB, 65536 * MiB); }},
    {"hugepages", [](ClientOptions& o, const Value& v) {
       o.huge_pages = v.one_of<HugePages>(
           {{"off", HugePages::off}, {"on", HugePages::preferred}, {"required", HugePages::required}});
     }},
});

// Other spellings, from nfs(5) and libnfs.
constexpr std::array synonyms = std::to_array<Option>({
  {"rdma", [](ClientOptions& o, const Value& v) { o.protocol = v.flag() ? Protocol::rdma : Protocol::tcp; }},
  {"tcp", [](ClientOptions& o, const Value& v) { o.protocol = v.flag() ? Protocol::tcp : Protocol::rdma; }},
  {"udp", [](ClientOptions& o, const Value&) { o.set("proto", "udp"); }},
  {"nfsport", [](ClientOptions& o, const Value& v) { o.port = port_of(v); }},
  {"rw", [](ClientOptions& o, const Value& v) { o.read_only = !v.flag(); }},
  {"softerr", [](ClientOptions& o, const Value& v) { o.soft = v.flag(); }},
  {"vers", require_version_3},
  {"nfsvers", require_version_3},
  {"version", require_version_3},
  {"mountvers", require_version_3},
  {"v4", [](ClientOptions& o, const Value&) { o.set("vers", "4"); }},
  {"sec", [](ClientOptions&, const Value& v) { v.require("sys", "Keyhole has only AUTH_SYS"); }},
  {"xprtsec", [](ClientOptions&, const Value& v) { v.require("none", "Keyhole has no TLS"); }},
  {"lock", [](ClientOptions&, const Value&) {
    throw_error(Errc::invalid_option, "lock cannot be honoured: locks are local to a mount; use nolock");
  }},
});

constexpr std::array for_the_kernel = std::to_array<std::string_view>({
  "suid", "nosuid", "dev", "nodev", "exec", "noexec", "sync", "async", "dirsync", "noatime",
  "allow_other", "allow_root", "auto_unmount"});

// These are for mount(8) itself, or ask for what is done anyway, or for what makes no difference here.
constexpr std::array without_effect = std::to_array<std::string_view>({
  "defaults", "auto", "noauto", "user", "users", "nouser", "owner", "group", "_netdev", "nofail", "comment",
  "bg", "fg", "retry", "sloppy", "intr", "nointr", "nolock", "local_lock", "acl", "noacl", "ac", "v3",
  "atime", "relatime", "norelatime", "strictatime", "diratime", "nodiratime", "lazytime", "resvport",
  "noresvport", "rdirplus", "nordirplus", "sharecache", "nosharecache", "nofsc", "namlen", "addr",
  "clientaddr", "mountaddr", "mountproto"});
// clang-format on

[[noreturn]] void reject_unknown(std::string_view name) {
  std::vector<std::string_view> names = names_in(options);
  std::ranges::copy(transport::RequesterOptions::names(), std::back_inserter(names));
  std::vector<std::string_view> rare_names = names_in(synonyms);
  std::ranges::copy(for_the_kernel, std::back_inserter(rare_names));
  std::ranges::copy(without_effect, std::back_inserter(rare_names));
  transport::reject_unknown_option(name, names, std::move(rare_names));
}

}  // namespace

void ClientOptions::set(std::string_view name, std::optional<std::string_view> value) {
  const std::string wanted = io::lower_case(name);
  if (rdma.try_set(wanted, value) || apply_option(options, *this, wanted, value) ||
      apply_option(synonyms, *this, wanted, value)) {
    return;
  }
  if (std::ranges::count(for_the_kernel, wanted) != 0 && !value)
    return mount_flags.push_back(wanted);
  if (std::ranges::count(without_effect, wanted) == 0 && !wanted.starts_with("x-"))
    reject_unknown(name);
}

void ClientOptions::set_all(std::string_view list) {
  transport::for_each_option(list, [this](auto name, auto value) { set(name, value); });
}

}  // namespace keyhole
