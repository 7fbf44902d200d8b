#pragma once

#include <nfs3.h>

#include <gtest/gtest.h>

#include "keyhole/rpcrdma/nfs3/wire/mount.hpp"

namespace keyhole::nfs3::test {

template <class Head>
struct WithPayload {
  Head head;
  std::string_view payload;
};

template <class Entry>
struct Listing {
  ListingStart start;
  std::vector<Entry> entries;
  bool at_end = false;
};

template <class Body, bool succeeded>
struct Reply {
  Status status{};
  Body body;
};

// Pairs our type with rpcgen's, and then our fields with rpcgen's. A mismatch names its field.
#define PAIR(Ours, Theirs, ...) \
  static bool same(const Ours& ours, const Theirs& theirs) { return all({__VA_ARGS__}); }
#define IS(our, their) named(#our, same(ours.our, theirs.their))

/// Compares by name, since a round trip cannot see that two fields of one type have changed places.
/// It is a class so that its overloads find each other in any order.
struct SameFields {
  static bool all(std::initializer_list<bool> results) { return std::min(results); }
  static bool named(const char* field, bool equal) {
    if (!equal) ADD_FAILURE() << field << " differs";
    return equal;
  }
  static std::string_view text(xdr::Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  template <class Ours, class Theirs>
    requires std::is_scalar_v<Ours>
  static bool same(Ours ours, Theirs theirs) {
    return static_cast<std::uint64_t>(ours) == static_cast<std::uint64_t>(theirs);
  }
  template <class Ours, class Theirs>
  static bool same(const std::optional<Ours>& ours, const Theirs* theirs) {
    return ours ? theirs != nullptr && same(*ours, *theirs) : theirs == nullptr;
  }
  static bool same(const std::optional<Attributes>& ours, const wire_maybe_stat& theirs) {
    return same(ours, theirs.known != 0 ? &theirs.wire_maybe_stat_u.value : nullptr);
  }
  static bool same(std::string_view ours, const char* theirs) { return ours == theirs; }
  static bool same(const Verifier& ours, const wire_token& theirs) {
    return text(ours) == std::string_view(theirs, sizeof theirs);
  }
  template <class Entry, class Node>
  static bool same(const std::vector<Entry>& ours, const Node* node) {
    for (const Entry& entry : ours) {
      if (node == nullptr || !same(entry, *node)) return false;
      node = node->next;
    }
    return node == nullptr;
  }
  template <class Body, bool succeeded, class Theirs>
  static bool same(const Reply<Body, succeeded>& ours, const Theirs& theirs) {
    const auto& [status, arms] = theirs;
    if (!same(ours.status, status)) return false;
    if constexpr (succeeded) return same(ours.body, arms.good);
    if constexpr (!succeeded && !std::is_empty_v<Body>) return same(ours.body, arms.bad);
    return true;
  }

  // clang-format off
  PAIR(FileHandle, wire_handle,
       text(ours.bytes()) == std::string_view(theirs.wire_handle_val, theirs.wire_handle_len))
  PAIR(std::string_view, wire_data,
       ours == std::string_view(theirs.wire_data_val, theirs.wire_data_len))
  PAIR(Time, wire_time, IS(seconds, sec), IS(nanoseconds, nsec))
  PAIR(Attributes, wire_stat, IS(type, kind), IS(mode, permissions), IS(links, names),
       IS(uid, owner), IS(gid, group), IS(size, length), IS(used, on_disk),
       IS(device_major, device.high), IS(device_minor, device.low), IS(filesystem_id, volume),
       IS(file_id, inode), IS(accessed, read_at), IS(modified, written_at), IS(changed, altered_at))
  PAIR(WccData::Before, wire_old_stat, IS(size, length), IS(modified, written_at),
       IS(changed, altered_at))
  PAIR(WccData, wire_delta, IS(before, was), IS(after, is))
  PAIR(NewTime, wire_new_time, IS(how, source),
       theirs.source != WIRE_GIVEN || IS(time, wire_new_time_u.value))
  PAIR(NewAttributes, wire_new_stat, IS(mode, permissions), IS(uid, owner), IS(gid, group),
       IS(size, length), IS(accessed, read_at), IS(modified, written_at))
  PAIR(DirectoryAndName, wire_place, IS(directory, parent), IS(name, leaf))
  PAIR(Create::How, wire_new_file, IS(mode, clash),
       theirs.clash == WIRE_ONCE ? IS(verifier, wire_new_file_u.token)
                                 : IS(attributes, wire_new_file_u.initial))
  PAIR(NewNode, wire_new_device, IS(attributes, initial), IS(device_major, device.high),
       IS(device_minor, device.low))
  PAIR(NewNode, wire_new_node, IS(type, kind),
       (theirs.kind != WIRE_BLOCK && theirs.kind != WIRE_CHARACTER) ||
           same(ours, theirs.wire_new_node_u.numbered),
       (theirs.kind != WIRE_SOCKET && theirs.kind != WIRE_PIPE) ||
           IS(attributes, wire_new_node_u.initial))

  PAIR(OnFile, wire_plain_call, IS(file, handle))
  PAIR(SetAttr::Arguments, wire_setattr_call, IS(file, handle), IS(attributes, wanted),
       IS(only_if_changed_at, guard))
  PAIR(CheckAccess::Arguments, wire_access_call, IS(file, handle), IS(rights, asked))
  PAIR(Read::Arguments, wire_range_call, IS(file, handle), IS(offset, start), IS(count, length))
  PAIR(WithPayload<Write::Arguments>, wire_write_call, IS(head.file, handle),
       IS(head.offset, start), IS(head.count, length), IS(head.stability, flush), IS(payload, data))
  PAIR(Create::Arguments, wire_create_call, IS(where, place), IS(how, file))
  PAIR(MakeDirectory::Arguments, wire_mkdir_call, IS(where, place), IS(attributes, initial))
  PAIR(MakeSymlink::Arguments, wire_symlink_call, IS(where, place), IS(attributes, initial),
       IS(target, points_to))
  PAIR(MakeNode::Arguments, wire_mknod_call, IS(where, place), IS(what, node))
  PAIR(Rename::Arguments, wire_rename_call, IS(from, old_place), IS(to, new_place))
  PAIR(Link::Arguments, wire_link_call, IS(file, handle), IS(where, place))
  PAIR(ReadDirectory::Arguments, wire_list_call, IS(directory, handle), IS(cookie, resume),
       IS(verifier, token), IS(max_size, reply_limit))
  PAIR(ReadDirectoryPlus::Arguments, wire_rich_list_call, IS(directory, handle), IS(cookie, resume),
       IS(verifier, token), IS(max_names_size, names_limit), IS(max_size, reply_limit))
  PAIR(Commit::Arguments, wire_range_call, IS(file, handle), IS(offset, start), IS(count, length))
  PAIR(mount::Mount::Arguments, wire_mount_call, IS(path, folder))

  PAIR(OnlyAttributes, wire_maybe_stat, same(ours.attributes, theirs))
  PAIR(Lookup::Success, wire_found, IS(file, handle), IS(attributes, stat), IS(directory, parent))
  PAIR(CheckAccess::Success, wire_allowed, IS(attributes, stat), IS(rights, granted))
  PAIR(WithPayload<ReadLink::Success>, wire_target, IS(head.attributes, stat),
       IS(payload, points_to))
  PAIR(WithPayload<Read::Success>, wire_fetched, IS(head.attributes, stat), IS(head.count, length),
       IS(head.end_of_file, at_end), IS(payload, data))
  PAIR(Write::Success, wire_stored, IS(file, delta), IS(count, length), IS(stability, flush),
       IS(verifier, token))
  PAIR(Created, wire_made, IS(file, handle), IS(attributes, stat), IS(directory, parent))
  PAIR(Rename::Success, wire_moved, IS(from, old_parent), IS(to, new_parent))
  PAIR(Link::Success, wire_linked, IS(file, stat), IS(directory, parent))
  PAIR(ReadDirectory::Entry, wire_name, IS(file_id, inode), IS(name, leaf), IS(cookie, resume))
  PAIR(ReadDirectoryPlus::Entry, wire_rich_name, IS(plain.file_id, inode), IS(plain.name, leaf),
       IS(plain.cookie, resume), IS(attributes, stat), IS(file, handle))
  template <class Entry, class List>
  PAIR(Listing<Entry>, List, IS(start.directory, stat), IS(start.verifier, token),
       IS(entries, first), IS(at_end, at_end))
  PAIR(FileSystemStatus::Success, wire_usage, IS(attributes, stat), IS(total_bytes, space.all),
       IS(free_bytes, space.unused), IS(available_bytes, space.for_caller),
       IS(total_files, inodes.all), IS(free_files, inodes.unused),
       IS(available_files, inodes.for_caller), IS(unchanging_seconds, calm))
  PAIR(FileSystemInfo::Success, wire_abilities, IS(attributes, stat), IS(read.most, read_limit),
       IS(read.preferred, read_best), IS(read.multiple, read_step), IS(write.most, write_limit),
       IS(write.preferred, write_best), IS(write.multiple, write_step),
       IS(preferred_listing_size, list_best), IS(max_file_size, length_limit),
       IS(time_resolution, tick), IS(properties, flags))
  PAIR(PathConf::Success, wire_rules, IS(attributes, stat), IS(max_links, names_limit),
       IS(max_name, leaf_limit), IS(refuses_long_names, never_shortens),
       IS(chown_restricted, only_root_chowns), IS(case_insensitive, ignores_case),
       IS(case_preserving, keeps_case))
  PAIR(Commit::Success, wire_flushed, IS(file, delta), IS(verifier, token))
  PAIR(mount::Mount::Success, wire_mounted, IS(root, handle),
       std::ranges::equal(ours.flavors,
                          std::span(theirs.flavors.flavors_val, theirs.flavors.flavors_len),
                          [](rpc::AuthFlavor one, u_int other) { return same(one, other); }))
  // clang-format on
};

#undef IS
#undef PAIR

}  // namespace keyhole::nfs3::test
