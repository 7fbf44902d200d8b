#pragma once

#include <rdma/rdma_cma.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

/// Both ends of a connection in plain verbs, on one thread. It runs on real devices too. What
/// should not fail throws std::system_error.
namespace rig {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void require(bool succeeded, const char* call);
/// Whether the descriptor is readable, or becomes so within the time.
bool readable(int descriptor, int milliseconds = 0);
sockaddr_in socket_address(const std::string& host, std::uint16_t port = 0);

/// Anonymous pages that nothing has touched.
class Pages {
 public:
  explicit Pages(std::size_t size);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  const std::span<char> bytes;
};

/// Two pages and their region.
struct Memory {
  Memory(ibv_pd* domain, unsigned access);

  char& operator[](std::size_t offset) const { return pages.bytes[offset]; }
  std::uint64_t address(std::size_t offset = 0) const;
  ibv_sge slice(std::size_t offset, std::uint32_t length) const;

  Pages pages;
  Owned<ibv_mr> region;
};

struct Event {
  rdma_cm_event_type type;
  int status;
  rdma_cm_id* id;
  rdma_conn_param offer;
  std::string private_data;
};

struct Options {
  std::uint32_t depth = 8;  ///< of the send queue, and of the receive queue
  int completions = 32;
  std::uint32_t inline_data = 64;
  bool shared_receives = false;
  std::uint8_t inbound_reads = 4;
  std::uint8_t outbound_reads = 4;
  std::uint8_t rnr_retries = 0;  ///< that the peer may make
};

struct Remote {
  std::uint64_t address = 0;
  std::uint32_t key = 0;
};

constexpr unsigned all_access =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;

class End {
 public:
  End();

  void create_id();
  void adopt(rdma_cm_id* requested);
  void create_queues(const Options& options);
  /// Waits for the next event, and acknowledges it.
  Event event() const;
  Event expect(rdma_cm_event_type type) const;
  /// Takes the asynchronous events of the device, without waiting.
  std::vector<ibv_async_event> async_events() const;

  Memory& add_memory(unsigned access);
  ibv_mw* add_window(ibv_mw_type type);

  /// These return what the post does. Requests are signalled unless they have flags of their own.
  int post(ibv_send_wr request) const;
  int send(ibv_sge message, unsigned flags = IBV_SEND_SIGNALED) const;
  int send_with_invalidate(ibv_sge message, std::uint32_t key) const;
  int write(ibv_sge source, Remote target) const;
  int read(ibv_sge sink, Remote source) const;
  /// Either type. It updates the window's `rkey`.
  int bind(ibv_mw* window, const Memory& parent, std::size_t offset, std::size_t length) const;
  int invalidate(std::uint32_t key) const;
  int receive(ibv_sge buffer) const;
  int enter_error_state() const;

  /// Sleeps on the completion channel until there is one.
  ibv_wc completion() const;
  std::optional<ibv_wc> completion_within(int milliseconds) const;
  /// The completions that there are once the queue is armed.
  std::vector<ibv_wc> drain() const;

  ibv_qp* qp() const { return id->qp; }

  Owned<rdma_event_channel> channel;
  Owned<rdma_cm_id> id{nullptr, nullptr};
  Owned<ibv_pd> domain{nullptr, nullptr};
  std::vector<std::unique_ptr<Memory>> memories;
  std::vector<Owned<ibv_mw>> windows;
  Owned<ibv_comp_channel> completion_channel{nullptr, nullptr};
  Owned<ibv_cq> completions{nullptr, nullptr};
  Owned<ibv_srq> shared_receives{nullptr, nullptr};
  Owned<rdma_cm_id> queue_pair{nullptr, nullptr};
  Memory* memory = nullptr;  ///< which has all_access
};

/// A client that has resolved the address of a listener. The steps of connecting are separate.
class Attempt {
 public:
  explicit Attempt(const std::string& host, const Options& of_client = {},
                   const Options& of_server = {});

  void connect(const std::string& private_data = "");
  /// Gives `server` its id and its queues.
  Event take_request();
  void accept(const std::string& private_data = "");

  End listener;
  End client;
  End server;

 private:
  Options of_client_;
  Options of_server_;
};

struct Connection : Attempt {
  explicit Connection(const std::string& host, const Options& of_client = {},
                      const Options& of_server = {});
};

}  // namespace rig
