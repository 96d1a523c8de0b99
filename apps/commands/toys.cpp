#include "campaign_command.hpp"

#include <knode/core/detail/text.hpp>

#include <fmt/format.h>

#include <cmath>
#include <iostream>

namespace knode::app {
namespace {

void print(const ToyResult& result, bool with_pulls) {
  std::size_t width = 9;
  for (const std::string& name : result.names) width = std::max(width, name.size());
  std::cout << fmt::format("{:<{}} {:>14} {:>14} {:>11}", "parameter", width, "truth", "mean",
                           "spread");
  std::cout << (with_pulls ? fmt::format(" {:>16} {:>15}\n", "pull mean", "pull width") : "\n");
  for (Index p = 0; p < std::ssize(result.names); ++p) {
    const ToyResult::Spread values = result.spread(p), pulls = result.pulls(p);
    std::cout << fmt::format("{:<{}} {:>14} {:>14} {:>11.4g}", result.names[p], width,
                             detail::format_resolved(result.truth[p], values.width, 7),
                             detail::format_resolved(values.mean, values.width, 7), values.width);
    if (with_pulls) {
      const double error = pulls.width / std::sqrt(static_cast<double>(pulls.count));
      std::cout << fmt::format(" {:>+7.3f} +- {:.3f} {:>6.3f} +- {:.3f}", pulls.mean, error,
                               pulls.width, error / std::sqrt(2.0));
      if (pulls.count < values.count)
        std::cout << "  " << values.count - pulls.count << " without an error";
    }
    std::cout << '\n';
  }
}

}  // namespace

void toys_command(const JobFlags& job_flags, const CampaignFlags& flags) {
  CampaignCommand command("toys", job_flags, flags, toy_warnings);
  const ToyResult result = toys(command.graph(), command.options());
  if (!job_flags.quiet) {
    std::cout << command.effort() << "; " << result.failed() << " failed\n\n";
    print(result, flags.toys.errors);
  }
  command.save([&](io::OutputFile& file) { io::write_toys(file, result); });
  report_failures(result.failed(), flags.toys.count,
                  "fits failed, and are marked in /toys/converged");
}

}  // namespace knode::app
