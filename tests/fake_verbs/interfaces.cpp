// Gives each device a network interface, in place of the machine's own, so that a program which
// looks for a device's address finds it.

#include <ifaddrs.h>
#include <net/if.h>

#include "address.hpp"

namespace fake_verbs {
namespace {

struct Interface : ifaddrs {
  std::string name;
  sockaddr_storage address{};
};

}  // namespace
}  // namespace fake_verbs

using namespace fake_verbs;

// NOLINTBEGIN(*-inconsistent-declaration-parameter-name)
int getifaddrs(ifaddrs** first) noexcept {
  const Lock lock;
  *first = nullptr;
  for (ifaddrs** end = first; const Device* device : the<Devices>().all()) {
    auto* const interface = std::make_unique<Interface>().release();
    interface->ifa_flags = IFF_UP;
    interface->name = fmt::format("fake{}", device->index);
    Address::own(device->index).store(interface->address);
    interface->ifa_name = interface->name.data();
    interface->ifa_addr = reinterpret_cast<sockaddr*>(&interface->address);
    *std::exchange(end, &interface->ifa_next) = interface;
  }
  return 0;
}

void freeifaddrs(ifaddrs* first) noexcept {
  while (first != nullptr) delete static_cast<Interface*>(std::exchange(first, first->ifa_next));
}
// NOLINTEND(*-inconsistent-declaration-parameter-name)
