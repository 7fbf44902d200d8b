#pragma once

#include <map>

#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"
#include "keyhole/server/exports/export_set.hpp"
#include "keyhole/server/exports/helpers.hpp"

namespace keyhole::server {

/// One loop's cache of its callers' names and groups. Looking those up can take seconds, so a
/// helper thread does it while the caller's calls wait. An answer that has expired is used until
/// the next.
class CallerLookups : NonMovable {
 public:
  CallerLookups(io::EventLoop& loop, const ExportSnapshot& exports, bool manage_gids);
  ~CallerLookups();

  /// Returns nothing if the call must wait. It is then passed to `service` again later.
  std::optional<Caller> identify(rpc::ServerCall& call, rpc::Service& service) {
    if (!manage_gids_ && exports_->patterns().empty()) return Caller{call.peer()};
    return look_up(call, service);
  }
  void forget_all();

 private:
  template <class Answer>
  struct Entry {
    std::shared_ptr<const Answer> answer;
    std::optional<TimePoint> expiry;  // once it has been looked up, even in vain
    bool is_asked = false;
    std::vector<std::pair<rpc::ServerCall*, rpc::Service*>> waiting;
  };
  template <class Key, class Answer>
  using Cache = std::map<Key, Entry<Answer>>;
  // How a helper reaches the loop, for as long as this exists.
  struct Mailbox;

  std::optional<Caller> look_up(rpc::ServerCall& call, rpc::Service& service);
  template <class Key, class Answer, class MakeQuestion>
  Entry<Answer>& entry_for(Cache<Key, Answer>& cache, const Key& key,
                           const MakeQuestion& make_question);
  template <class Key, class Answer>
  void on_answer(Cache<Key, Answer>& cache, const Key& key, std::shared_ptr<const Answer> answer,
                 std::uint64_t epoch);

  io::EventLoop& loop_;
  const ExportSnapshot& exports_;
  bool manage_gids_;
  std::uint64_t epoch_ = 0;
  Cache<std::array<std::uint8_t, 16>, NameMatches> names_;
  Cache<uid_t, UserGroups> groups_;
  std::shared_ptr<Mailbox> mailbox_;
  Helpers helpers_;
};

}  // namespace keyhole::server
