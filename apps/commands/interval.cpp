#include "campaign_command.hpp"

#include <knode/core/detail/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>

namespace knode::app {
namespace {

void print(const IntervalResult& result, const Parameters& parameters, double level) {
  std::cout << fmt::format("Best fit: objective {}\n{:g}% {}:\n",
                           detail::format_resolved(result.minimum, 0.1, 10), 100 * level,
                           result.grid.size() > 1 ? "region, from end to end" : "interval");
  for (int axis = 0; axis < std::ssize(result.grid); ++axis) {
    const std::string& name = result.grid[axis].parameter;
    const auto bounds = result.bounds(level, axis);
    const auto shown = [&](double value) { return format_on(result.grid[axis], value, 6); };
    if (!bounds) {
      std::cout << fmt::format("  {}: no point of the grid is accepted (best {})\n", name,
                               shown(result.best[axis]));
      continue;
    }
    const Parameter& parameter = parameters[parameters.find(name)[0]];
    const bool is_cut = (bounds->open_below && bounds->lower > parameter.min) ||
                        (bounds->open_above && bounds->upper < parameter.max);
    std::cout << fmt::format("  {} from {} to {} (best {}){}{}\n", name, shown(bounds->lower),
                             shown(bounds->upper), shown(result.best[axis]),
                             is_cut ? "; it reaches the end of the grid, so widen that" : "",
                             bounds->has_gaps ? "; some points in between are not accepted" : "");
  }
}

}  // namespace

void interval_command(const JobFlags& job_flags, const CampaignFlags& flags) {
  detail::require(flags.level > 0 && flags.level < 1,
                  "--level must be between 0 and 1, such as 0.9, not ", flags.level);
  CampaignCommand command("interval", job_flags, flags, toy_warnings);
  const IntervalResult result =
      interval(command.graph(), command.grid(), {command.options(), flags.starts});
  const auto failed =
      static_cast<Index>(std::reduce(result.failed.values().begin(), result.failed.values().end()));
  if (!job_flags.quiet) {
    std::cout << command.effort() << "; " << failed << " failed\n\n";
    print(result, command.graph().parameters(), flags.level);
    if (result.starts > 0)
      std::cout << "Each toy's best fit was also sought from " << result.starts
                << " points of the grid.\n";
    if (static_cast<double>(flags.toys.count) * (1 - flags.level) < 10)
      std::cout << "Note: fewer than 10 toys at a point lie beyond this level; use more.\n";
  }
  command.save([&](io::OutputFile& file) { io::write_interval(file, result, flags.level); });
  const auto is_missing = [](double x) { return std::isnan(x); };
  report_failures(std::ranges::count_if(result.statistic.values(), is_missing),
                  result.statistic.size(),
                  "points have no fit of the real data, and are not accepted");
  report_failures(failed, flags.toys.count * result.failed.size(),
                  "toys have a failed fit and are left out of the p-values; see /interval/failed");
}

}  // namespace knode::app
