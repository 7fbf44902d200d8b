#include "keyhole/rpcrdma/diagnostics/redaction.hpp"

#include <array>

#include <gtest/gtest.h>

namespace keyhole::test {
namespace {

using diagnostics::redact;

TEST(Redaction, ReplacesAddressesWhateverSurroundsThem) {
  EXPECT_EQ(redact("cannot connect to 192.0.2.7:20049: refused"),
            "cannot connect to <redacted>: refused");
  EXPECT_EQ(redact("no device has 192.0.2.7."), "no device has <redacted>.");
  EXPECT_EQ(redact("at [fe80::1%ib0]:20049 (2001:db8::)"), "at [<redacted>]:20049 (<redacted>)");
  EXPECT_EQ(redact("::1, ::ffff:192.0.2.7"), "<redacted>, <redacted>");
  EXPECT_EQ(redact("peer=192.0.2.7/24"), "peer=<redacted>/24");
}

TEST(Redaction, ReplacesHardwareAddressesAlsoInTheNamesOfDevices) {
  EXPECT_EQ(redact("0002:c903:0010:a0b1 52:54:00:12:34:56 0x0002c9030010a0b1"),
            "<redacted> <redacted> <redacted>");
  EXPECT_EQ(redact("rocex5254001234560000: PORT_ERR"), "<redacted>: PORT_ERR");
}

TEST(Redaction, ReplacesGivenNamesOnlyAsWholeWords) {
  const std::array<std::string, 3> names{"filer.example.org", "nas", ""};
  EXPECT_EQ(redact("Filer.example.org:2049 and nas are nasty.", names),
            "<redacted> and <redacted> are nasty.");
}

TEST(Redaction, KeepsOrdinaryText) {
  const std::string text =
      "mlx5_0: 4194304 bytes took 1.25 us... raise timeo=: see 6.12.1 \xC3\xA9";
  EXPECT_EQ(redact(text), text);
}

}  // namespace
}  // namespace keyhole::test
