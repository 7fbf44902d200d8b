#include "keyhole/server/exports_file.hpp"

#include <fstream>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "server/fixture.hpp"

namespace keyhole::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class ExportsFile : public testing::Test {
 protected:
  ExportsFile() {
    for (const char* name : {"a", "b", "two words", "odd(#)"})
      fs::create_directory(top.path() / name);
  }

  // "~" stands for the temporary folder.
  std::vector<ExportConfig> read(const std::string& text) const {
    std::ofstream(top.path() / "exports")
        << boost::replace_all_copy(text, "~", top.path().string());
    return read_exports(top.path() / "exports");
  }

  std::string summary(const std::string& text) const {
    std::string lines;
    for (const ExportConfig& config : read(text)) {
      lines += config.directory.lexically_relative(top.path()).string() + ":";
      for (const auto& [clients, options] : config.rules) {
        lines += fmt::format(" {}={}", clients.to_string(), options.writable ? "rw" : "ro");
      }
      lines += ";";
    }
    return lines;
  }

  TemporaryFolder top;
};

TEST_F(ExportsFile, IsReadAsPeopleWriteIt) {
  for (const char* text : {
           "~/a 192.0.2.0/24(rw) 2001:db8::/32(ro)",
           ("\xEF\xBB\xBF# shares\r\n\r\n~/a\t192.0.2.0/24(rw,sync,no_subtree_check) "
            "\\\r\n\t2001:db8::/32\r\n"),
           "  \"~/a\" \\  \n 192.0.2.0/24( RW, sync, ) 2001:db8::/32() # the rest \\\n",
           "~/a -rw 192.0.2.0/24 2001:db8::/32(ro)#comment\r",
           "~/a 192.0.2.0/24(rw,\\\n  sync)\n~/a/ 2001:db8::/32\n",
       }) {
    EXPECT_EQ(summary(text), "a: 192.0.2.0/24=rw 2001:db8::/32=ro;") << text;
  }
  EXPECT_EQ(summary("\"~/two words\" *\n~/two\\040words ::1(rw)\n~/odd(#) (rw)\n~/b "
                    "10.0.0.0/255.0.0.0 [::1]/128"),
            "two words: *=ro ::1=rw;odd(#): *=rw;b: 10.0.0.0/255.0.0.0=ro [::1]/128=ro;");
  EXPECT_THAT(summary("~/a localhost(rw)"), HasSubstr(" 127.0.0.1=rw"));
}

TEST_F(ExportsFile, HasTheDefaultsAndTheOptionsOfExports5) {
  const auto options = [&](const std::string& list) {
    return read("~/a *(" + list + ")")[0].rules[0].options;
  };
  EXPECT_EQ(options(""), (ExportOptions{false, Squash::root, 65534, 65534, true}));
  EXPECT_EQ(options("rw,insecure,no_root_squash,sec=sys"),
            (ExportOptions{true, Squash::none, 65534, 65534, false}));
  EXPECT_EQ(options("all_squash,no_root_squash,anonuid=7,anongid=-2"),
            (ExportOptions{false, Squash::all, 7, 65534, true}));
  EXPECT_EQ(options("all_squash,no_all_squash").squash, Squash::root);
  EXPECT_EQ(read("~/a *(fsid=root)")[0].fsid, "0");
  EXPECT_EQ(read("~/a *(mp=/)").size(), 1);
}

TEST_F(ExportsFile, NamesTheLineAndTheCauseOfWhatItCannotHonour) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"~/b *(rw,frob)", "unknown option 'frob'"},
           {"~/b *(rw=1)", "unknown option 'rw=1'"},
           {"~/b *(sec=krb5p)", "only sec=sys"},
           {"~/b *(crossmnt)", "never crosses a mount point"},
           {"~/b *(anonuid=bob)", "needs a number"},
           {"~/b *(mp)", "nothing is mounted"},
           {"~/b *(fsid=1)", "already has fsid=1"},
           {"~/b *(rw", "bracket is not closed"},
           {"~/b *(rw)::1(ro)", "put a space"},
           {"~/b ::1 (rw)", "a space comes before (rw)"},
           {"~/b", "no client is named"},
           {"~/b @staff", "netgroups"},
           {"~/b 192.0.2.*", "wildcards"},
           {"~/b 192.0.2", "not an address"},
           {"~/b 192.0.2.0/255.0.255.0", "not an address"},
           {"~/b no..name", "cannot resolve"},
           {"~/b ~/a *", "a second path"},
           {"~/a *(ro)", "already has other options"},
           {"~/gone *", "No such file"},
           {"~/exports *", "Not a directory"},
           {"\"~/b *", "quotation mark is not closed"},
           {"  192.0.2.1(rw)", "not an absolute path"},
       }) {
    const std::error_code error =
        error_of([&] { read("# shares\r\n~/a \\\n *(rw,fsid=1)\n" + line + "\n"); });
    EXPECT_EQ(error, Errc::invalid_option) << line;
    EXPECT_THAT(error.message(), AllOf(HasSubstr("/exports:4: "), HasSubstr(cause)));
  }
  EXPECT_THAT(error_of([&] { read("~/a *(ro) \\\n ::1(frob) \\\n ::2"); }).message(),
              HasSubstr("/exports:2: "));
  EXPECT_THAT(error_of([&] { read("# nothing\n"); }).message(), HasSubstr("exports nothing"));
  EXPECT_THAT(error_of([&] { read(std::string("\xFF\xFE/\0", 4)); }).message(), HasSubstr("UTF-8"));
}

}  // namespace
}  // namespace keyhole::test
