#include "keyhole/server/nfs/reply_cache.hpp"

#include <algorithm>

#include "keyhole/rpcrdma/nfs3/binding.hpp"

namespace keyhole::server {
namespace {

using std::chrono::steady_clock;

// Several of a client's timeouts, yet short enough that it will not have reused the XID.
constexpr Duration lifetime = std::chrono::minutes(10);
// A client resends a stuck call for ever, and each copy that waits holds its memory and connection.
constexpr int most_waiting_copies = 4;

}  // namespace

bool ReplyCache::begin(Entrant& entrant, const Key& key) {
  const std::scoped_lock lock(mutex_);
  if (const Kept* kept = kept_.find(key); kept != nullptr && steady_clock::now() < kept->until) {
    entrant.repeat(kept->results);
    return false;
  }
  for (Entrant* first = running_[bucket_of(key.xid)]; first != nullptr; first = first->next_) {
    if (first->key_ != key) continue;
    // One reply on a connection answers every copy that came on it.
    for (const Entrant* other = first; other != nullptr;
         other = other == first ? first->copies_ : other->next_) {
      if (&other->connection() != &entrant.connection()) continue;
      entrant.supersede();
      return false;
    }
    entrant.next_ = std::exchange(first->copies_, &entrant);
    Entrant** excess = &first->copies_;
    for (int kept = 0; kept < most_waiting_copies && *excess != nullptr; ++kept)
      excess = &(*excess)->next_;
    if (*excess != nullptr) std::exchange(*excess, nullptr)->supersede();
    return false;
  }
  link(entrant, key);
  return true;
}

void ReplyCache::enter(Entrant& entrant, const Key& key) noexcept {
  const std::scoped_lock lock(mutex_);
  link(entrant, key);
}

void ReplyCache::link(Entrant& entrant, const Key& key) noexcept {
  entrant.key_ = key;
  entrant.copies_ = nullptr;
  entrant.next_ = running_[bucket_of(key.xid)].exchange(&entrant);
}

void ReplyCache::finish(Entrant& entrant, Results results, bool keep) noexcept {
  const std::scoped_lock lock(mutex_);
  std::atomic<Entrant*>& bucket = running_[bucket_of(entrant.key_.xid)];
  if (bucket == &entrant) {
    bucket = entrant.next_;
  } else {
    Entrant* before = bucket;
    while (before->next_ != &entrant) before = before->next_;
    before->next_ = entrant.next_;
  }
  if (keep && results)
    kept_.put(entrant.key_, {steady_clock::now() + lifetime, {results->begin(), results->end()}});
  for (Entrant* copy = entrant.copies_; copy != nullptr;)
    std::exchange(copy, copy->next_)->repeat(results);
}

ReplyCache::Key ReplyCache::key_of(rpc::ServerCall& call) const noexcept {
  const rpc::CallHeader& header = call.header();
  const xdr::Bytes arguments = call.arguments().rest();
  constexpr std::size_t enough_of_a_write = 256;
  const bool is_write = header.procedure.number == nfs3::Write::procedure.number;
  const xdr::Bytes hashed =
      arguments.first(std::min(arguments.size(), is_write ? enough_of_a_write : SIZE_MAX));
  const auto address = call.peer().bits();

  std::array<std::byte, 48> summary{};
  xdr::Writer out(summary);
  out.fixed_opaque(std::as_bytes(std::span(address)));
  xdr::encode(out, header.xid, header.procedure.number, header.flavor,
              header.flavor == rpc::AuthFlavor::sys ? header.identity.uid : 0, arguments.size(),
              hash(hashed, secret_));
  return {header.xid, hash(summary, secret_)};
}

}  // namespace keyhole::server
