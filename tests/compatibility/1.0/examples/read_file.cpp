// read-file URL: writes a file to standard output, from a coroutine.

#include <iostream>
#include <keyhole/client/client.hpp>
#include <utility>  // before Asio 1.81's coroutines

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace asio = boost::asio;

asio::awaitable<void> print(keyhole::Client& client, std::string path) {
  co_await client.mount(asio::use_awaitable);
  const keyhole::File file = co_await client.open(path, asio::use_awaitable);

  // Any memory would do, but the pool's is registered only once.
  const keyhole::Buffer buffer = client.buffers().allocate(keyhole::MiB);
  for (std::uint64_t offset = 0;; offset += buffer.size()) {
    const std::size_t size =
        co_await client.read(file, offset, buffer.bytes(), asio::use_awaitable);
    std::cout.write(reinterpret_cast<const char*>(buffer.data()),
                    static_cast<std::streamsize>(size));
    if (size < buffer.size()) co_return;
  }
}

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: read-file URL");
  const keyhole::Url url = keyhole::Url::parse(argv[1]);

  asio::io_context context;
  keyhole::Client client(context, url);
  asio::co_spawn(context, print(client, url.path), [&](const std::exception_ptr& failure) {
    context.stop();  // a client that is connected counts as work
    if (failure) std::rethrow_exception(failure);
  });
  context.run();
  return std::cout.flush() ? 0 : 1;
} catch (const boost::system::system_error& failure) {
  std::cerr << failure.code().message() << '\n';
  return 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
