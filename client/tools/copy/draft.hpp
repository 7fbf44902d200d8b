#pragma once

#include "keyhole/client/tools/copy/context.hpp"

namespace keyhole::tools {

/// The names that copies are made under, so that a final name never holds a partial file.
namespace draft_name {

inline constexpr std::string_view prefix = ".keyhole-";

std::string random();
/// What all the drafts of `sync` for that name start with.
std::string family(const std::string& final_name);
/// For one state of one source. The number of bytes that are known to be copied follows it.
std::string stem(const std::string& final_name, const FileInfo& source);
/// Whether it is a name of any of these kinds.
bool matches(std::string_view name);

}  // namespace draft_name

/// A temporary file beside a place. Removing it can take a call, which a destructor cannot wait
/// for, so whatever makes it must run inside guard().
class Draft : NonMovable {
 public:
  Draft(CopyContext& context, const Place& place);

  /// Runs `work`, and then removes the draft, unless that has published it or made a checkpoint.
  io::Task<> guard(io::Task<> work);

  /// As the functions of Folder.
  io::Task<> make(const FileInfo& like, std::uint32_t mode, const std::string& link_target = {});
  io::Task<> link(const Entry& file, const std::string& path);

  /// Takes on what an earlier run has left. Returns how many bytes that has.
  std::uint64_t resume(Entry left);
  /// Records in its name that so many bytes of `source` are stable, for a later run to resume at.
  io::Task<> checkpoint(const FileInfo& source, std::uint64_t bytes);
  /// What it holds is of no use any more.
  void spoil() noexcept { is_worth_keeping_ = false; }
  io::Task<> publish();

  Entry entry;

 private:
  io::Task<> bring_about(io::Task<Entry> making);
  io::Task<> remove();

  CopyContext& context_;
  const Place& place_;
  bool may_exist_ = false;
  bool is_worth_keeping_ = false;
};

}  // namespace keyhole::tools
