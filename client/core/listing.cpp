#include "keyhole/client/core/listing.hpp"

#include "keyhole/client/core/types.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::client {
namespace {

constexpr std::size_t most_bytes = 1024 * MiB;
constexpr std::size_t entry_cost = 320;
constexpr std::size_t page_cost = 8 * KiB;  // so that empty ones count too
constexpr int most_fruitless_restarts = 20;

// Some servers answer a stale cookie verifier with NFS3ERR_NOT_SYNC.
bool rejects_cookie(std::error_code error) noexcept {
  return error == ServerStatus::bad_cookie || error == ServerStatus::not_in_sync;
}

}  // namespace

io::Task<> Listing::fetch(Session& session) {
  try {
    DirectoryPage page = co_await session.list_page(directory_, next_);
    add(std::move(page));
  } catch (const std::system_error& failure) {
    if (!rejects_cookie(failure.code()) || next_.cookie == 0 ||
        ++fruitless_restarts_ > most_fruitless_restarts) {
      throw;
    }
    restart();
  }
}

void Listing::add(DirectoryPage page) {
  if (bytes_ > most_bytes) {
    throw_error(Errc::message_too_large,
                "the listing has no end, or needs more than 1 GiB of memory; read it in pages");
  }
  next_ = page.next;
  complete_ = page.last;
  bytes_ += page_cost;
  for (DirectoryEntry& entry : page.entries) {
    if (names_ && !names_->insert(entry.name).second) continue;
    fruitless_restarts_ = 0;
    bytes_ += entry_cost + entry.name.size();
    entries.push_back(std::move(entry));
  }
}

void Listing::restart() {
  next_ = {};
  if (names_) return;
  names_.emplace();
  for (const DirectoryEntry& entry : entries) names_->insert(entry.name);
}

io::Task<std::vector<DirectoryEntry>> Session::list(File directory) {
  Listing listing(directory);
  while (!listing.complete()) co_await listing.fetch(*this);
  std::vector<DirectoryEntry> entries = std::move(listing.entries);
  for (DirectoryEntry& entry : entries) {
    if (entry.file) continue;
    try {
      entry.file = co_await lookup(directory, entry.name);
    } catch (const std::system_error& failure) {
      if (failure.code() == ServerStatus::not_found) {
        entry.name.clear();
      } else if (failure.code() != ServerStatus::access_denied) {
        throw;
      }
    }
  }
  std::erase_if(entries, [](const DirectoryEntry& entry) { return entry.name.empty(); });
  co_return entries;
}

}  // namespace keyhole::client
