#include "keyhole/client/tools/copy/draft.hpp"

#include <charconv>

#include <boost/crc.hpp>
#include <fmt/format.h>

#include "keyhole/client/core/names.hpp"
#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::tools {
namespace {

constexpr std::size_t digits_in_a_number = 16;
// The first try may be cancelled with the rest of the copy, and the second lost with its
// connection.
constexpr int removal_tries = 3;

// ECMA-182. Unlike std::hash, it is the same in every build.
using Crc64 = boost::crc_optimal<64, 0x42F0E1EBA9EA3693>;

std::uint64_t checksum_of(std::string_view text) {
  Crc64 crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum();
}

bool is_number(std::string_view text) noexcept {
  return text.size() == digits_in_a_number &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

std::string draft_name::random() {
  return fmt::format("{}{:016x}", prefix, io::random_value<std::uint64_t>());
}

std::string draft_name::family(const std::string& final_name) {
  return fmt::format("{}{:016x}-", prefix, checksum_of(final_name));
}

std::string draft_name::stem(const std::string& final_name, const FileInfo& source) {
  const std::string state =
      fmt::format("{} {} {}.{} {}.{}", source.file_id, source.size, source.modified.seconds,
                  source.modified.nanoseconds, source.changed.seconds, source.changed.nanoseconds);
  return fmt::format("{}{:016x}-", family(final_name), checksum_of(state));
}

bool draft_name::matches(std::string_view name) {
  if (!name.starts_with(prefix)) return false;
  const std::vector<std::string_view> parts = io::split(name.substr(prefix.size()), '-');
  return !parts.empty() && !name.ends_with('-') && std::ranges::all_of(parts, is_number);
}

Draft::Draft(CopyContext& context, const Place& place)
    : entry{context.options.mirrors ? fmt::format("{}{:016x}", draft_name::family(place.name),
                                                  io::random_value<std::uint64_t>())
                                    : draft_name::random()},
      context_(context),
      place_(place) {}

io::Task<> Draft::guard(io::Task<> work) {
  std::exception_ptr failure;
  bool answers = true;
  try {
    co_await std::move(work);
  } catch (const std::system_error& error) {
    failure = std::current_exception();
    answers = error.code() != std::errc::timed_out;
  }
  if (answers && !is_worth_keeping_) co_await remove();
  if (may_exist_ && !is_worth_keeping_)
    context_.abandon(place_.path.substr(0, place_.path.rfind('/') + 1) + entry.name);
  if (failure) std::rethrow_exception(failure);
}

io::Task<> Draft::make(const FileInfo& like, std::uint32_t mode, const std::string& link_target) {
  return bring_about(place_.folder->make(entry.name, like, mode, link_target));
}

io::Task<> Draft::link(const Entry& file, const std::string& path) {
  return bring_about(place_.folder->link(entry.name, file, path));
}

io::Task<> Draft::bring_about(io::Task<Entry> making) {
  throw_if_interrupted();
  may_exist_ = true;
  try {
    entry = co_await std::move(making);
  } catch (const std::system_error& failure) {
    // The name is random, so if it exists, an earlier transmission of this call made it.
    may_exist_ =
        client::outcome_is_unknown(failure.code()) || failure.code() == std::errc::file_exists;
    throw;
  }
}

std::uint64_t Draft::resume(Entry left) {
  entry = std::move(left);
  may_exist_ = is_worth_keeping_ = true;
  const std::string_view number =
      std::string_view(entry.name).substr(entry.name.size() - digits_in_a_number);
  std::uint64_t bytes = 0;
  std::from_chars(number.begin(), number.end(), bytes, 16);
  return bytes;
}

io::Task<> Draft::checkpoint(const FileInfo& source, std::uint64_t bytes) {
  const std::string name = fmt::format("{}{:016x}", draft_name::stem(place_.name, source), bytes);
  is_worth_keeping_ = true;
  co_await place_.folder->rename(entry, name);
  entry.name = name;
}

io::Task<> Draft::publish() {
  // Ctrl-C also ends the writer of a pipe, which must not pass for the end of the file.
  throw_if_interrupted();
  co_await place_.folder->rename(entry, place_.name);
  entry.name = place_.name;
  may_exist_ = false;
}

io::Task<> Draft::remove() {
  for (int tries = 0; may_exist_ && tries < removal_tries; ++tries) {
    try {
      co_await place_.folder->remove(entry);
      may_exist_ = false;
    } catch (const std::system_error& failure) {
      may_exist_ = failure.code() != std::errc::no_such_file_or_directory;
      if (failure.code() != std::errc::operation_canceled &&
          failure.code() != Errc::connection_lost)
        break;
    }
  }
}

}  // namespace keyhole::tools
