#pragma once

#include <gmock/gmock.h>
#include <nlohmann/json_fwd.hpp>

#include "fake_verbs/control.hpp"
#include "support/echo_rig.hpp"
#include "support/runtime_folder.hpp"

namespace keyhole::test {

namespace fake = fake_verbs::control;

/// The profiles of adapters that `verbs` can use.
inline const std::vector<std::string> adapter_profiles{
    "mlx5", "mlx4", "bnxt_re-44", "bnxt_re-47", "irdma-roce", "irdma-iwarp", "cxgb4", "erdma-44"};

/// The fake's only device, for as long as it lives. It has a name that this process has not met,
/// so nothing is known of it yet.
class Adapter : NonMovable {
 public:
  using Change = std::function<void(nlohmann::json& device)>;

  explicit Adapter(std::string profile, const Change& change = {});
  ~Adapter();

  /// Replaces the device by one of the same name.
  void reload(const Change& change) const;
  /// The same, and adds a second device of the same kind.
  void reload_as_two() const;

  const std::string& name() const noexcept { return name_; }
  const std::filesystem::path& runtime_folder() const noexcept { return runtime_.path(); }
  /// On the device's own address.
  static Fabric fabric();
  /// On the address of another machine that has the same adapter.
  static Fabric remote_fabric();

 private:
  nlohmann::json read_profile() const;

  std::string profile_;
  std::string name_;
  RuntimeFolder runtime_;
};

/// Collects the lines that `on_device_event` is given.
struct DeviceLog {
  std::function<void(const std::string&)> sink() {
    return [this](const std::string& line) { lines.push_back(line); };
  }
  std::size_t count(std::string_view text) const {
    return static_cast<std::size_t>(std::ranges::count_if(
        lines, [&](const std::string& line) { return line.find(text) != std::string::npos; }));
  }

  std::vector<std::string> lines;
};

}  // namespace keyhole::test
