// A stub that replaces mount.cpp in a build without libfuse.

#include "keyhole/client/tools/commands.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {

int mount(const Flags& /*flags*/, const MountRequest& /*request*/) {
  throw_error(Errc::unsupported,
              "this keyhole was built without FUSE; build it with -DKEYHOLE_FUSE=ON");
}

}  // namespace keyhole::tools
