#include <poll.h>
#include <sys/stat.h>

#include <map>

#include <gmock/gmock.h>

#include "keyhole/client/keyhole.h"
#include "keyhole/rpcrdma/nfs4/wire/file_operations.hpp"
#include "keyhole/rpcrdma/nfs4/wire/session_operations.hpp"
#include "keyhole/rpcrdma/nfs4/wire/state_operations.hpp"
#include "support/child.hpp"
#include "support/connected.hpp"
#include "support/served.hpp"

namespace keyhole::test {
namespace {

using testing::HasSubstr;

class CApi : public testing::Test {
 protected:
  explicit CApi(std::string options = version_option(),
                std::chrono::seconds lease = ServerConfig().lease)
      : options_(std::move(options)) {
    served.config.lease = lease;
    served.config.versions = {true, true, true};
    served.restart();
    running.emplace(served.loop);
  }

  void connect(keyhole_client*& made, keyhole_file*& opened) const {
    const std::string url = "nfs://127.0.0.1" + served.folder().string();
    const std::string options = options_ + "port=" + std::to_string(served.config.rdma_port);
    ASSERT_EQ(keyhole_connect(url.c_str(), options.c_str(), &made), 0) << keyhole_last_error();
    ASSERT_EQ(keyhole_open(made, "file", KEYHOLE_CREATE, 0640, &opened), 0) << keyhole_last_error();
  }

  bool becomes_readable(Duration within = patience) const {
    pollfd watched{.fd = keyhole_fd(client), .events = POLLIN};
    return ::poll(&watched, 1, static_cast<int>(within / std::chrono::milliseconds(1))) == 1;
  }

  // As an event loop would: it never waits inside the client.
  std::int64_t perform(const keyhole_request& request) const {
    EXPECT_EQ(keyhole_submit(client, &request, 1), 0) << keyhole_last_error();
    return next_result();
  }
  std::int64_t next_result() const {
    keyhole_completion completion{.result = -EINPROGRESS};
    EXPECT_TRUE(becomes_readable());
    EXPECT_EQ(keyhole_wait(client, &completion, 0, 1, 0), 1);
    return completion.result;
  }

  void SetUp() override { connect(client, file); }
  void TearDown() override {
    keyhole_disconnect(client);
    keyhole_close(file);
  }

  Served served{iwarp_fabric()};
  std::optional<Background> running;
  keyhole_client* client = nullptr;
  keyhole_file* file = nullptr;

 private:
  std::string options_;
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

TEST_F(CApi, AnEventLoopOpensReadsAndClosesBelowAFolder) {
  const Bytes data = pattern(5000);
  std::filesystem::create_directories(served.folder() / "a/b/c");
  write_file(served.folder() / "a/b/c/small", data);
  const auto at = [this](keyhole_operation operation, keyhole_file* folder,
                         keyhole_path_request& path) {
    return perform({.operation = operation, .file = folder, .data = &path, .size = sizeof path});
  };
  keyhole_path_request folder{.path = "a"};
  ASSERT_EQ(at(KEYHOLE_OPEN_AT, nullptr, folder), 0);
  keyhole_path_request small{.path = "b/c/small"};
  EXPECT_EQ(at(KEYHOLE_STAT_AT, folder.file, small), 0);
  EXPECT_EQ(small.attributes.size, data.size());
  EXPECT_EQ(small.file, nullptr);
  ASSERT_EQ(at(KEYHOLE_OPEN_AT, folder.file, small), 0);
  Bytes back(data.size());
  EXPECT_EQ(perform({KEYHOLE_READ, 0, small.file, 0, back.data(), back.size()}), data.size());
  EXPECT_TRUE(same_bytes(back, data));

  keyhole_path_request made{.path = "b/made", .mode = 0600};
  EXPECT_EQ(at(KEYHOLE_OPEN_AT, folder.file, made), -ENOENT);
  made.flags = KEYHOLE_CREATE | KEYHOLE_EXCLUSIVE;
  ASSERT_EQ(at(KEYHOLE_OPEN_AT, folder.file, made), 0);
  EXPECT_TRUE(std::filesystem::exists(served.folder() / "a/b/made"));
  for (keyhole_file* const opened : {made.file, small.file, folder.file})
    EXPECT_EQ(perform({.operation = KEYHOLE_CLOSE, .file = opened}), 0);
  EXPECT_FALSE(becomes_readable({}));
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

class CLocks : public CApi {
 protected:
  CLocks() : CApi("vers=4,") {}
  void SetUp() override {
    CApi::SetUp();
    connect(rival, rivals_file);
    ASSERT_EQ(keyhole_set_lock(rivals_file, &middle), 0) << keyhole_last_error();
  }
  void TearDown() override {
    keyhole_close(rivals_file);
    keyhole_disconnect(rival);
    CApi::TearDown();
  }

  const keyhole_lock middle{.type = KEYHOLE_EXCLUSIVE_LOCK, .offset = 10, .length = 5};
  keyhole_client* rival = nullptr;
  keyhole_file* rivals_file = nullptr;
};

TEST_F(CLocks, HoldAgainstAnotherClientUntilItDisconnects) {
  keyhole_lock all{.type = KEYHOLE_SHARED_LOCK};
  EXPECT_EQ(keyhole_set_lock(file, &all), -EAGAIN);
  ASSERT_EQ(keyhole_test_lock(file, &all), 0);
  EXPECT_THAT(all, testing::FieldsAre(KEYHOLE_EXCLUSIVE_LOCK, 0, 10, 5));
  keyhole_disconnect(std::exchange(rival, nullptr));
  EXPECT_EQ(keyhole_set_lock(file, &middle), 0);
}

TEST_F(CLocks, AWaitCanBeCancelledAndEndsWhenTheHolderCloses) {
  keyhole_lock waiting{.type = KEYHOLE_EXCLUSIVE_LOCK, .flags = KEYHOLE_WAIT};
  const keyhole_request request{KEYHOLE_SET_LOCK, 0, file, 0, &waiting, sizeof waiting};
  for (const int expected : {-ECANCELED, 0}) {
    ASSERT_EQ(keyhole_submit(client, &request, 1), 0);
    EXPECT_FALSE(becomes_readable(std::chrono::milliseconds(50)));
    expected == 0 ? keyhole_close(std::exchange(rivals_file, nullptr)) : keyhole_cancel(client);
    EXPECT_EQ(next_result(), expected);
  }
}

TEST_F(CLocks, OneThatIsGrantedAfterItsFileWasClosedIsGivenUp) {
  keyhole_lock waiting{.type = KEYHOLE_EXCLUSIVE_LOCK, .flags = KEYHOLE_WAIT};
  const keyhole_request request{KEYHOLE_SET_LOCK, 0, file, 0, &waiting, sizeof waiting};
  ASSERT_EQ(keyhole_submit(client, &request, 1), 0);
  keyhole_close(std::exchange(file, nullptr));
  const keyhole_lock none{.type = KEYHOLE_UNLOCK};
  ASSERT_EQ(keyhole_set_lock(rivals_file, &none), 0);
  EXPECT_EQ(next_result(), -EBADF);
  const keyhole_lock all{.type = KEYHOLE_EXCLUSIVE_LOCK};
  EXPECT_EQ(keyhole_set_lock(rivals_file, &all), 0);
}

class CIdle : public CApi {
 protected:
  explicit CIdle(std::chrono::seconds lease = ServerConfig().lease) : CApi("vers=4,", lease) {}

  template <class Operation>
  std::uint64_t seen() const {
    const auto opcode = static_cast<std::size_t>(Operation::opcode);
    return served.server->statistics().loops.at(0).operations.at(opcode);
  }

  template <class Operation>
  bool server_sees(std::uint64_t count) const {
    const TimePoint end = std::chrono::steady_clock::now() + patience;
    while (seen<Operation>() < count && std::chrono::steady_clock::now() < end)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return seen<Operation>() >= count;
  }
};

class CShortLease : public CIdle {
 protected:
  CShortLease() : CIdle(std::chrono::seconds(3)) {}

  bool renews() const { return server_sees<nfs4::Sequence>(seen<nfs4::Sequence>() + 1); }
};

TEST_F(CShortLease, IsRenewedWhileIdleAlsoAfterAFork) {
  ASSERT_TRUE(renews());
  EXPECT_TRUE(in_child([&] { return keyhole_sync(file) == -ECHILD; }));
  EXPECT_TRUE(renews());
  EXPECT_EQ(keyhole_write(file, 0, "data", 4), 4);
}

TEST_F(CIdle, ReclaimsItsLockAndEndsTheGracePeriod) {
  const keyhole_lock all{.type = KEYHOLE_EXCLUSIVE_LOCK};
  ASSERT_EQ(keyhole_set_lock(file, &all), 0);
  served.loop.loop().exclusively([&] { served.restart(); });
  ASSERT_TRUE(server_sees<nfs4::ReclaimComplete>(1));
  EXPECT_TRUE(server_sees<nfs4::Lock>(1));
  EXPECT_EQ(keyhole_write(file, 0, "data", 4), 4) << keyhole_last_error();
}

TEST_F(CIdle, KeepsTheCompletionsThatArriveMeanwhile) {
  std::string data = "data";
  const keyhole_request request{KEYHOLE_WRITE, 0, file, 0, data.data(), data.size()};
  ASSERT_EQ(keyhole_submit(client, &request, 1), 0);
  ASSERT_TRUE(server_sees<nfs4::Write>(1));
  keyhole_completion completion{};
  ASSERT_EQ(keyhole_wait(client, &completion, 1, 1, -1), 1);
  EXPECT_EQ(completion.result, data.size());

  ASSERT_EQ(keyhole_submit(client, &request, 1), 0);
  ASSERT_TRUE(server_sees<nfs4::Write>(2));
  EXPECT_EQ(next_result(), data.size());  // through the descriptor, which is made only now
}

// A poll gets at most one reply further, so polls alone would need as many as there are locks.
TEST_F(CIdle, ReclaimsManyLocksBetweenRarePolls) {
  constexpr std::uint64_t locks = 600;
  for (std::uint64_t index = 0; index < locks; ++index) {
    const keyhole_lock byte{.type = KEYHOLE_EXCLUSIVE_LOCK, .offset = 2 * index, .length = 1};
    ASSERT_EQ(keyhole_set_lock(file, &byte), 0);
  }
  served.loop.loop().exclusively([&] { served.restart(); });
  for (int poll = 0; poll < 300 && seen<nfs4::ReclaimComplete>() == 0; ++poll) {
    ASSERT_EQ(keyhole_wait(client, nullptr, 0, 0, 0), 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(70));
  }
  EXPECT_EQ(seen<nfs4::Lock>(), locks);
  EXPECT_EQ(keyhole_write(file, 0, "data", 4), 4) << keyhole_last_error();
}

}  // namespace
}  // namespace keyhole::test
