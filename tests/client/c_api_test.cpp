#include <sys/stat.h>

#include <map>

#include <gmock/gmock.h>

#include "keyhole/client/keyhole.h"
#include "support/served.hpp"

namespace keyhole::test {
namespace {

using testing::HasSubstr;

class CApi : public testing::Test {
 protected:
  void SetUp() override {
    const std::string url = "nfs://127.0.0.1" + served.folder().string();
    const std::string options = "port=" + std::to_string(served.config.rdma_port);
    ASSERT_EQ(keyhole_connect(url.c_str(), options.c_str(), &client), 0) << keyhole_last_error();
    ASSERT_EQ(keyhole_open(client, "file", KEYHOLE_CREATE, 0640, &file), 0) << keyhole_last_error();
  }
  void TearDown() override {
    keyhole_disconnect(client);
    keyhole_close(file);
  }

  Served served{iwarp_fabric()};
  std::optional<Background> running{served.loop};
  keyhole_client* client = nullptr;
  keyhole_file* file = nullptr;
};

TEST_F(CApi, WritesReadsAndTruncates) {
  const Bytes data = pattern(3 * MiB);
  EXPECT_EQ(keyhole_write(file, 0, data.data(), data.size()), data.size());
  EXPECT_TRUE(same_bytes(read_file(served.folder() / "file"), data));

  EXPECT_EQ(keyhole_truncate(file, 1000), 0);
  Bytes back(2000);
  EXPECT_EQ(keyhole_read(file, 0, back.data(), back.size()), 1000);
  EXPECT_TRUE(same_bytes(std::span(back).first(1000), std::span(data).first(1000)));
  keyhole_attributes attributes{};
  EXPECT_EQ(keyhole_stat(file, &attributes), 0);
  EXPECT_EQ(attributes.mode, S_IFREG | 0640);
  EXPECT_EQ(attributes.size, 1000);
}

TEST_F(CApi, TakesASlashAtTheEndToMeanAFolder) {
  EXPECT_EQ(keyhole_unlink(client, "file/"), -ENOTDIR);
  EXPECT_EQ(keyhole_rename(client, "file/", "other"), -ENOTDIR);
  EXPECT_EQ(keyhole_rename(client, "file", "other/"), -ENOTDIR);
  EXPECT_TRUE(std::filesystem::exists(served.folder() / "file"));
}

TEST_F(CApi, MakesTheFoldersAboveOne) {
  for (const char* path : {"a/b/./c/", "a/b/c", ""})
    EXPECT_EQ(keyhole_mkdirs(client, path, 0750), 0);
  EXPECT_TRUE(std::filesystem::is_directory(served.folder() / "a/b/c"));
  EXPECT_EQ(keyhole_mkdirs(client, "file", 0750), -ENOTDIR);
  EXPECT_EQ(keyhole_mkdirs(client, "/outside/the/export", 0750), -EXDEV);
}

TEST_F(CApi, ManagesNames) {
  keyhole_file* folder = nullptr;
  EXPECT_EQ(keyhole_open(client, "file", KEYHOLE_CREATE | KEYHOLE_EXCLUSIVE, 0600, &folder),
            -EEXIST);
  EXPECT_EQ(keyhole_mkdir(client, "folder/", 0755), 0);
  EXPECT_EQ(keyhole_rename(client, "file", "folder/moved"), 0);
  ASSERT_EQ(keyhole_open(client, "folder", 0, 0, &folder), 0);
  std::string names;
  const auto append = [](void* text, const char* name, const keyhole_attributes*) {
    *static_cast<std::string*>(text) += name;
    return 0;
  };
  EXPECT_EQ(keyhole_list(folder, append, &names), 0);
  const auto stop = [](void*, const char*, const keyhole_attributes*) { return 7; };
  EXPECT_EQ(keyhole_list(folder, stop, nullptr), 7);
  keyhole_close(folder);
  EXPECT_EQ(names, "moved");
  EXPECT_EQ(keyhole_rmdir(client, "folder"), -ENOTEMPTY);
  EXPECT_EQ(keyhole_unlink(client, "folder/moved"), 0);
  EXPECT_EQ(keyhole_rmdir(client, "folder"), 0);
  EXPECT_TRUE(std::filesystem::is_empty(served.folder()));
}

TEST_F(CApi, CompletesEachRequestOnceEvenIfItsFileIsClosed) {
  constexpr std::size_t count = 100;
  Bytes data = pattern(count * 5000);
  std::vector<keyhole_request> requests;
  for (std::size_t offset = 0; offset < data.size(); offset += 5000) {
    requests.push_back(
        {KEYHOLE_WRITE_UNSTABLE, 0, file, offset, &data[offset], 5000, &data[offset]});
  }
  ASSERT_EQ(keyhole_submit(client, requests.data(), count), 0);
  keyhole_close(std::exchange(file, nullptr));

  std::vector<keyhole_completion> completions(2 * count);
  ASSERT_EQ(keyhole_wait(client, completions.data(), count, 2 * count, -1), count);
  std::map<void*, std::int64_t> results;
  for (const keyhole_completion& one : std::span(completions).first(count))
    results[one.context] += one.result;
  for (const keyhole_request& request : requests) EXPECT_EQ(results[request.context], 5000);
  EXPECT_TRUE(same_bytes(read_file(served.folder() / "file"), data));
}

TEST_F(CApi, TimesOutCancelsAndDropsWhatASilentServerHolds) {
  running.reset();
  const keyhole_request sync{.operation = KEYHOLE_SYNC, .file = file};
  keyhole_completion completion{};
  ASSERT_EQ(keyhole_submit(client, &sync, 1), 0);
  EXPECT_EQ(keyhole_wait(client, &completion, 0, 1, -1), 0);
  EXPECT_EQ(keyhole_wait(client, &completion, 1, 1, 1'000'000), 0);
  keyhole_cancel(client);
  EXPECT_EQ(keyhole_wait(client, &completion, 1, 1, -1), 1);
  EXPECT_EQ(completion.result, -ECANCELED);
  EXPECT_EQ(keyhole_submit(client, &sync, 1), 0);
}

TEST_F(CApi, RefusesWhatIsInvalidAndSaysWhy) {
  keyhole_client* other = nullptr;
  EXPECT_EQ(keyhole_connect("nfs://127.0.0.1/x", "safty=none", &other), -EINVAL);
  EXPECT_THAT(keyhole_last_error(), HasSubstr("did you mean 'safety'"));
  EXPECT_EQ(keyhole_connect(nullptr, nullptr, &other), -EINVAL);
  EXPECT_EQ(keyhole_read(file, 0, nullptr, 1), -EINVAL);

  const std::array<keyhole_request, 2> requests{
      {{.operation = KEYHOLE_SYNC, .file = file}, {.operation = 99, .file = file}}};
  EXPECT_EQ(keyhole_submit(client, requests.data(), requests.size()), -EINVAL);
  const keyhole_request flagged{.operation = KEYHOLE_SYNC, .flags = 1, .file = file};
  EXPECT_EQ(keyhole_submit(client, &flagged, 1), -EINVAL);
  keyhole_completion completion{};
  EXPECT_EQ(keyhole_wait(client, &completion, 1, 1, -1),
            -EINVAL);  // so the first was not queued either
}

}  // namespace
}  // namespace keyhole::test
