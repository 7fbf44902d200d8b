// libFuzzer's entry. KEYHOLE_FUZZ_TARGET names the target; tests/fuzz/run sees to that.

#include "fuzz/targets.hpp"
#include "support/matrix.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace keyhole::test;
  static const auto* const target = std::ranges::find(
      fuzz::targets, environment("KEYHOLE_FUZZ_TARGET").value_or(""), &fuzz::Target::name);
  fuzz::require(target != fuzz::targets.end(), "KEYHOLE_FUZZ_TARGET names a target");
  target->run(std::as_bytes(std::span(data, size)));
  return 0;
}
