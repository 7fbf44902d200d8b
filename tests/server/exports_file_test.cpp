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
    write("exports", text);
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

  ExportsRead read_all(const std::string& text) const {
    write("exports", text);
    return read_all_exports(top.path() / "exports");
  }

  void write(const std::string& name, const std::string& text) const {
    std::ofstream(top.path() / name) << boost::replace_all_copy(text, "~", top.path().string());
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

TEST_F(ExportsFile, GivesEachFlavorItsOwnOptions) {
  const auto options = [&](const std::string& list) {
    return read("~/a *(" + list + ")")[0].rules[0].options;
  };
  EXPECT_FALSE(options("sec=krb5p,rw,no_root_squash,sec=sys").writable);
  EXPECT_EQ(options("sec=sys,sec=krb5p,no_root_squash").squash, Squash::root);
  EXPECT_TRUE(options("rw,sec=krb5,ro,sec=sys").writable);
  EXPECT_TRUE(options("sec=krb5:krb5i:sys,rw").writable);
  EXPECT_FALSE(options("sec=none,rw,sec=sys").writable);
  EXPECT_EQ(options("sec=none,no_root_squash").squash, Squash::all);
  EXPECT_FALSE(options("xprtsec=none:tls").denied);
}

// In the forms that exportfs, ZFS, Vagrant and NAS systems write.
TEST_F(ExportsFile, TakesWhatProgramsGenerate) {
  const ExportsRead all = read_all(
      "~/"
      "a\t*.example.com(rw,sync,wdelay,hide,nocrossmnt,secure,root_squash,no_all_squash,no_subtree_"
      "check,"
      "secure_locks,acl,no_pnfs,anonuid=65534,anongid=65534,sec=sys,rw,secure,root_squash,no_all_"
      "squash)\n"
      "~/b *(sec=sys,rw,no_subtree_check,mountpoint,crossmnt) @staff(ro,nohide,nordirplus)\n"
      "# VAGRANT-BEGIN: 1000\n\"~/two words\" "
      "192.0.2.7(rw,no_subtree_check,all_squash,anonuid=1000,fsid=3811221397)\n"
      "~/gone "
      "build-?(rw,async,no_wdelay,insecure_locks,insecure,security_label,pnfs,refer=/x@host)\n");
  EXPECT_EQ(all.exports.size(), 4);
  EXPECT_THAT(all.refusals, testing::IsEmpty());
  EXPECT_THAT(all.warnings,
              testing::Each(AllOf(HasSubstr("exports:5: "), HasSubstr("has no effect"))));
  EXPECT_EQ(all.warnings.size(), 3);
}

TEST_F(ExportsFile, RefusesOnlyTheEntryThatItWouldWeaken) {
  for (const char* entry : {"::1(rw,sec=krb5)", "::1(xprtsec=tls)", "::1(squash_uids=0-99)"}) {
    const ExportsRead all = read_all(std::string("~/a ") + entry + " *(rw)");
    EXPECT_EQ(all.refusals.size(), 1) << entry;
    EXPECT_TRUE(all.exports.at(0).rules.at(0).options.denied &&
                all.exports[0].rules.at(1).options.writable);
  }
  for (const char* line : {"~/a ::1 (rw)", "~/a ::1 gss/krb5(rw)", "~/a ::1 ::1(rw)"}) {
    const ExportsRead all = read_all(line);
    EXPECT_EQ(all.refusals.size(), 1) << line;
    ASSERT_EQ(all.exports.at(0).rules.size(), 1);
    EXPECT_FALSE(all.exports[0].rules[0].options.writable);
  }
  EXPECT_THAT(read_all("~/a #::1").exports.at(0).rules, testing::IsEmpty());
  EXPECT_THAT(read_all("~/a (ro)").warnings,
              testing::ElementsAre(HasSubstr("exported to everyone")));
}

TEST_F(ExportsFile, IsFollowedByThoseInItsFolder) {
  fs::create_directory(top.path() / "exports.d");
  for (const char* name : {"10.exports", "9.exports", ".hidden.exports", "old.exports.bak"})
    write(std::string("exports.d/") + name, std::string("~/") + name + " *");
  std::string names;
  for (const ExportConfig& config : read_all("~/a *").exports)
    names += config.directory.filename().string() + " ";
  EXPECT_EQ(names, "a 9.exports 10.exports ");
  write("exports.d/9.exports", "\n~/b *(frob)");
  EXPECT_THAT(error_of([&] { read_all("~/a *"); }).message(), HasSubstr("exports.d/9.exports:2: "));
}

TEST_F(ExportsFile, NamesTheLineAndTheCauseOfWhatItCannotHonour) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"~/b *(rw,frob)", "unknown option 'frob'"},
           {"~/b *(rw=1)", "unknown option 'rw=1'"},
           {"~/b *(sec=krb5p)", "only sec=sys"},
           {"~/b *(sec=krb6)", "unknown flavor"},
           {"~/b *(xprtsec=mtls)", "no TLS"},
           {"~/b *(anonuid=bob)", "needs a number"},
           {"~/b *(mp)", "nothing is mounted"},
           {"~/b *(fsid=1)", "already has fsid=1"},
           {"~/b *(rw", "bracket is not closed"},
           {"~/b *(rw)::1(ro)", "put a space"},
           {"~/b ::1 (rw)", "a space comes before (rw)"},
           {"~/b", "no client is named"},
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
