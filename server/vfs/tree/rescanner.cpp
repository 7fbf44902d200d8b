#include "keyhole/server/vfs/tree/rescanner.hpp"

#include <algorithm>

namespace keyhole::server {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr Duration patience = 1s;
constexpr Duration least_pause = 10ms;
// How long "absent" is cached: enough for a retry after JUKEBOX, which Linux makes after 5 s.
constexpr Duration least_absence = 30s;
constexpr std::size_t most_searches = 4096;

}  // namespace

Rescanner::Result Rescanner::search(FileId file) {
  std::unique_lock lock(mutex_);
  const TimePoint now = steady_clock::now();
  const TimePoint* absent_until = absent_until_.find(file);
  if (absent_until != nullptr && now < *absent_until) return Result::absent;
  const std::pair key(index_key_of(file, system_), file);
  if (!searches_.contains(key)) {
    if (searches_.size() == most_searches) return Result::pending;
    if (!thread_.joinable()) {
      thread_ = std::jthread([this](const std::stop_token& stop) { walk_when_wanted(stop); });
    }
    // The deadline counts from the start of the current walk, so a slow walk ties up no workers.
    searches_[key] = std::make_shared<Search>(
        Search{.first_walk = walks_ + 1, .deadline = walking_since_.value_or(now) + patience});
    changed_.notify_all();
  }
  const std::shared_ptr<Search> search = searches_[key];
  changed_.wait_until(lock, search->deadline, [&] { return search->result != Result::pending; });
  return search->result;
}

void Rescanner::note_deleted(FileId file) {
  const std::scoped_lock lock(mutex_);
  absent_until_.put(file, TimePoint::max());
}

std::uint64_t Rescanner::walks() const {
  const std::scoped_lock lock(mutex_);
  return walks_;
}

void Rescanner::walk_when_wanted(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !searches_.empty(); }) &&
         !stop.stop_requested()) {
    const TimePoint start = walking_since_.emplace(steady_clock::now());
    ++walks_;
    lock.unlock();
    TreeWalk walk(root_, system_);
    const TreeWalk::Outcome outcome = walk.run(
        [&](const FileIndex::Link& link) { return on_link(walk, link) && !stop.stop_requested(); });
    lock.lock();
    const Duration took = steady_clock::now() - start;
    conclude(outcome, took);
    changed_.wait_for(lock, stop, std::max(took, least_pause), [] { return false; });
    walking_since_.reset();
  }
}

// While the index has room every link is added, since one miss is usually followed by more.
bool Rescanner::on_link(const TreeWalk& walk, const FileIndex::Link& link) {
  const std::scoped_lock lock(mutex_);
  const auto first = searches_.lower_bound({link.file, {}});
  const auto last = searches_.upper_bound({link.file, {UINT64_MAX, UINT64_MAX}});
  const bool has_room = index_.has_room();
  if (first != last) {
    for (const auto& step : walk.trail()) index_.remember(step, FileIndex::OtherNames::none);
    for (auto search = first; search != last; ++search) search->second->result = Result::seen;
    changed_.notify_all();
  }
  if (first != last || has_room) index_.remember(link, FileIndex::OtherNames::none);
  searches_.erase(first, last);
  return has_room || !searches_.empty();
}

// In a busy tree no walk is complete, so a file counts as absent after several incomplete ones: 12
// if there is time and else 2, or 24 if whole folders vanished during the walk.
bool Rescanner::has_looked_enough(const Search& search, TreeWalk::Outcome outcome) const {
  using enum TreeWalk::Outcome;
  const std::uint64_t walks = walks_ - search.first_walk + 1;
  if (outcome == outrun) return walks >= 24;
  return outcome == complete || walks >= (steady_clock::now() < search.deadline ? 12 : 2);
}

void Rescanner::conclude(TreeWalk::Outcome outcome, Duration took) {
  const TimePoint until = steady_clock::now() + std::max(least_absence, 10 * took);
  std::erase_if(searches_, [&](const auto& entry) {
    const auto& [key, search] = entry;
    if (search->first_walk > walks_) return false;
    if (outcome == TreeWalk::Outcome::abandoned) return true;  // its client will ask again
    if (!has_looked_enough(*search, outcome)) return false;
    search->result = Result::absent;
    absent_until_.put(key.second, until);
    return true;
  });
  changed_.notify_all();
}

}  // namespace keyhole::server
