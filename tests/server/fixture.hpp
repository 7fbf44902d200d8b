#pragma once

#include <gmock/gmock.h>

#include "keyhole/registration/error.hpp"
#include "server/raw_nfs.hpp"

namespace keyhole::test {

namespace fs = std::filesystem;

inline void make_file(const fs::path& path, unsigned mode = 0644) {
  write_file(path, pattern(10));
  fs::permissions(path, fs::perms{mode});
}

/// A server that trusts its clients, and one of them.
class ServerTest : public testing::Test {
 protected:
  fs::path at(const fs::path& path) const { return served.folder() / path; }

  void restart() {
    served.restart();
    nfs.emplace(served);
  }

  Served served{loop_fabric()};
  std::optional<RawNfs> nfs{std::in_place, served};
  const nfs3::FileHandle root = nfs->root;
};

}  // namespace keyhole::test
