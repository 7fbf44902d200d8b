#include "rig.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

namespace rig {
namespace {

constexpr int patience_ms = 20'000;

template <auto destroy, class T>
Owned<T> own(T* object, const char* call) {
  require(object != nullptr, call);
  return {object, [](T* owned) { destroy(owned); }};
}

void make_nonblocking(int descriptor) {
  require(::fcntl(descriptor, F_SETFL, O_NONBLOCK) == 0, "fcntl");
}

void await(int descriptor, const char* what) {
  if (!readable(descriptor, patience_ms))
    throw std::system_error(ETIMEDOUT, std::generic_category(), what);
}

std::span<char> map_pages(std::size_t size) {
  void* const start =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED, "mmap");
  return {static_cast<char*>(start), size};
}

ibv_send_wr request_for(ibv_wr_opcode opcode, ibv_sge& buffer, Remote remote = {}) {
  ibv_send_wr request{};
  request.opcode = opcode;
  request.send_flags = IBV_SEND_SIGNALED;
  request.sg_list = &buffer;
  request.num_sge = buffer.length == 0 ? 0 : 1;
  request.wr.rdma = {remote.address, remote.key};
  return request;
}

rdma_conn_param offer_of(const Options& options, const std::string& private_data) {
  return {.private_data = private_data.data(),
          .private_data_len = static_cast<std::uint8_t>(private_data.size()),
          .responder_resources = options.inbound_reads,
          .initiator_depth = options.outbound_reads,
          .retry_count = 1,
          .rnr_retry_count = options.rnr_retries};
}

}  // namespace

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

bool readable(int descriptor, int milliseconds) {
  pollfd watched{.fd = descriptor, .events = POLLIN};
  return ::poll(&watched, 1, milliseconds) == 1;
}

sockaddr_in socket_address(const std::string& host, std::uint16_t port) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
  if (::inet_pton(AF_INET, host.c_str(), &address.sin_addr) != 1)
    throw std::system_error(EINVAL, std::generic_category(), host + " is not an IPv4 address");
  return address;
}

Pages::Pages(std::size_t size) : bytes(map_pages(size)) {}

Pages::~Pages() { ::munmap(bytes.data(), bytes.size()); }

Memory::Memory(ibv_pd* domain, unsigned access)
    : pages(2 * static_cast<std::size_t>(::getpagesize())),
      region(own<ibv_dereg_mr>(
          ibv_reg_mr_iova2(domain, pages.bytes.data(), pages.bytes.size(), address(), access),
          "ibv_reg_mr")) {}

std::uint64_t Memory::address(std::size_t offset) const {
  return reinterpret_cast<std::uintptr_t>(pages.bytes.data()) + offset;
}

ibv_sge Memory::slice(std::size_t offset, std::uint32_t length) const {
  return {address(offset), length, region->lkey};
}

End::End()
    : channel(own<rdma_destroy_event_channel>(rdma_create_event_channel(),
                                              "rdma_create_event_channel")) {
  make_nonblocking(channel->fd);
}

void End::create_id() {
  rdma_cm_id* created = nullptr;
  rdma_create_id(channel.get(), &created, nullptr, RDMA_PS_TCP);
  id = own<rdma_destroy_id>(created, "rdma_create_id");
}

void End::adopt(rdma_cm_id* requested) {
  id = own<rdma_destroy_id>(requested, "a connection request");
  require(rdma_migrate_id(requested, channel.get()) == 0, "rdma_migrate_id");
}

void End::create_queues(const Options& options) {
  make_nonblocking(id->verbs->async_fd);
  domain = own<ibv_dealloc_pd>(ibv_alloc_pd(id->verbs), "ibv_alloc_pd");
  completion_channel =
      own<ibv_destroy_comp_channel>(ibv_create_comp_channel(id->verbs), "ibv_create_comp_channel");
  make_nonblocking(completion_channel->fd);
  completions = own<ibv_destroy_cq>(
      ibv_create_cq(id->verbs, options.completions, nullptr, completion_channel.get(), 0),
      "ibv_create_cq");
  if (options.shared_receives) {
    ibv_srq_init_attr sizes{.attr = {.max_wr = options.depth, .max_sge = 1}};
    shared_receives = own<ibv_destroy_srq>(ibv_create_srq(domain.get(), &sizes), "ibv_create_srq");
  }
  ibv_qp_init_attr attributes{.send_cq = completions.get(),
                              .recv_cq = completions.get(),
                              .srq = shared_receives.get(),
                              .cap = {options.depth, options.depth, 2, 1, options.inline_data},
                              .qp_type = IBV_QPT_RC};
  require(rdma_create_qp(id.get(), domain.get(), &attributes) == 0, "rdma_create_qp");
  queue_pair = own<rdma_destroy_qp>(id.get(), "rdma_create_qp");
  memory = &add_memory(all_access);
}

Event End::event() const {
  rdma_cm_event* native = nullptr;
  await(channel->fd, "an event of the connection manager");
  require(rdma_get_cm_event(channel.get(), &native) == 0, "rdma_get_cm_event");
  Event copy{native->event, native->status, native->id, native->param.conn};
  if (copy.offer.private_data != nullptr)
    copy.private_data.assign(static_cast<const char*>(copy.offer.private_data),
                             copy.offer.private_data_len);
  rdma_ack_cm_event(native);
  return copy;
}

Event End::expect(rdma_cm_event_type type) const {
  Event next = event();
  if (next.type == type) return next;
  throw std::system_error(
      EPROTO, std::generic_category(),
      std::string(rdma_event_str(next.type)) + " came for " + rdma_event_str(type));
}

std::vector<ibv_async_event> End::async_events() const {
  std::vector<ibv_async_event> events;
  for (ibv_async_event next{}; ibv_get_async_event(id->verbs, &next) == 0;) {
    events.push_back(next);
    ibv_ack_async_event(&next);
  }
  return events;
}

Memory& End::add_memory(unsigned access) {
  return *memories.emplace_back(std::make_unique<Memory>(domain.get(), access));
}

ibv_mw* End::add_window(ibv_mw_type type) {
  ibv_mw* const window = ibv_alloc_mw(domain.get(), type);
  if (window != nullptr) windows.push_back(own<ibv_dealloc_mw>(window, "ibv_alloc_mw"));
  return window;
}

int End::post(ibv_send_wr request) const {
  ibv_send_wr* refused = nullptr;
  return ibv_post_send(qp(), &request, &refused);
}

int End::send(ibv_sge message, unsigned flags) const {
  ibv_send_wr request = request_for(IBV_WR_SEND, message);
  request.send_flags = flags;
  return post(request);
}

int End::send_with_invalidate(ibv_sge message, std::uint32_t key) const {
  ibv_send_wr request = request_for(IBV_WR_SEND_WITH_INV, message, {.key = key});  // for siw
  request.invalidate_rkey = key;
  return post(request);
}

int End::write(ibv_sge source, Remote target) const {
  return post(request_for(IBV_WR_RDMA_WRITE, source, target));
}

int End::read(ibv_sge sink, Remote source) const {
  return post(request_for(IBV_WR_RDMA_READ, sink, source));
}

int End::bind(ibv_mw* window, const Memory& parent, std::size_t offset, std::size_t length) const {
  const ibv_mw_bind_info bounds{parent.region.get(), parent.address(offset), length,
                                IBV_ACCESS_REMOTE_WRITE};
  if (window->type == IBV_MW_TYPE_1) {
    ibv_mw_bind request{.send_flags = IBV_SEND_SIGNALED, .bind_info = bounds};
    return ibv_bind_mw(qp(), window, &request);
  }
  ibv_sge none{};
  ibv_send_wr request = request_for(IBV_WR_BIND_MW, none);
  request.bind_mw = {window, ibv_inc_rkey(window->rkey), bounds};
  const int failure = post(request);
  window->rkey = request.bind_mw.rkey;
  return failure;
}

int End::invalidate(std::uint32_t key) const {
  ibv_sge none{};
  ibv_send_wr request = request_for(IBV_WR_LOCAL_INV, none);
  request.invalidate_rkey = key;
  return post(request);
}

int End::receive(ibv_sge buffer) const {
  ibv_recv_wr request{.sg_list = &buffer, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  return shared_receives ? ibv_post_srq_recv(shared_receives.get(), &request, &refused)
                         : ibv_post_recv(qp(), &request, &refused);
}

int End::enter_error_state() const {
  ibv_qp_attr error{.qp_state = IBV_QPS_ERR};
  return ibv_modify_qp(qp(), &error, IBV_QP_STATE);
}

ibv_wc End::completion() const {
  if (const std::optional<ibv_wc> next = completion_within(patience_ms)) return *next;
  throw std::system_error(ETIMEDOUT, std::generic_category(), "a completion");
}

std::optional<ibv_wc> End::completion_within(int milliseconds) const {
  for (ibv_wc next{};;) {
    require(ibv_req_notify_cq(completions.get(), 0) == 0, "ibv_req_notify_cq");
    if (ibv_poll_cq(completions.get(), 1, &next) == 1) return next;
    if (!readable(completion_channel->fd, milliseconds)) return std::nullopt;
    ibv_cq* source = nullptr;
    void* context = nullptr;
    if (ibv_get_cq_event(completion_channel.get(), &source, &context) == 0)
      ibv_ack_cq_events(source, 1);
  }
}

std::vector<ibv_wc> End::drain() const {
  require(ibv_req_notify_cq(completions.get(), 0) == 0, "ibv_req_notify_cq");
  std::vector<ibv_wc> found;
  for (ibv_wc next{}; ibv_poll_cq(completions.get(), 1, &next) == 1;) found.push_back(next);
  return found;
}

Attempt::Attempt(const std::string& host, const Options& of_client, const Options& of_server)
    : of_client_(of_client), of_server_(of_server) {
  sockaddr_in address = socket_address(host);
  listener.create_id();
  require(rdma_bind_addr(listener.id.get(), reinterpret_cast<sockaddr*>(&address)) == 0,
          "rdma_bind_addr");
  require(rdma_listen(listener.id.get(), 1) == 0, "rdma_listen");
  client.create_id();
  require(rdma_resolve_addr(client.id.get(), nullptr, rdma_get_local_addr(listener.id.get()),
                            patience_ms) == 0,
          "rdma_resolve_addr");
  client.expect(RDMA_CM_EVENT_ADDR_RESOLVED);
  require(rdma_resolve_route(client.id.get(), patience_ms) == 0, "rdma_resolve_route");
  client.expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
  client.create_queues(of_client);
}

void Attempt::connect(const std::string& private_data) {
  rdma_conn_param offer = offer_of(of_client_, private_data);
  require(rdma_connect(client.id.get(), &offer) == 0, "rdma_connect");
}

Event Attempt::take_request() {
  Event request = listener.expect(RDMA_CM_EVENT_CONNECT_REQUEST);
  server.adopt(request.id);
  server.create_queues(of_server_);
  return request;
}

void Attempt::accept(const std::string& private_data) {
  rdma_conn_param offer = offer_of(of_server_, private_data);
  require(rdma_accept(server.id.get(), &offer) == 0, "rdma_accept");
}

Connection::Connection(const std::string& host, const Options& of_client, const Options& of_server)
    : Attempt(host, of_client, of_server) {
  connect();
  take_request();
  accept();
  client.expect(RDMA_CM_EVENT_ESTABLISHED);
  server.expect(RDMA_CM_EVENT_ESTABLISHED);
}

}  // namespace rig
