#include "keyhole/server/nfs3/duplicate_request_cache.hpp"

#include <algorithm>

#include "keyhole/rpcrdma/nfs3/wire/binding.hpp"

namespace keyhole::server {
namespace {

using std::chrono::steady_clock;

// Several client timeouts long, yet short enough that the client will not have reused the XID.
constexpr Duration lifetime = std::chrono::minutes(10);
// A client retransmits a stuck call for ever, and each waiting copy holds memory and a connection.
constexpr int most_waiting_copies = 4;

}  // namespace

bool DuplicateRequestCache::begin(InProgress& call, const Key& key) {
  const std::scoped_lock lock(mutex_);
  if (const Kept* kept = kept_.find(key); kept != nullptr && steady_clock::now() < kept->until) {
    call.repeat(kept->results);
    return false;
  }
  for (InProgress* first = running_[bucket_of(key.xid)]; first != nullptr; first = first->next_) {
    if (first->key_ != key) continue;
    // One reply on a connection answers every copy that came on it.
    for (const InProgress* other = first; other != nullptr;
         other = other == first ? first->copies_ : other->next_) {
      if (&other->connection() != &call.connection()) continue;
      call.supersede();
      return false;
    }
    call.next_ = std::exchange(first->copies_, &call);
    InProgress** excess = &first->copies_;
    for (int kept = 0; kept < most_waiting_copies && *excess != nullptr; ++kept)
      excess = &(*excess)->next_;
    if (*excess != nullptr) std::exchange(*excess, nullptr)->supersede();
    return false;
  }
  link(call, key);
  return true;
}

void DuplicateRequestCache::enter(InProgress& call, const Key& key) noexcept {
  const std::scoped_lock lock(mutex_);
  link(call, key);
}

void DuplicateRequestCache::link(InProgress& call, const Key& key) noexcept {
  call.key_ = key;
  call.copies_ = nullptr;
  call.next_ = running_[bucket_of(key.xid)].exchange(&call);
}

void DuplicateRequestCache::finish(InProgress& call, Results results, bool keep) noexcept {
  const std::scoped_lock lock(mutex_);
  std::atomic<InProgress*>& bucket = running_[bucket_of(call.key_.xid)];
  if (bucket == &call) {
    bucket = call.next_;
  } else {
    InProgress* before = bucket;
    while (before->next_ != &call) before = before->next_;
    before->next_ = call.next_;
  }
  if (keep && results)
    kept_.put(call.key_, {steady_clock::now() + lifetime, {results->begin(), results->end()}});
  for (InProgress* copy = call.copies_; copy != nullptr;)
    std::exchange(copy, copy->next_)->repeat(results);
}

DuplicateRequestCache::Key DuplicateRequestCache::key_of(rpc::ServerCall& call) const noexcept {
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
