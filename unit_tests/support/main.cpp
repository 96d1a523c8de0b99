#include "support/gpu_limits.hpp"

#include <knode/core/runtime.hpp>

#include <catch2/catch_session.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>

#include <cstdlib>
#include <iostream>
#include <regex>
#include <set>

namespace {

// These fail the run, whichever test they come from.
std::set<std::string> complaints;

// If KNODE_EXPECTED_SKIPS is set, the reason of every skip must match that regular expression.
class SkipWatcher : public Catch::EventListenerBase {
 public:
  using EventListenerBase::EventListenerBase;

  void assertionEnded(const Catch::AssertionStats& stats) override {
    const char* expected = std::getenv("KNODE_EXPECTED_SKIPS");
    const Catch::AssertionResult& result = stats.assertionResult;
    if (!expected || result.getResultType() != Catch::ResultWas::ExplicitSkip) return;
    const std::string reason(result.getMessage());
    if (!std::regex_match(reason, std::regex(expected)))
      complaints.insert("A test was skipped unexpectedly: " + reason);
  }
};

CATCH_REGISTER_LISTENER(SkipWatcher)

}  // namespace

int main(int argc, char** argv) {
  const knode::Runtime runtime(argc, argv);
  knode::detail::gpu_launch_observer = [](const knode::detail::GpuLaunch& launch) {
    for (const std::string& gpu : knode::test::gpus_that_refuse(launch))
      complaints.insert(std::string(launch.label) + " cannot be launched on " + gpu);
  };
  const int status = Catch::Session().run(argc, argv);
  for (const std::string& complaint : complaints) std::cerr << complaint << '\n';
  return complaints.empty() ? status : 1;
}
