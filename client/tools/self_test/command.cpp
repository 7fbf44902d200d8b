// doctor --self-test

#include <fcntl.h>

#include "keyhole/client/tools/commands.hpp"
#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/client/tools/self_test/results.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::tools {
namespace {

constexpr const char* report_file = "keyhole-self-test.json";

void save_report(const std::string& report) {
  try {
    const io::FileDescriptor file(
        check(::open(report_file, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666)));
    write_all(file.get(), std::as_bytes(std::span(report)));
  } catch (const LocalError& failure) {
    throw_if(explain(failure.code(), std::string("cannot write ") + report_file + ": " +
                                         failure.code().message() +
                                         "; run it in another folder, or use --json"));
  }
}

}  // namespace

int run_self_test(const Flags& flags, const std::string& url) {
  Url target = url.empty() ? Url{.host = {}} : Url::parse(url);
  target.options.set_all(flags.options);
  const ClientOptions& options = target.options;
  if (options.protocol != Protocol::rdma || options.rdma.fabric == fabric::Kind::loop)
    throw UsageError("the self-test is of verbs and iwarp; leave out proto=tcp and fabric=loop");

  print_error(
      "the self-test provokes RDMA access errors on its own connections, which a driver may log "
      "or count");
  catch_interruptions();
  self_test::Results results{.machine = self_test::describe_machine()};
  if (options.rdma.fabric != fabric::Kind::iwarp) test_devices(results, options.timeout);
  if (!url.empty()) {
    results.server = self_test::test_server(target, options.timeout);
  } else if (options.rdma.fabric != fabric::Kind::verbs && results.devices.empty()) {
    results.iwarp = self_test::test_iwarp(options.timeout);
  }

  // The report says less of a failure, and after an interruption there is none.
  if (flags.json || interrupted()) {
    for (const std::string& failure : failures(results)) print_error(failure);
  }
  die_if_interrupted();
  const std::string report = dump(to_shareable_json(results, {target.host}));
  if (flags.json) {
    print(report);
  } else {
    print(to_text(results));
    save_report(report);
    print(std::string("\nThe report is in ") + report_file +
          ". It has no addresses or host names, so it can be shared.\n");
  }
  return passed(results) ? exit_done : exit_failed;
}

}  // namespace keyhole::tools
