#pragma once

#include "keyhole/client/tools/copy/draft.hpp"

namespace keyhole::tools {

/// What a folder of the target holds, until the source accounts for it.
class Leftovers {
 public:
  explicit Leftovers(std::deque<Entry> sorted)
      : entries_(std::move(sorted)), is_taken_(entries_.size()) {}

  std::optional<Entry> take(const std::string& name) {
    const std::size_t place = place_of(name);
    return place < entries_.size() && entries_[place].name == name ? take_at(place) : std::nullopt;
  }

  /// Those whose names start with `prefix`.
  std::vector<Entry> take_drafts(const std::string& prefix) {
    std::vector<Entry> drafts;
    for (std::size_t place = place_of(prefix);
         place < entries_.size() && entries_[place].name.starts_with(prefix); ++place) {
      const Entry& entry = entries_[place];
      if (draft_name::matches(entry.name) && !entry.is(FileType::directory))
        drafts.push_back(*take_at(place));
    }
    return drafts;
  }

  std::optional<Entry> take_any() {
    while (next_ < entries_.size() && is_taken_[next_]) ++next_;
    return next_ < entries_.size() ? take_at(next_) : std::nullopt;
  }

  /// Leaves only those for which `keeps` holds.
  void keep_if(const std::predicate<const Entry&> auto& keeps) {
    for (std::size_t place = next_; place < entries_.size(); ++place)
      is_taken_[place] = is_taken_[place] || !keeps(entries_[place]);
  }

 private:
  std::size_t place_of(const std::string& name) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(entries_, name, {}, &Entry::name) -
                                    entries_.begin());
  }
  std::optional<Entry> take_at(std::size_t place) {
    is_taken_[place] = true;
    return entries_[place];
  }

  std::deque<Entry> entries_;
  std::vector<bool> is_taken_;
  std::size_t next_ = 0;
};

/// Takes from `drafts`, which are sorted, the one that a copy of `source` to `name` can resume.
std::optional<Entry> take_partial(std::vector<Entry>& drafts, const std::string& name,
                                  const Entry& source);
io::Task<> remove_drafts(FolderPointer folder, std::vector<Entry> drafts);

}  // namespace keyhole::tools
