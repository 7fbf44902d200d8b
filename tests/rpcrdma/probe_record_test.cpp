#include "keyhole/rpcrdma/fabric/verbs/probe_record.hpp"

#include <unistd.h>

#include "support/runtime_folder.hpp"

namespace keyhole::test {
namespace {

using fabric::verbs::load_probe_record;
using fabric::verbs::ProbeRecord;
using fabric::verbs::save_probe_record;
using std::filesystem::perm_options;
using std::filesystem::perms;

class SavedProbe : public testing::Test {
 protected:
  SavedProbe() { save_probe_record("device", record); }

  bool is_trusted() const { return load_probe_record("device").encode() == record.encode(); }

  const ProbeRecord record{.identity = "firmware 1",
                           .findings = {{.narrow_windows = true, .bounds_enforced = true}}};
  const RuntimeFolder runtime;
  const std::filesystem::path folder = runtime.path() / ("keyhole-" + std::to_string(::geteuid()));
  const std::filesystem::path file = folder / "device";
};

TEST_F(SavedProbe, ComesBackForItsDeviceAlone) {
  EXPECT_TRUE(is_trusted());
  EXPECT_FALSE(load_probe_record("another").findings);
}

TEST_F(SavedProbe, IsIgnoredIfOthersCouldHaveWrittenIt) {
  for (const std::filesystem::path& path : {folder, file}) {
    for (const perms right : {perms::group_write, perms::others_write}) {
      std::filesystem::permissions(path, right, perm_options::add);
      EXPECT_FALSE(is_trusted()) << path;
      std::filesystem::permissions(path, right, perm_options::remove);
      EXPECT_TRUE(is_trusted()) << path;
    }
  }
}

TEST_F(SavedProbe, IsIgnoredIfItIsAnotherUsers) {
  for (const std::filesystem::path& path : {folder, file}) {
    if (::chown(path.c_str(), ::geteuid() + 1, ::getegid()) != 0) GTEST_SKIP() << "it needs root";
    EXPECT_FALSE(is_trusted()) << path;
    ASSERT_EQ(::chown(path.c_str(), ::geteuid(), ::getegid()), 0);
  }
}

TEST_F(SavedProbe, IsNotReachedThroughALink) {
  const std::filesystem::path elsewhere = runtime.path() / "elsewhere";
  for (const std::filesystem::path& path : {folder, file}) {
    std::filesystem::rename(path, elsewhere);
    std::filesystem::create_symlink(elsewhere, path);
    EXPECT_FALSE(is_trusted()) << path;
    std::filesystem::remove(path);
    std::filesystem::rename(elsewhere, path);
  }
}

TEST_F(SavedProbe, IsIgnoredIfItWasCutShort) {
  for (auto size = std::filesystem::file_size(file); size-- > 0;) {
    std::filesystem::resize_file(file, size);
    EXPECT_FALSE(load_probe_record("device").findings) << size;
  }
}

}  // namespace
}  // namespace keyhole::test
