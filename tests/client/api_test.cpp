// The public client: its completion tokens, its threads, and what its operations mean.

#include <fcntl.h>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <gmock/gmock.h>

#include "keyhole/client/client.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "support/connected.hpp"
#include "support/served.hpp"

namespace keyhole::test {
namespace {

namespace asio = boost::asio;
namespace fs = std::filesystem;

class BlockingClient : public testing::Test {
 protected:
  BlockingClient() {
    client.mount();
    root = client.open("");
  }

  Served served{iwarp_fabric()};
  Background background{served.loop};
  Client client{served.url()};
  File root;
};

TEST_F(BlockingClient, MakesChangesAndRemovesThings) {
  const File folder = client.make_directory(root, "folder", 0777);
  const File file = client.create(folder, "file", 0666);
  EXPECT_EQ(fs::status(served.folder() / "folder/file").permissions(), fs::perms{0666});
  EXPECT_EQ(error_of([&] { client.create(folder, "file", 0666); }), std::errc::file_exists);

  EXPECT_EQ(client.write(file, 5'000'000'000, pattern(10)), 10);
  EXPECT_EQ(client.stat(file).size, 5'000'000'010);
  client.set_attributes(
      file, {.mode = 0400, .size = 3, .modified = {nfs3::NewTime::How::client_time, {99, 7}}});
  client.rename(root, "folder", root, "moved");
  const nfs3::Attributes attributes = client.stat(file);
  EXPECT_EQ(attributes.mode, 0400);
  EXPECT_EQ(attributes.size, 3);
  EXPECT_EQ(attributes.modified, (nfs3::Time{99, 7}));

  EXPECT_EQ(error_of([&] { client.remove_directory(root, "moved"); }),
            std::errc::directory_not_empty);
  client.remove(folder, "file");
  client.remove_directory(root, "moved");
  EXPECT_TRUE(fs::is_empty(served.folder()));
  EXPECT_EQ(error_of([&] { client.stat(file); }), nfs3::Status::stale);
}

TEST_F(BlockingClient, ChangesNothingIfItIsReadOnly) {
  write_file(served.folder() / "file", pattern(10));
  fs::create_directory(served.folder() / "folder");
  Url url = served.url();
  url.options.set_all("ro");
  Client reader(url);
  reader.mount();
  const File file = reader.open("file");
  for (const auto& change : std::initializer_list<std::function<void()>>{
           [&] { reader.write(file, 0, pattern(3, 1)); },
           [&] { reader.set_attributes(file, {.size = 0}); },
           [&] { reader.create(root, "new", 0666); },
           [&] { reader.make_directory(root, "new", 0777); },
           [&] { reader.make_symlink(root, "new", "file"); },
           [&] { reader.link(file, root, "new"); },
           [&] { reader.rename(root, "file", root, "new"); }, [&] { reader.remove(root, "file"); },
           [&] { reader.remove_directory(root, "folder"); }}) {
    EXPECT_EQ(error_of(change), std::errc::read_only_file_system);
  }
  EXPECT_EQ(reader.stat(file).size, 10);
  EXPECT_EQ(reader.list(root).size(), 2);
}

TEST_F(BlockingClient, FollowsLinksOnlyWithinTheExport) {
  fs::create_directories(served.folder() / "a/b");
  const File file = client.create(root, "file", 0644);
  const File link = client.make_symlink(client.open("a/b"), "up", "../../file");
  EXPECT_EQ(client.read_link(link), "../../file");
  EXPECT_EQ(client.open("a/b/up").handle(), file.handle());
  client.make_symlink(root, "absolute", served.folder() / "a");
  EXPECT_EQ(client.open("absolute/b/up").handle(), file.handle());

  client.make_symlink(root, "out", "../export/file");
  client.make_symlink(root, "loop", "loop");
  EXPECT_THAT(error_of([&] { client.open("out"); }).message(),
              testing::HasSubstr("out of the export"));
  EXPECT_EQ(error_of([&] { client.open("loop"); }), std::errc::too_many_symbolic_link_levels);
  EXPECT_EQ(error_of([&] { client.open("file/x"); }), std::errc::not_a_directory);

  const std::string long_target(4095, 'x');  // goes in a Read chunk, and returns in a Write chunk
  EXPECT_EQ(client.read_link(client.make_symlink(root, "long", long_target)), long_target);
}

TEST_F(BlockingClient, ListsAFolderOfManyReplies) {
  std::set<std::string> expected{"\xff\x01 bytes", std::string(255, 'n')};
  for (int index = 0; index < 2000; ++index) expected.insert("file-" + std::to_string(index));
  for (const std::string& name : expected) write_file(served.folder() / name, pattern(name.size()));
  const std::vector<DirectoryEntry> entries = client.list(root);
  EXPECT_EQ(entries.size(), expected.size());
  for (const DirectoryEntry& entry : entries) {
    EXPECT_EQ(expected.erase(entry.name), 1);
    EXPECT_EQ(entry.file.attributes().size, entry.name.size());
  }
}

TEST_F(BlockingClient, HasTheRestOfNfs) {
  const File file = client.create_exclusively(root, "lock", 0640);
  EXPECT_EQ(file.attributes().mode, 0640);
  EXPECT_EQ(error_of([&] { client.create_exclusively(root, "lock", 0640); }),
            std::errc::file_exists);
  EXPECT_EQ(client.link(file, root, "again").attributes().links, 2);
  EXPECT_EQ(client.make_node(root, "fifo", {nfs3::FileType::fifo, {.mode = 0600}}).type(),
            nfs3::FileType::fifo);
  const DirectoryPage page = client.list_page(root, {});
  EXPECT_TRUE(page.last && page.entries.size() == 3);
  EXPECT_TRUE(client.list_page(root, page.next).entries.empty());

  constexpr std::uint32_t read = nfs3::right::read;
  EXPECT_EQ(client.access(file, read).rights, read);
  EXPECT_EQ(client.access(client.lookup(root.as(rpc::Identity{54321, 54321}), "lock"), read).rights,
            0);
  EXPECT_EQ(client.usage(root).total_bytes, fs::space(served.folder()).capacity);
  EXPECT_EQ(client.limits(root).max_name, 255);
  EXPECT_EQ(client.exports().at(0).path, served.folder());
}

TEST_F(BlockingClient, ReceivesToADescriptor) {
  const Bytes data = pattern((3 * MiB) + 5);
  write_file(served.folder() / "file", data);
  const io::FileDescriptor target(::creat((served.outside() / "copy").c_str(), 0600));
  std::size_t progress = 0;
  EXPECT_EQ(client.receive(client.open("file"), target.get(),
                           [&](std::size_t more) { progress += more; }),
            data.size());
  EXPECT_EQ(progress, data.size());
  EXPECT_TRUE(same_bytes(read_file(served.outside() / "copy"), data));
  EXPECT_EQ(error_of([&] { client.receive(client.open("file"), -1); }),
            std::errc::bad_file_descriptor);
}

TEST_F(BlockingClient, TurnsAnyExceptionFromProgressIntoAnErrorForAHandler) {
  struct Stop {};
  write_file(served.folder() / "file", pattern(100));
  const io::FileDescriptor target(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  std::promise<bool> failed;
  client.receive(
      client.open("file"), target.get(), [](std::size_t /*more*/) { throw Stop{}; },
      [&](boost::system::error_code error, std::uint64_t /*size*/) {
        failed.set_value(error.failed());
      });
  EXPECT_TRUE(failed.get_future().get());
}

TEST_F(BlockingClient, ServesManyThreadsAtOnce) {
  const File file = client.create(root, "file", 0644);
  constexpr std::size_t size = 100'000;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::size_t index = 0; index < 4; ++index) {
    threads.emplace_back([&, index] {
      for (std::size_t round = 0; round < 20; ++round) {
        Bytes data = pattern(size, (index * 100) + round);
        const RegisteredMemory known = client.register_memory(data);
        const Buffer copy = client.buffers().allocate(size);
        client.write(file, index * size, data, Durability::unstable);
        client.read(file, index * size, copy.bytes());
        EXPECT_TRUE(same_bytes(copy.bytes(), data));
      }
    });
  }
  threads.clear();
  client.sync(file);
  EXPECT_EQ(client.statistics().counters.transient_registrations, 0);
}

TEST_F(BlockingClient, GivesFutures) {
  EXPECT_EQ(client.stat(root, asio::use_future).get().type, nfs3::FileType::directory);
  // Shared, so that it outlives the exception's use: ThreadSanitizer cannot see the count of
  // references that libstdc++ keeps for an exception.
  const auto missing = client.lookup(root, "missing", asio::use_future).share();
  try {
    missing.get();
    FAIL() << "it found a file that does not exist";
  } catch (const boost::system::system_error& failure) {
    EXPECT_EQ(failure.code(), std::make_error_condition(std::errc::no_such_file_or_directory));
  }
}

TEST_F(BlockingClient, ReadsAndWritesOverTcpAtTheFullTransferSize) {
  Client tcp(served.url("proto=tcp"));
  EXPECT_EQ(error_of([&] { tcp.open(""); }), std::errc::not_connected);
  tcp.mount();
  const File file = tcp.create(tcp.open(""), "file", 0644);
  for (const std::size_t size : {MiB - 1, MiB, MiB + 1}) {
    for (Client* each : {&tcp, &client}) {
      const Bytes data = pattern(size, size + (each == &tcp ? 1 : 0));
      Bytes copy(size);
      each->write(file, 0, data);
      EXPECT_TRUE(same_bytes(read_file(served.folder() / "file"), data));
      EXPECT_EQ(each->read(file, 0, copy), size);
      EXPECT_TRUE(same_bytes(copy, data));
    }
  }
}

asio::awaitable<Bytes> write_then_read(Client& client, Bytes data) {
  co_await client.mount(asio::use_awaitable);
  const File root = co_await client.open("", asio::use_awaitable);
  const File file = co_await client.create(root, "file", 0644, asio::use_awaitable);
  co_await client.write(file, 0, data, Durability::stable, asio::use_awaitable);
  Bytes copy(2 * data.size());
  const std::size_t size = co_await client.read(file, 0, copy, asio::use_awaitable);
  copy.resize(size);
  co_return copy;
}

class AsyncClient : public testing::Test {
 protected:
  [[nodiscard]] bool await_ending() {
    return served.loop.run_until([&] { return !endings.empty(); }, patience);
  }
  auto recorder() {
    return [this](std::error_code error) { endings.push_back(error); };
  }

  std::vector<std::error_code> endings;
  Served served{loop_fabric()};
  std::unique_ptr<Client> client = std::make_unique<Client>(served.loop.context(), served.url());
};

TEST_F(AsyncClient, RunsInACoroutine) {
  std::optional<Bytes> copy;
  asio::co_spawn(
      served.loop.context(), write_then_read(*client, pattern(50'000)),
      [&](const std::exception_ptr& /*failure*/, Bytes bytes) { copy = std::move(bytes); });
  ASSERT_TRUE(served.loop.run_until([&] { return copy.has_value(); }, patience));
  EXPECT_TRUE(same_bytes(copy.value_or(Bytes()), pattern(50'000)));
}

TEST_F(AsyncClient, HonoursCancellation) {
  asio::cancellation_signal signal;
  client->mount(asio::bind_cancellation_slot(signal.slot(), recorder()));
  signal.emit(asio::cancellation_type::terminal);
  ASSERT_TRUE(await_ending());
  EXPECT_THAT(endings, testing::ElementsAre(std::errc::operation_canceled));

  endings.clear();
  client->mount(recorder());
  ASSERT_TRUE(await_ending());
  EXPECT_FALSE(endings[0]);
}

TEST_F(AsyncClient, EndsItsOperationsWhenItIsDestroyed) {
  client->mount(recorder());
  client.reset();
  ASSERT_TRUE(await_ending());
  EXPECT_THAT(endings, testing::ElementsAre(std::errc::operation_canceled));
}

TEST_F(AsyncClient, MayBeDestroyedByAHandlerWhichMayNotBlock) {
  client->ping([&](boost::system::error_code /*error*/) {
    const std::error_code error = error_of([&] { client->ping(); });
    client.reset();
    endings.push_back(error);
  });
  ASSERT_TRUE(await_ending());
  EXPECT_THAT(endings, testing::ElementsAre(std::errc::resource_deadlock_would_occur));
}

TEST(ClientLifetime, EndsOnlyWhenEveryHandlerHasBeenCalled) {
  Served served(iwarp_fabric());
  write_file(served.folder() / "file", pattern(MiB));
  const Background background(served.loop);
  std::vector<Bytes> buffers(32, Bytes(MiB));
  for (int round = 0; round < 50; ++round) {
    std::atomic<std::size_t> endings = 0;
    {
      Client client(served.url());
      client.mount();
      const File file = client.open("file");
      for (Bytes& buffer : buffers)
        client.read(file, 0, buffer, [&](auto... /*results*/) { ++endings; });
    }
    ASSERT_EQ(endings, buffers.size());
  }
}

TEST(ClientLifetime, AnOperationThatStartsAfterItsEndIsCancelled) {
  auto client = std::make_unique<Client>(Url::parse("nfs://127.0.0.1/"));
  auto late = client->ping(asio::deferred);
  client.reset();
  std::future<void> ending = std::move(late)(asio::use_future);
  ASSERT_EQ(ending.wait_for(patience), std::future_status::ready);
  EXPECT_THROW(ending.get(), boost::system::system_error);
}

TEST(ClientLifetime, LetsItsContextRunOutOfWork) {
  Served served(iwarp_fabric());
  const Background background(served.loop);
  asio::io_context context;
  auto client = std::make_unique<Client>(context, served.url());
  client->mount([&](boost::system::error_code error) {
    EXPECT_FALSE(error);
    client.reset();
  });
  context.run_for(patience / 2);
  EXPECT_TRUE(context.stopped());
}

}  // namespace
}  // namespace keyhole::test
