// Each corpus is one file, with an input in hexadecimal on each line.

#include <fstream>

#include "fuzz/targets.hpp"
#include "support/data.hpp"

namespace keyhole::test {
namespace {

TEST(Corpora, BreakNoParser) {
  for (const fuzz::Target& target : fuzz::targets) {
    std::ifstream corpus(KEYHOLE_CORPORA "/" + std::string(target.name) + ".hex");
    std::size_t count = 0;
    for (std::string line; std::getline(corpus, line); ++count) {
      EXPECT_NO_THROW(target.run(from_hex(line))) << target.name << ", line " << count + 1;
    }
    EXPECT_GT(count, 10) << target.name;
  }
}

}  // namespace
}  // namespace keyhole::test
