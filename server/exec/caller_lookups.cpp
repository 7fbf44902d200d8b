#include "keyhole/server/exec/caller_lookups.hpp"

namespace keyhole::server {
namespace {

constexpr std::size_t most_entries = 16384;
constexpr Duration answer_lifetime = std::chrono::minutes(1);
constexpr Duration silence_lifetime = std::chrono::seconds(5);

std::shared_ptr<const UserGroups> look_groups_up(uid_t user) {
  const std::optional<Groups> all = groups_of(user);
  if (!all) return nullptr;
  UserGroups groups{*all, *all};
  std::erase(groups.without_root, 0);
  return std::make_shared<const UserGroups>(std::move(groups));
}

template <class Cache>
void drop_idle(Cache& cache) {
  std::erase_if(cache, [](const auto& entry) { return !entry.second.is_asked; });
}

}  // namespace

struct CallerLookups::Mailbox {
  std::mutex mutex;
  io::EventLoop* loop = nullptr;
};

CallerLookups::CallerLookups(io::EventLoop& loop, const ExportSnapshot& exports, bool manage_gids)
    : loop_(loop),
      exports_(exports),
      manage_gids_(manage_gids),
      mailbox_(std::make_shared<Mailbox>()) {
  mailbox_->loop = &loop;
}

CallerLookups::~CallerLookups() {
  const std::scoped_lock lock(mailbox_->mutex);
  mailbox_->loop = nullptr;
}

void CallerLookups::forget_all() {
  ++epoch_;
  const auto forget = [](auto& cache) {
    drop_idle(cache);
    for (auto& [key, entry] : cache) {
      entry.answer.reset();
      entry.expiry.reset();
    }
  };
  forget(names_);
  forget(groups_);
}

std::optional<Caller> CallerLookups::look_up(rpc::ServerCall& call, rpc::Service& service) {
  Caller caller{call.peer()};
  const auto has = [&](auto& entry, auto& answer) {
    if (!entry.expiry) entry.waiting.emplace_back(&call, &service);
    answer = entry.answer;
    return entry.expiry.has_value();
  };
  const auto ask_for_names = [&] {
    return [address = call.peer(), patterns = exports_->patterns()] {
      const std::optional<NameMatches> matches = match_client(address, patterns);
      return matches ? std::make_shared<const NameMatches>(*matches) : nullptr;
    };
  };
  if (!exports_->patterns().empty() &&
      !has(entry_for(names_, call.peer().bits(), ask_for_names), caller.names))
    return std::nullopt;
  if (!manage_gids_ || call.header().flavor != rpc::AuthFlavor::sys) return caller;
  const uid_t user = call.header().identity.uid;
  const auto ask_for_groups = [user] { return [user] { return look_groups_up(user); }; };
  if (!has(entry_for(groups_, user, ask_for_groups), caller.groups)) return std::nullopt;
  static const auto no_groups = std::make_shared<const UserGroups>();
  if (!caller.groups) caller.groups = no_groups;
  return caller;
}

template <class Key, class Answer, class MakeQuestion>
CallerLookups::Entry<Answer>& CallerLookups::entry_for(Cache<Key, Answer>& cache, const Key& key,
                                                       const MakeQuestion& make_question) {
  if (cache.size() >= most_entries && !cache.contains(key)) drop_idle(cache);
  Entry<Answer>& entry = cache[key];
  if (entry.is_asked || (entry.expiry && loop_.now() < *entry.expiry)) return entry;
  try {
    helpers_.run(
        [this, &cache, key, epoch = epoch_, mailbox = mailbox_, question = make_question()] {
          const std::shared_ptr<const Answer> answer = question();
          const std::scoped_lock lock(mailbox->mutex);
          if (mailbox->loop == nullptr) return;
          mailbox->loop->post([this, &cache, key, epoch, mailbox, answer] {
            if (mailbox->loop != nullptr) on_answer(cache, key, answer, epoch);
          });
        });
    entry.is_asked = true;
  } catch (const std::system_error&) {
    entry.expiry = loop_.now() + silence_lifetime;
  }
  return entry;
}

template <class Key, class Answer>
void CallerLookups::on_answer(Cache<Key, Answer>& cache, const Key& key,
                              std::shared_ptr<const Answer> answer, std::uint64_t epoch) {
  Entry<Answer>& entry = cache.at(key);
  entry.is_asked = false;
  if (epoch == epoch_) {
    entry.expiry = loop_.now() + (answer ? answer_lifetime : silence_lifetime);
    // The old answer stays if it is the same, since open files are cached by its address.
    if (answer && (!entry.answer || *entry.answer != *answer)) entry.answer = std::move(answer);
  }
  for (const auto& [call, service] : std::exchange(entry.waiting, {})) service->serve(*call);
}

}  // namespace keyhole::server
