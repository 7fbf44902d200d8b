#include "keyhole/rpcrdma/transport/requester_options.hpp"

#include "keyhole/rpcrdma/text/option_value.hpp"
#include "keyhole/rpcrdma/text/text.hpp"
#include "keyhole/rpcrdma/transport/flow/credits.hpp"
#include "keyhole/rpcrdma/transport/wire/private_data.hpp"

namespace keyhole::transport {
namespace {

using Options = RequesterOptions;
using Value = OptionValue;

// clang-format off
constexpr std::array options = std::to_array<Option<Options>>({
    {"fabric", [](Options& o, const Value& v) { o.fabric = v.fabric(); }},
    {"registration", [](Options& o, const Value& v) { o.strategy.name = v.strategy(); }},
    {"safety", [](Options& o, const Value& v) {
       o.strategy.safety = v.one_of<Safety>(
           {{"strict", Safety::strict}, {"lazy", Safety::lazy}, {"none", Safety::none}});
     }},
    {"pinning", [](Options& o, const Value& v) { o.pinning = v.pinning(); }},
    {"remote-invalidate", [](Options& o, const Value& v) { o.strategy.remote_invalidation = v.flag(); }},
    {"poll", [](Options& o, const Value& v) { o.poll = v.polling_time(); }},
    {"inline", [](Options& o, const Value& v) {
       const std::size_t size = v.size(min_inline_size, max_inline_size);
       check_inline_size(size);
       o.inline_size = static_cast<std::uint32_t>(size);
     }},
    {"chunks", [](Options& o, const Value& v) {
       o.always_chunk = v.one_of<bool>({{"auto", false}, {"always", true}});
     }},
    {"credits", [](Options& o, const Value& v) { o.credits = v.number<std::uint32_t>(1, max_credits); }},
    {"crc", [](Options& o, const Value& v) { o.crc = v.flag(); }},
    {"tos", [](Options& o, const Value& v) { o.tos = v.number<std::uint8_t>(); }},
    {"relaxed-ordering", [](Options& o, const Value& v) { o.relaxed_ordering = v.flag(); }},
    {"affinity", [](Options& o, const Value& v) { o.affinity = v.flag(); }},
});
// clang-format on

}  // namespace

void RequesterOptions::set(std::string_view name, std::optional<std::string_view> value) {
  if (!try_set(name, value)) reject_unknown_option(name, names());
}

bool RequesterOptions::try_set(std::string_view name, std::optional<std::string_view> value) {
  return apply_option(options, *this, io::lower_case(name), value);
}

std::vector<std::string_view> RequesterOptions::names() { return names_in(options); }

}  // namespace keyhole::transport
