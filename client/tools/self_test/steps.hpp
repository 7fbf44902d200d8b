#pragma once

#include <functional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "keyhole/client/tools/doctor.hpp"
#include "keyhole/client/tools/self_test/isolation.hpp"

namespace keyhole::tools::self_test {

using Json = nlohmann::ordered_json;
using Result = Step::Result;

/// What a step's work returns. To fail, it may also throw.
struct Observation {
  std::string detail;
  Json figures;
  Result result = Result::ok;
};

struct TestStep {
  std::string name;
  std::string subject;  ///< the strategy or the feature, if there is one
  Result result = Result::skipped;
  std::string detail;
  /// If the detail is an error's text, only the kind of that error, which quotes nothing.
  std::string error_kind;
  Json figures;
  double seconds = 0;
};

/// Runs the steps for one port or server, each in a process of its own.
class Steps {
 public:
  using Work = std::function<Observation()>;

  /// `place` is for the progress that a terminal is shown.
  Steps(std::string place, Duration deadline) : place_(std::move(place)), deadline_(deadline) {}

  /// Skips the step after an interruption, and once two have missed their deadline.
  TestStep run(std::string name, std::string subject, const Work& work);
  /// For cleaning up: it runs even then.
  void run_regardless(std::string name, const Work& work);

  const std::vector<TestStep>& all() const noexcept { return steps_; }

 private:
  void perform(TestStep& step, const Work& work, OnInterruption on_interruption);

  std::string place_;
  Duration deadline_;
  int overdue_ = 0;
  std::vector<TestStep> steps_;
};

}  // namespace keyhole::tools::self_test
