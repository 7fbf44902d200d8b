#pragma once

#include <algorithm>
#include <vector>

#include "keyhole/client/session.hpp"

namespace keyhole::client {

/// The server's latest answers to ACCESS for one file, by credential.
class AccessCache {
 public:
  /// Whether the caller of `file` has all of `rights`; nothing if that is not known.
  std::optional<bool> allows(const File& file, std::uint32_t rights, TimePoint now) const {
    for (const Answer& answer : answers_) {
      if (answer.is_for(file) && now < answer.until && (answer.asked & rights) == rights)
        return (answer.granted & rights) == rights;
    }
    return std::nullopt;
  }

  void add(const File& file, std::uint32_t asked, std::uint32_t granted, TimePoint until) {
    std::erase_if(answers_, [&](const Answer& answer) { return answer.is_for(file); });
    if (answers_.size() == most_answers) answers_.erase(answers_.begin());
    const auto credential = Session::credential_of(file);
    answers_.push_back({{credential.begin(), credential.end()}, asked, granted, until});
  }

  void clear() noexcept { answers_.clear(); }

 private:
  static constexpr std::size_t most_answers = 4;

  struct Answer {
    bool is_for(const File& file) const noexcept {
      return std::ranges::equal(credential, Session::credential_of(file));
    }

    std::vector<std::byte> credential;
    std::uint32_t asked = 0;
    std::uint32_t granted = 0;
    TimePoint until;
  };

  std::vector<Answer> answers_;
};

}  // namespace keyhole::client
