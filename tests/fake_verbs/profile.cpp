#include "profile.hpp"

#include <fstream>
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace fake_verbs {
namespace {

using Json = nlohmann::json;

constexpr std::size_t most_devices = 254;  // one for each address
constexpr int unstated_limit = 65536;

// A report has null for what it did not find out.
template <class T>
T field(const Json& object, const char* key, T fallback) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return fallback;
  try {
    return found->get<T>();
  } catch (const Json::type_error&) {
    throw std::runtime_error(fmt::format("\"{}\" cannot be {}", key, found->dump()));
  }
}

Json section(const Json& object, const char* key) { return field(object, key, Json::object_t()); }

template <class T>
T choice(const Json& object, const char* key, const char* fallback,
         const std::map<std::string, T>& choices) {
  const auto name = field<std::string>(object, key, fallback);
  const auto found = choices.find(name);
  if (found != choices.end()) return found->second;
  std::string names;
  for (const auto& known : choices) names += (names.empty() ? "" : ", ") + known.first;
  throw std::runtime_error(fmt::format(R"("{}" is "{}", and must be one of {})", key, name, names));
}

Features parse_features(const Json& features) {
  const auto feature = [&](const char* name) {
    const Json entry = section(features, name);
    const bool advertised = field(entry, "advertised", false);
    return Feature{advertised, field(entry, "works", advertised)};
  };
  // relaxed_ordering changes nothing: the flag is optional, so every device accepts it.
  return {.window_type_1 = feature("window_type_1"),
          .window_type_2 = feature("window_type_2"),
          .window_bounds = feature("window_bounds"),
          .send_with_invalidate = feature("send_with_invalidate"),
          .invalidation_report = feature("invalidation_report"),
          .shared_receive_queue = feature("shared_receive_queue"),
          .empty_write_key_0 = feature("empty_write_key_0"),
          .on_demand_paging = feature("on_demand_paging"),
          .implicit_on_demand_paging = feature("implicit_on_demand_paging"),
          .prefetch = feature("prefetch"),
          .self_connection = feature("self_connection")};
}

Quirks parse_quirks(const Json& quirks) {
  const auto has = [&](const char* name) { return field(quirks, name, false); };
  const Json queues = section(quirks, "pinned_queues");
  const auto bytes = [&](const char* name) { return field<std::size_t>(queues, name, 0); };
  return {.pinned_queues = {bytes("send_entry"), bytes("inline_data_offset"),
                            bytes("receive_entry"), bytes("completion_entry")},
          .reuses_region_keys = has("reuses_region_keys"),
          .binds_by_current_key = has("binds_by_current_key"),
          .binds_type_2_as_type_1 = has("binds_type_2_as_type_1"),
          .max_window_bytes = field(quirks, "max_window_bytes", Quirks().max_window_bytes),
          .flags_invalidation_as_checksum = has("flags_invalidation_as_checksum"),
          .invalidates_by_rdma_key = has("invalidates_by_rdma_key"),
          .invalidates_regions = has("invalidates_regions"),
          .paging_naks = has("paging_naks"),
          .negative_errors = has("negative_errors"),
          .wrong_local_key = choice<ibv_wc_status>(quirks, "wrong_local_key", "protection_error",
                                                   {{"protection_error", IBV_WC_LOC_PROT_ERR},
                                                    {"operation_error", IBV_WC_LOC_QP_OP_ERR},
                                                    {"flush", IBV_WC_WR_FLUSH_ERR}}),
          .flushes_refused_reads = has("flushes_refused_reads"),
          .accepts_local_read_sinks = has("accepts_local_read_sinks"),
          .ignores_posts_after_error = has("ignores_posts_after_error"),
          .long_send_is_operation_error = has("long_send_is_operation_error"),
          .connect_fails_at_once = has("connect_fails_at_once"),
          .rejects_with_econnreset = has("rejects_with_econnreset"),
          .refuses_completion_queue_with_eio = has("refuses_completion_queue_with_eio"),
          .refuses_error_state_while_closing = has("refuses_error_state_while_closing"),
          .request_depths = choice<RequestDepths>(quirks, "request_depths", "peer",
                                                  {{"peer", RequestDepths::peer},
                                                   {"own_inbound", RequestDepths::own_inbound},
                                                   {"own_maxima", RequestDepths::own_maxima}}),
          .ignores_accept_depths = has("ignores_accept_depths"),
          .raises_outbound_depth = has("raises_outbound_depth"),
          .delivered_write_bytes =
              field(quirks, "delivered_write_bytes", Quirks().delivered_write_bytes)};
}

unsigned advertised_flags(const Features& features) {
  unsigned flags = 0;
  if (features.window_type_1.advertised) flags |= IBV_DEVICE_MEM_WINDOW;
  if (features.window_type_2.advertised) flags |= IBV_DEVICE_MEM_WINDOW_TYPE_2B;
  if (features.send_with_invalidate.advertised) flags |= IBV_DEVICE_MEM_MGT_EXTENSIONS;
  return flags;
}

ibv_device_attr parse_attributes(const Json& device, const Features& features) {
  const Json limits = section(device, "limits");
  const auto limit = [&](const char* name, int fallback) { return field(limits, name, fallback); };
  const int shared_queues = features.shared_receive_queue.advertised ? unstated_limit : 0;
  ibv_device_attr attributes{
      .max_mr_size = field(limits, "max_mr_size", std::numeric_limits<std::uint64_t>::max()),
      .vendor_id = field(device, "vendor_id", 0U),
      .vendor_part_id = field(device, "part_id", 0U),
      .max_qp = limit("max_qp", unstated_limit),
      .max_qp_wr = limit("max_qp_wr", unstated_limit),
      .device_cap_flags = advertised_flags(features),
      .max_sge = limit("max_sge", 1),
      .max_sge_rd = limit("max_sge_rd", 1),
      .max_cq = limit("max_cq", unstated_limit),
      .max_cqe = limit("max_cqe", unstated_limit),
      .max_mr = limit("max_mr", unstated_limit),
      .max_pd = limit("max_pd", unstated_limit),
      .max_qp_rd_atom = limit("max_qp_rd_atom", 1),
      .max_qp_init_rd_atom = limit("max_qp_init_rd_atom", 1),
      .max_mw = limit("max_mw", 0),
      .max_srq = limit("max_srq", shared_queues),
      .max_srq_wr = limit("max_srq_wr", shared_queues),
      .max_srq_sge = limit("max_srq_sge", 1),
      .phys_port_cnt = 1};
  field<std::string>(device, "firmware", "")
      .copy(std::data(attributes.fw_ver), std::size(attributes.fw_ver) - 1);
  return attributes;
}

Profile parse_device(const Json& device) {
  const Json limits = section(device, "limits");
  const Features features = parse_features(section(device, "features"));
  Profile profile{.name = field<std::string>(device, "name", ""),
                  .link = choice<Link>(device, "link", "",
                                       {{"InfiniBand", Link::infiniband},
                                        {"RoCE", Link::roce},
                                        {"iWARP", Link::iwarp},
                                        {"none", Link::none}}),
                  .limits = parse_attributes(device, features),
                  .max_inline_data = field(limits, "max_inline_data", 0U),
                  .num_comp_vectors = field(limits, "num_comp_vectors", 1),
                  .features = features,
                  .quirks = parse_quirks(section(device, "quirks"))};
  if (profile.name.empty()) throw std::runtime_error("a device has no \"name\"");
  return profile;
}

}  // namespace

std::vector<Profile> parse_profiles(const std::string& text) {
  Json devices;
  try {
    devices = Json::parse(text).at("devices");
  } catch (const Json::exception& failure) {
    throw std::runtime_error(failure.what());
  }
  if (!devices.is_array() || devices.size() > most_devices)
    throw std::runtime_error(fmt::format("\"devices\" must be a list of at most {}", most_devices));
  std::vector<Profile> profiles;
  for (const Json& device : devices) profiles.push_back(parse_device(device));
  return profiles;
}

std::vector<Profile> read_profiles(const std::string& path) {
  const std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open the profile " + path);
  std::ostringstream text;
  text << file.rdbuf();
  try {
    return parse_profiles(text.str());
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error(path + ": " + failure.what());
  }
}

}  // namespace fake_verbs
