// Sends the same random operations to our server and to Linux's, and compares what they answer and
// the trees that they leave. It runs as root in the guest, once `start-nfsd` has.

#include <sys/stat.h>

#include <map>
#include <random>

#include <fmt/format.h>

#include "interop/accepted_differences.hpp"
#include "interop/random_operations.hpp"
#include "server/fixture.hpp"

namespace keyhole::test {
namespace {

std::map<std::string, std::string> describe_tree(const fs::path& top) {
  std::map<std::string, std::string> tree;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(top)) {
    struct stat status{};
    EXPECT_EQ(::lstat(entry.path().c_str(), &status), 0);
    std::string& text = tree[entry.path().lexically_relative(top)];
    text = fmt::format("{:o} {}:{} links={} device={}", status.st_mode, status.st_uid,
                       status.st_gid, status.st_nlink, status.st_rdev);
    if (S_ISLNK(status.st_mode)) text += " -> " + fs::read_symlink(entry).string();
    if (S_ISREG(status.st_mode)) text += " " + digest_of(read_file(entry));
  }
  return tree;
}

class Differential : public testing::TestWithParam<unsigned> {};

TEST_P(Differential, AnswersAndTreesAreThoseOfLinux) {
  Served served(loop_fabric());
  const TemporaryFolder their_folder("/export");
  for (const fs::path& folder : {served.folder(), their_folder.path()})
    fs::permissions(folder, fs::perms::all);
  const io::Address localhost = io::Address::loopback();
  RawNfs our_client(served);
  RawNfs their_client(served.loop, localhost.with_port(nfs3::tcp_port), {});
  their_client.root =
      RawNfs(served.loop, localhost.with_port(20048), {}).mount(their_folder.path());

  RandomOperations ours(our_client, GetParam());
  RandomOperations theirs(their_client, GetParam());
  std::map<std::string, int> successes;
  for (int step = 0; step < 4000; ++step) {
    const Answer our = ours.next();
    const Answer their = theirs.next();
    ASSERT_EQ(our.call, their.call) << "the two runs have parted";
    if (our.status != their.status) {
      ASSERT_TRUE(is_accepted(our, their))
          << fmt::format("step {}, {} {}: ours says {}, Linux {}", step, our.procedure, our.call,
                         our.status, their.status);
      continue;
    }
    ASSERT_EQ(our.results, their.results)
        << fmt::format("step {}, {} {}", step, our.procedure, our.call);
    ours.keep(our);
    theirs.keep(their);
    if (our.status == "OK") ++successes[our.procedure];
  }
  EXPECT_EQ(successes.size(), nfs3::procedure_names.size() - 1);
  const auto tree = describe_tree(served.folder());
  EXPECT_GT(tree.size(), 20);
  EXPECT_EQ(tree, describe_tree(their_folder.path()));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Differential,
                         testing::Range(1U, environment("KEYHOLE_TEST_FULL") ? 13U : 4U));

}  // namespace
}  // namespace keyhole::test
