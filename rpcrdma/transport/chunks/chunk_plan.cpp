#include "keyhole/rpcrdma/transport/chunks/chunk_plan.hpp"

#include "keyhole/rpcrdma/io/os/send_batch.hpp"
#include "keyhole/rpcrdma/transport/wire/header.hpp"
#include "keyhole/rpcrdma/transport/wire/private_data.hpp"

namespace keyhole::transport {

static_assert(minimal_header_size + read_chunk_size(max_segments) + write_chunk_size(max_segments) +
                      reply_chunk_size(1) <=
                  min_inline_size,
              "a Long Call must always fit");

namespace {

bool fits(const MessageShape& shape, std::size_t header, std::size_t payload) noexcept {
  return header + shape.reduced_size + xdr::padded(payload) <= shape.inline_threshold;
}

bool needs_chunk(const MessageShape& shape, std::size_t header, bool always_chunk) noexcept {
  return shape.payload_size > 0 && (always_chunk || shape.payload_size >= io::zero_copy_threshold ||
                                    !fits(shape, header, shape.payload_size));
}

}  // namespace

ChunkPlan plan_chunks(const MessageShape& call, const MessageShape& reply,
                      bool always_chunk) noexcept {
  // The reply comes first, because the chunks for it take room in the call's header too.
  ChunkPlan plan;
  std::size_t header = minimal_header_size;
  plan.write_chunk = needs_chunk(reply, header, always_chunk);
  if (plan.write_chunk) header += write_chunk_size(reply.payload_segments);
  plan.reply_chunk = !fits(reply, header, 0);
  if (plan.reply_chunk) header += reply_chunk_size(1);

  if (needs_chunk(call, header, always_chunk)) {
    plan.call = ChunkPlan::CallForm::reduced;
    header += read_chunk_size(call.payload_segments);
  }
  if (!fits(call, header, 0)) plan.call = ChunkPlan::CallForm::long_call;
  return plan;
}

}  // namespace keyhole::transport
