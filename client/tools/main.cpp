#include <CLI/CLI.hpp>

#include "keyhole/client/tools/commands.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

constexpr const char* url_help =
    "A URL is nfs://host[:port]/path?option=value&... or host:/path.\n"
    "Options, there or after -o: proto port mountport fabric registration safety pinning\n"
    "  remote-invalidate poll inline chunks credits crc tos rsize wsize timeo uid gid pool "
    "hugepages\n"
    "Example: keyhole cp -r photos 'nfs://127.0.0.1/srv/share?registration=frwr'";

int run(int argc, char** argv) {
  CLI::App app("Works with files on an NFSv3 server, over RDMA.", "keyhole");
  app.set_version_flag("--version", "keyhole " KEYHOLE_VERSION);
  app.footer(url_help);
  app.fallthrough();
  app.require_subcommand(0, 1);

  Flags flags;
  const auto add_common_flags = [&](CLI::App& command) {
    command
        .add_option_function<std::vector<std::string>>(
            "-o,--options",
            [&](const std::vector<std::string>& lists) {
              for (const std::string& list : lists) flags.options += list + ",";
            },
            "Client options: name=value,...")
        ->allow_extra_args(false);
    command.add_flag("--json", flags.json, "Report in JSON");
    command.add_flag("--stats", flags.stats,
                     "Print the fabric, the strategy and the counters on standard error");
  };
  add_common_flags(app);
  const auto add_command = [&](const char* name, const char* description) {
    CLI::App* command = app.add_subcommand(name, description);
    add_common_flags(*command);
    return command;
  };

  std::string first;
  std::string second;
  bool recursive = false;
  bool long_format = false;
  unsigned count = 10;

  CLI::App* cp_command = add_command("cp", "Copy a file or a tree to or from a server");
  cp_command->add_flag("-r,-R,--recursive", recursive, "Copy folders, and links as links");
  cp_command->add_option("SRC", first, "A local path or a URL")->required();
  cp_command->add_option("DST", second, "A URL or a local path")->required();

  CLI::App* ls_command = add_command("ls", "List a folder");
  ls_command->add_flag("-l", long_format, "Show modes, owners, sizes and times");
  CLI::App* cat_command = add_command("cat", "Write a file to standard output");
  CLI::App* ping_command = add_command("ping", "Time round trips to the NFS service");
  ping_command->add_option("-c,--count", count, "How many")->check(CLI::Range(1U, 10'000'000U));
  for (CLI::App* command : {ls_command, cat_command, ping_command}) {
    command->add_option("URL", first)->required();
  }

  CLI::App* doctor_command = add_command(
      "doctor", "Show what this machine's devices can do, and try each step to a server");
  doctor_command->add_option("URL", first);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& failure) {
    throw UsageError(std::string(failure.what()) + "; see 'keyhole --help'");
  }
  if (cp_command->parsed()) return copy(flags, first, second, recursive);
  if (ls_command->parsed()) return list(flags, first, long_format);
  if (cat_command->parsed()) return cat(flags, first);
  if (ping_command->parsed()) return ping(flags, first, count);
  if (doctor_command->parsed()) return doctor(flags, first);
  throw UsageError("name a command: cp, ls, cat, ping or doctor; see 'keyhole --help'");
}

}  // namespace
}  // namespace keyhole::tools

int main(int argc, char** argv) {
  using namespace keyhole;
  using namespace keyhole::tools;
  try {
    return run(argc, argv);
  } catch (const UsageError& failure) {
    print_error(failure.what());
    return exit_usage;
  } catch (const std::system_error& failure) {
    print_error(failure.what());
    const bool usage =
        failure.code() == Errc::invalid_url || failure.code() == Errc::invalid_option;
    return usage ? exit_usage : exit_failed;
  } catch (const std::exception& failure) {
    print_error(failure.what());
    return exit_failed;
  }
}
