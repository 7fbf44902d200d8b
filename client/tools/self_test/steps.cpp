#include "keyhole/client/tools/self_test/steps.hpp"

#include <unistd.h>

#include <iostream>

#include <fmt/format.h>

#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"

namespace keyhole::tools::self_test {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr int most_overdue = 2;

// Runs in the child, and returns what it sends to the parent.
std::string observe(const Steps::Work& work) {
  Observation seen;
  std::string error_kind;
  try {
    seen = work();
  } catch (const std::system_error& failure) {
    seen = {.detail = failure.code().message(), .result = Result::failed};
    error_kind = failure.code().default_error_condition().message();
  } catch (const std::exception& failure) {
    seen = {.detail = failure.what(), .result = Result::failed};
  }
  return dump({{"result", seen.result},
               {"detail", seen.detail},
               {"error_kind", error_kind},
               {"figures", seen.figures}});
}

void show_progress(const std::string& line) {
  if (::isatty(STDERR_FILENO) != 0) std::cerr << "\r\033[K" + io::printable(line);
}

}  // namespace

TestStep Steps::run(std::string name, std::string subject, const Work& work) {
  TestStep& step = steps_.emplace_back(TestStep{std::move(name), std::move(subject)});
  if (overdue_ >= most_overdue) {
    step.detail = "earlier steps missed their deadline";
  } else if (!interrupted()) {
    perform(step, work, OnInterruption::stop);
  }
  return step;
}

void Steps::run_regardless(std::string name, const Work& work) {
  perform(steps_.emplace_back(TestStep{std::move(name)}), work, OnInterruption::go_on);
}

void Steps::perform(TestStep& step, const Work& work, OnInterruption on_interruption) {
  show_progress(fmt::format("{}: {} {}", place_, step.name, step.subject));
  const TimePoint start = std::chrono::steady_clock::now();
  const Ending ending = run_isolated([&] { return observe(work); }, deadline_, on_interruption);
  step.seconds = Seconds(std::chrono::steady_clock::now() - start).count();
  show_progress("");

  switch (ending.kind) {
    case Ending::Kind::finished: {
      const Json message = Json::parse(ending.text);
      message["result"].get_to(step.result);
      message["detail"].get_to(step.detail);
      message["error_kind"].get_to(step.error_kind);
      step.figures = message["figures"];
      return;
    }
    case Ending::Kind::died:
      step.result = Result::failed;
      step.detail = "its process ended with " + ending.text;
      return;
    case Ending::Kind::overdue:
      ++overdue_;
      step.result = Result::failed;
      step.detail = fmt::format("it was not done after {:g} s; on a slow machine, raise timeo=",
                                Seconds(deadline_).count());
      return;
    case Ending::Kind::interrupted: return;
  }
}

}  // namespace keyhole::tools::self_test
