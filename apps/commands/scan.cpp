#include "campaign_command.hpp"

#include <knode/core/detail/text.hpp>

#include <fmt/format.h>

#include <iostream>

namespace knode::app {
namespace {

void print_point(const ScanResult& result, Index point) {
  std::string line =
      fmt::format(" {:>16}\n", detail::format_resolved(result.objective[point], 0.1, 10));
  for (auto axis = result.grid.rbegin(); axis != result.grid.rend();
       point /= std::ssize(axis++->values))
    line.insert(0,
                fmt::format(" {:>16}",
                            format_on(*axis, axis->values[point % std::ssize(axis->values)], 8)));
  std::cout << line;
}

void print(const ScanResult& result) {
  constexpr Index most_lines = 200;
  if (result.objective.size() > most_lines) std::cout << "The lowest point:\n";
  for (const GridAxis& axis : result.grid) std::cout << fmt::format(" {:>16}", axis.parameter);
  std::cout << fmt::format(" {:>16}\n", "objective");
  if (result.objective.size() > most_lines)
    return print_point(result, detail::inference::lowest_point(result.objective.values()));
  for (Index point = 0; point < result.objective.size(); ++point) print_point(result, point);
}

}  // namespace

void scan_command(const JobFlags& job_flags, const CampaignFlags& flags) {
  CampaignCommand command("scan", job_flags, flags, scan_warnings);
  const ScanResult result =
      scan(command.graph(), command.grid(), {command.options(), flags.profile});
  if (!job_flags.quiet) {
    std::cout << command.effort() << "\n\n";
    print(result);
  }
  command.save([&](io::OutputFile& file) { io::write_scan(file, result); });
  report_failures(result.failed, result.objective.size(),
                  flags.profile ? "points have no converged fit, and are NaN"
                                : "points are invalid, and are NaN");
}

}  // namespace knode::app
