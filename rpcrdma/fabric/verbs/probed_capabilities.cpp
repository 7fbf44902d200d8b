#include "keyhole/rpcrdma/fabric/verbs/probed_capabilities.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

#include <fstream>
#include <map>

#include <fmt/format.h>

#include "keyhole/registration/util/immortal.hpp"
#include "keyhole/rpcrdma/fabric/verbs/probe_record.hpp"

namespace keyhole::fabric::verbs {
namespace {

constexpr Duration probe_limit = std::chrono::seconds(4);
// The cause of a failure may pass, so it is remembered only for a while.
constexpr Duration pause_after_failure = std::chrono::minutes(5);

// One record for each device and kind of pinning.
struct KnownProbes {
  std::mutex mutex;
  std::map<std::string, ProbeRecord> by_name;
};

std::string file_identity(const char* path) {
  struct stat status{};
  if (path == nullptr || ::stat(path, &status) != 0) return "unknown";
  return fmt::format("{}:{}:{}", status.st_dev, status.st_ino, status.st_size);
}

// All that the findings depend on. The boot stands for the kernel and the machine, and the device's
// folder in sysfs, which is made anew when its driver is loaded, for that driver.
std::string identity_of(const Device& device) {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  Dl_info provider{};
  ::dladdr(reinterpret_cast<const void*>(device.context->ops.post_send), &provider);
  const ibv_device_attr& limits = device.limits;
  const Capabilities allocated = device.capabilities();
  return fmt::format("boot {} driver {} provider {} model {:x}:{:x}:{:x} firmware {} windows {} {}",
                     boot, file_identity(std::data(device.context->device->ibdev_path)),
                     file_identity(provider.dli_fname), limits.vendor_id, limits.vendor_part_id,
                     limits.hw_ver, std::data(limits.fw_ver), allocated.wide_windows,
                     allocated.narrow_windows);
}

std::optional<WindowFindings> findings_for(const Device& device, const io::Address& local,
                                           const EndpointOptions& options) {
  const Pinning pinning = options.pinning.value_or(Pinning::pinned);
  const std::string name = device.name() + "." + to_string(pinning);
  const std::string identity = identity_of(device);
  const TimePoint now = std::chrono::steady_clock::now();
  const auto holds = [&](const ProbeRecord& record) {
    return record.identity == identity && (record.findings || now < record.retry_after);
  };

  auto& known = immortal<KnownProbes>();
  const std::scoped_lock lock(known.mutex);
  ProbeRecord& record = known.by_name[name];
  if (!holds(record)) record = load_probe_record(name);
  if (holds(record)) return record.findings;

  record = {.identity = identity, .retry_after = now + pause_after_failure};
  try {
    record.findings = probe_windows(Kind::verbs, local, pinning, probe_limit);
  } catch (const std::system_error& failure) {
    options.report(device.name() +
                   ": its memory windows could not be tested, so their bounds are " +
                   "not relied on: " + failure.code().message());
    // What this process lacks says nothing about the device, and takes no time to find out again.
    if (failure.code() == Errc::pin_limit || failure.code() == std::errc::too_many_files_open) {
      record = {};
      return std::nullopt;
    }
  }
  save_probe_record(name, record);
  return record.findings;
}

}  // namespace

Capabilities probed_capabilities(const Device& device, const io::Address& local,
                                 const EndpointOptions& options) {
  Capabilities result = device.capabilities();
  if (!result.wide_windows && !result.narrow_windows) return result;

  const WindowFindings unprobed{
      .wide_windows = result.wide_windows && device.advertises(IBV_MW_TYPE_1),
      .narrow_windows = result.narrow_windows && device.advertises(IBV_MW_TYPE_2)};
  const WindowFindings found = findings_for(device, local, options).value_or(unprobed);
  result.wide_windows = found.wide_windows;
  result.narrow_windows = found.narrow_windows;
  result.window_bounds = found.bounds_enforced;
  result.reports_invalidation = found.invalidation_reported;
  result.window_cost = found.cost;
  return result;
}

}  // namespace keyhole::fabric::verbs
