// --check: says what the exports mean on this machine now, and serves nothing.

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"
#include "keyhole/server/program/actions.hpp"
#include "keyhole/server/program/reports.hpp"

namespace keyhole::server {

namespace {

// A file that cannot be read fails a reload, as one with an error does, so both have one status.
ExportsRead read_or_reject(const Invocation& asked) {
  try {
    return asked.read_exports();
  } catch (const std::system_error& failure) {
    throw_error(Errc::invalid_option, failure.code().message());
  }
}

}  // namespace

int check_exports(const Invocation& asked) {
  const ExportsRead read = read_or_reject(asked);
  const ExportBuilder::Result built =
      ExportBuilder({.index_memory = asked.config.index_memory}).build(read.exports);
  for (const Export& exported : *built.exports) {
    fmt::print("{}{}\n", io::printable(exported.volume()->path().native()),
               exported.rules().empty() && std::ranges::count(read.exports, exported.given_path(),
                                                              &ExportConfig::directory) == 0
                   ? " (by crossmnt)"
                   : "");
    for (const ExportRule& rule : exported.rules())
      fmt::print("    {}({})\n", io::printable(rule.clients.to_string()), text_of(rule.options));
  }
  if (read.exports.empty()) fmt::print("Nothing is exported.\n");
  for (const std::string& warning : read.warnings)
    fmt::print("warning: {}\n", io::printable(warning));
  for (const std::string& refusal : read.refusals)
    fmt::print("refused: {}\n", io::printable(refusal));
  for (const std::string& problem : built.problems)
    fmt::print("not now: {}\n", io::printable(problem));
  return read.refusals.empty() && built.problems.empty() ? exit_done : exit_failed;
}

}  // namespace keyhole::server
