// verbs-conformance ADDRESS
//
// Puts questions to the device that has the IPv4 address, and prints the answers. A profile is true
// to a device if the fake, preloaded, prints the same.

#include <sys/mman.h>

#include <cstdio>
#include <cstring>
#include <system_error>
#include <thread>

#include <fmt/core.h>

#include "rig.hpp"

namespace {

using namespace rig;

constexpr unsigned parent_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;

template <class T>
void answer(std::string_view question, const T& value) {
  fmt::print("{}: {}\n", question, value);
}

const char* error_name(int number) { return number == 0 ? "ok" : ::strerrorname_np(number); }

const char* outcome(const End& end) { return ibv_wc_status_str(end.completion().status); }

// siw can miss a frame that comes right behind its reply to the connection request.
struct Settled : Connection {
  explicit Settled(const std::string& host, const Options& both = {})
      : Connection(host, both, both) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }

  Remote at_server(std::size_t offset = 0) const {
    return {server.memory->address(offset), server.memory->region->rkey};
  }

  // A Send follows the Write, since on iWARP only its arrival shows that the Write was taken.
  const char* write_to_server(ibv_sge source, Remote target) const {
    server.receive(server.memory->slice(64, 8));
    client.write(source, target);
    client.send(client.memory->slice(0, 1));
    if (server.completion().status != IBV_WC_SUCCESS) return "refused";
    client.completion();
    client.completion();
    return "taken";
  }

  const char* write_to_server(Remote target) const {
    return write_to_server(client.memory->slice(0, 1), target);
  }
};

void ask_about_the_device(const std::string& host) {
  const Attempt attempt(host);
  ibv_context* const context = attempt.client.id->verbs;
  ibv_device_attr_ex extended{};
  ibv_port_attr port{};
  require(ibv_query_device_ex(context, nullptr, &extended) == 0, "ibv_query_device_ex");
  require(ibv_query_port(context, 1, &port) == 0, "ibv_query_port");
  const ibv_device_attr& device = extended.orig_attr;
  answer("name", ibv_get_device_name(context->device));
  answer("model", fmt::format("{:x} {:x}", device.vendor_id, device.vendor_part_id));
  answer("iWARP", context->device->transport_type == IBV_TRANSPORT_IWARP);
  answer("Ethernet", port.link_layer == IBV_LINK_LAYER_ETHERNET);
  answer("max_qp_wr, max_cqe", fmt::format("{} {}", device.max_qp_wr, device.max_cqe));
  answer("max_sge, max_sge_rd", fmt::format("{} {}", device.max_sge, device.max_sge_rd));
  answer("Read depths", fmt::format("{} {}", device.max_qp_rd_atom, device.max_qp_init_rd_atom));
  answer("max_qp, max_cq, max_pd",
         fmt::format("{} {} {}", device.max_qp, device.max_cq, device.max_pd));
  answer("max_mr, max_mw", fmt::format("{} {}", device.max_mr, device.max_mw));
  answer("shared queues",
         fmt::format("{} {} {}", device.max_srq, device.max_srq_wr, device.max_srq_sge));
  const auto advertises = [&](unsigned flag) { return (device.device_cap_flags & flag) != 0; };
  answer("advertises type 1", advertises(IBV_DEVICE_MEM_WINDOW));
  answer("advertises type 2B", advertises(IBV_DEVICE_MEM_WINDOW_TYPE_2B));
  answer("advertises invalidation", advertises(IBV_DEVICE_MEM_MGT_EXTENSIONS));
  answer("advertises paging", extended.odp_caps.general_caps);
}

void ask_about_regions(const std::string& host) {
  Attempt attempt(host);
  End& end = attempt.client;
  const auto registration = [&](int protection, unsigned access) {
    const Pages page(1);
    require(::mprotect(page.bytes.data(), 1, protection) == 0, "mprotect");
    ibv_mr* const region =
        ibv_reg_mr_iova2(end.domain.get(), page.bytes.data(), 1,
                         reinterpret_cast<std::uintptr_t>(page.bytes.data()), access);
    return error_name(region != nullptr ? ibv_dereg_mr(region) : errno);
  };
  constexpr int writable = PROT_READ | PROT_WRITE;
  answer("remote write without local write", registration(writable, IBV_ACCESS_REMOTE_WRITE));
  answer("read-only pages for reading", registration(PROT_READ, IBV_ACCESS_REMOTE_READ));
  answer("read-only pages for writing", registration(PROT_READ, IBV_ACCESS_LOCAL_WRITE));
  answer("read-only pages for windows", registration(PROT_READ, IBV_ACCESS_MW_BIND));
  answer("inaccessible pages", registration(PROT_NONE, 0));
  answer("relaxed ordering", registration(writable, IBV_ACCESS_RELAXED_ORDERING));
  const std::uint32_t first = Memory(end.domain.get(), 0).region->rkey;
  answer("a freed key is reissued", Memory(end.domain.get(), 0).region->rkey == first);
  answer("a type 1 window", error_name(end.add_window(IBV_MW_TYPE_1) != nullptr ? 0 : errno));
  answer("a type 2 window", error_name(end.add_window(IBV_MW_TYPE_2) != nullptr ? 0 : errno));
}

void ask_about_connecting(const std::string& host) {
  const auto describe = [](const Event& event) {
    return fmt::format("{} bytes of \"{}\", responder_resources {}, initiator_depth {}",
                       event.private_data.size(), event.private_data.c_str(),
                       event.offer.responder_resources, event.offer.initiator_depth);
  };
  const auto failure = [](const Event& event) {
    return fmt::format("{} {}", rdma_event_str(event.type), event.status);
  };
  Attempt accepted(host, {.inbound_reads = 3, .outbound_reads = 5},
                   {.inbound_reads = 5, .outbound_reads = 3});
  accepted.connect("request");
  answer("a request", describe(accepted.take_request()));
  accepted.accept("reply");
  answer("a reply", describe(accepted.client.expect(RDMA_CM_EVENT_ESTABLISHED)));
  accepted.server.expect(RDMA_CM_EVENT_ESTABLISHED);

  Attempt rejected(host);
  rejected.connect();
  rejected.take_request();
  require(rdma_reject(rejected.server.id.get(), nullptr, 0) == 0, "rdma_reject");
  answer("a rejection", failure(rejected.client.event()));

  Attempt unheard(host);
  unheard.listener.id.reset();
  rdma_conn_param offer{};
  const bool asked = rdma_connect(unheard.client.id.get(), &offer) == 0;
  answer("no listener", asked ? failure(unheard.client.event()) : error_name(errno));
}

void ask_about_transfers(const std::string& host) {
  for (const bool shared : {false, true}) {
    const Settled link(host, {.shared_receives = shared});
    const Memory& own = *link.client.memory;
    link.server.receive(link.server.memory->slice(0, 64));
    own[4] = 'a';
    link.client.send(own.slice(0, 5), IBV_SEND_INLINE | IBV_SEND_SIGNALED);
    own[4] = 'b';
    const ibv_wc received = link.server.completion();
    answer(shared ? "an inline Send to a shared queue" : "an inline Send",
           fmt::format("{}, {} bytes, ending in {}", outcome(link.client), received.byte_len,
                       (*link.server.memory)[4]));
  }
  const Settled link(host);
  const Memory& own = *link.client.memory;
  own[0] = 'w';
  answer("a Write", link.write_to_server(link.at_server(9)));
  link.client.read(own.slice(1, 1), link.at_server(9));
  answer("a Read", outcome(link.client));
  answer("what it read", own[1]);
  answer("an empty Write with key 0", link.write_to_server({}, {}));
}

void ask_about_refusals(const std::string& host) {
  {
    const Settled link(host);
    answer("a Write with a wrong key",
           link.write_to_server({link.at_server().address, link.at_server().key ^ 1}));
  }
  {
    const Settled link(host);
    answer("a Write past its region",
           link.write_to_server(link.at_server(link.server.memory->region->length)));
  }
  {
    Settled link(host);
    const Memory& readable = link.server.add_memory(IBV_ACCESS_REMOTE_READ);
    link.client.write(link.client.memory->slice(0, 1), {readable.address(), readable.region->rkey});
    answer("the completion of a Write without the right", outcome(link.client));
  }
  {
    Settled link(host);
    const Memory& local = link.server.add_memory(IBV_ACCESS_LOCAL_WRITE);
    link.client.read(link.client.memory->slice(0, 1), {local.address(), local.region->rkey});
    answer("a Read without the right", outcome(link.client));
  }
  {
    Settled link(host);
    link.client.read(link.client.add_memory(IBV_ACCESS_LOCAL_WRITE).slice(0, 1), link.at_server());
    answer("a Read into memory without remote write", outcome(link.client));
  }
  {
    const Settled link(host);
    ibv_sge source = link.client.memory->slice(0, 100);
    source.lkey ^= 1;
    link.client.write(source, link.at_server());
    answer("a wrong local key", outcome(link.client));
  }
  {
    const Settled link(host);
    link.server.receive(link.server.memory->slice(0, 4));
    link.client.send(link.client.memory->slice(0, 5));
    answer("a Send that is too long", outcome(link.client));
    answer("its receive", outcome(link.server));
  }
  const Settled link(host);
  link.client.send(link.client.memory->slice(0, 5));
  answer("a Send with no receive and no retries", outcome(link.client));
}

void ask_about_windows(const std::string& host, ibv_mw_type type) {
  Settled link(host);
  ibv_mw* const window = link.server.add_window(type);
  if (window == nullptr) return;
  const std::string name = fmt::format("type {}, ", static_cast<int>(type));
  const Memory& parent = link.server.add_memory(parent_access);
  const std::uint32_t before = window->rkey;
  link.server.bind(window, parent, 100, 100);
  answer(name + "a bind", outcome(link.server));
  const std::uint32_t key = window->rkey;
  answer(name + "its key is the next", key == ibv_inc_rkey(before));
  answer(name + "a Write inside", link.write_to_server({parent.address(199), key}));
  answer(name + "a Write beside it", link.write_to_server({parent.address(200), key}));
  if (type == IBV_MW_TYPE_1) {
    link.server.bind(window, parent, 0, 0);
  } else {
    link.server.invalidate(key);
  }
  answer(name + "revoking it", outcome(link.server));
  answer(name + "a Write after that", link.write_to_server({parent.address(100), key}));
}

// With a key that is right, since a wrong one can crash a machine that runs rxe.
void ask_about_remote_invalidation(const std::string& host) {
  Settled link(host);
  Remote target{};
  if (ibv_mw* const window = link.server.add_window(IBV_MW_TYPE_2)) {
    const Memory& parent = link.server.add_memory(parent_access);
    link.server.bind(window, parent, 0, 100);
    link.server.completion();
    target = {parent.address(), window->rkey};
  } else {
    const Memory& exposed = link.server.add_memory(all_access);
    target = {exposed.address(), exposed.region->rkey};
  }
  link.server.receive(link.server.memory->slice(0, 64));
  const int failure = link.client.send_with_invalidate(link.client.memory->slice(0, 1), target.key);
  answer("posting a Send with Invalidate", error_name(std::abs(failure)));
  if (failure != 0) return;
  answer("its completion", outcome(link.client));
  const ibv_wc received = link.server.completion();
  answer("its receive", ibv_wc_status_str(received.status));
  answer("the flags of that", received.wc_flags & (IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK));
  answer("the key is reported", received.invalidated_rkey == target.key);
  answer("a Write after it", link.write_to_server(target));
}

void ask_about_ending(const std::string& host) {
  {
    const Settled link(host);
    link.client.receive(link.client.memory->slice(0, 64));
    answer("entering the error state", error_name(link.client.enter_error_state()));
    answer("a receive from before", outcome(link.client));
    link.client.send(link.client.memory->slice(0, 1), 0);
    const std::optional<ibv_wc> late = link.client.completion_within(2000);
    answer("an unsignalled Send after it",
           late ? ibv_wc_status_str(late->status) : "no completion");
  }
  const Settled link(host);
  link.client.receive(link.client.memory->slice(0, 64));
  link.server.receive(link.server.memory->slice(0, 64));
  require(rdma_disconnect(link.client.id.get()) == 0, "rdma_disconnect");
  answer("a disconnect, at the peer", rdma_event_str(link.server.event().type));
  rdma_disconnect(link.server.id.get());
  answer("at the caller", rdma_event_str(link.client.event().type));
  answer("the caller's receive", outcome(link.client));
  answer("the peer's receive", outcome(link.server));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: verbs-conformance ADDRESS\n");
    return 2;
  }
  const std::string host = argv[1];
  try {
    ask_about_the_device(host);
    ask_about_regions(host);
    ask_about_connecting(host);
    ask_about_transfers(host);
    ask_about_refusals(host);
    ask_about_windows(host, IBV_MW_TYPE_1);
    ask_about_windows(host, IBV_MW_TYPE_2);
    ask_about_remote_invalidation(host);
    ask_about_ending(host);
  } catch (const std::system_error& failure) {
    fmt::print(stderr, "verbs-conformance: {}\n", failure.what());
    return 1;
  }
}
