#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/blinding.hpp>
#include <knode/inference/detail/campaign_text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ostream>

namespace knode {
namespace {

using detail::format_resolved;

// Formats a value on an axis, with at least `usual` digits and enough to tell it from its
// neighbours.
std::string format_on(const GridAxis& axis, double value, int usual) {
  const double step = axis.values.size() > 1 ? axis.values[1] - axis.values[0] : 0;
  return format_resolved(value, step, usual);
}

std::string scan_row(const ScanResult& result, Index point) {
  std::string line = fmt::format(" {:>16}\n", format_resolved(result.objective[point], 0.1, 10));
  for (auto axis = result.grid.rbegin(); axis != result.grid.rend();
       point /= std::ssize(axis++->values)) {
    const double value = axis->values[point % std::ssize(axis->values)];
    line.insert(0, fmt::format(" {:>16}", format_on(*axis, value, 8)));
  }
  return line;
}

bool is_set(const std::vector<bool>& flags, std::size_t k) { return k < flags.size() && flags[k]; }

std::string axis_name(const Grid& grid, const std::vector<bool>& blind, std::size_t axis) {
  return grid[axis].parameter + (is_set(blind, axis) ? " (blind)" : "");
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const ScanResult& result) {
  constexpr Index most_lines = 200;
  const bool is_long = result.objective.size() > most_lines;
  if (is_long) stream << "The lowest point:\n";
  for (std::size_t axis = 0; axis < result.grid.size(); ++axis)
    stream << fmt::format(" {:>16}", axis_name(result.grid, result.blind, axis));
  stream << fmt::format(" {:>16}\n", "objective");
  if (is_long)
    return stream << scan_row(result, detail::inference::lowest_point(result.objective.values()));
  for (Index point = 0; point < result.objective.size(); ++point) stream << scan_row(result, point);
  return stream;
}

std::ostream& operator<<(std::ostream& stream, const ToyResult& result) {
  const bool with_pulls =
      std::ranges::any_of(result.errors.values(), [](double x) { return !std::isnan(x); });
  std::size_t width = 9;
  for (const std::string& name : result.names) width = std::max(width, name.size());
  stream << fmt::format("{:<{}} {:>14} {:>14} {:>11}", "parameter", width, "truth", "mean",
                        "spread");
  stream << (with_pulls ? fmt::format(" {:>16} {:>15}\n", "pull mean", "pull width") : "\n");
  for (Index p = 0; p < std::ssize(result.names); ++p) {
    const ToyResult::Spread values = result.spread(p), pulls = result.pulls(p);
    stream << fmt::format("{:<{}} {:>14} {:>14} {:>11.4g}", result.names[p], width,
                          format_resolved(result.truth[p], values.width, 7),
                          format_resolved(values.mean, values.width, 7), values.width);
    if (with_pulls) {
      const double error = pulls.width / std::sqrt(static_cast<double>(pulls.count));
      stream << fmt::format(" {:>+7.3f} +- {:.3f} {:>6.3f} +- {:.3f}", pulls.mean, error,
                            pulls.width, error / std::sqrt(2.0));
      if (pulls.count < values.count)
        stream << "  " << values.count - pulls.count << " without an error";
    }
    stream << (is_set(result.blind, p) ? "  blind: differences from the truth\n" : "\n");
  }
  return stream;
}

namespace detail::inference {

std::string interval_table(const IntervalResult& result, const Parameters& parameters, double level,
                           Index toys) {
  std::string table =
      fmt::format("Best fit: objective {}\n{:g}% {}:\n", format_resolved(result.minimum, 0.1, 10),
                  100 * level, result.grid.size() > 1 ? "region, from end to end" : "interval");
  for (int axis = 0; axis < std::ssize(result.grid); ++axis) {
    const std::string name = axis_name(result.grid, result.blind, axis);
    const auto bounds = result.bounds(level, axis);
    const auto shown = [&](double value) { return format_on(result.grid[axis], value, 6); };
    if (!bounds) {
      table += fmt::format("  {}: no point of the grid is accepted (best {})\n", name,
                           shown(result.best[axis]));
      continue;
    }
    const Parameter& parameter = parameters[parameters.find(result.grid[axis].parameter)[0]];
    const double offset = graph::blinding_offset(parameter);
    const bool is_cut = (bounds->open_below && bounds->lower - offset > parameter.min) ||
                        (bounds->open_above && bounds->upper - offset < parameter.max);
    table += fmt::format("  {} from {} to {} (best {}){}{}\n", name, shown(bounds->lower),
                         shown(bounds->upper), shown(result.best[axis]),
                         is_cut ? "; it reaches the end of the grid, so widen that" : "",
                         bounds->has_gaps ? "; some points in between are not accepted" : "");
  }
  if (result.starts > 0)
    table +=
        text("Each toy's best fit was also sought from ", result.starts, " points of the grid.\n");
  if (static_cast<double>(toys) * (1 - level) < 10)
    table += "Note: fewer than 10 toys at a point lie beyond this level; use more.\n";
  return table;
}

std::vector<std::string> Failures::warnings() const {
  if (failed == total) throw ComputeError(text("all ", total, " ", what));
  if (failed == 0) return {};
  return {text(failed, " of ", total, " ", what)};
}

std::vector<Failures> failures_of(const ScanResult& result) {
  return {{result.failed, result.objective.size(),
           result.names.empty() ? "points are invalid, and are NaN"
                                : "points have no converged fit, and are NaN"}};
}

std::vector<Failures> failures_of(const ToyResult& result) {
  return {{result.failed(), std::ssize(result.converged),
           "fits failed, and are marked in /toys/converged"}};
}

std::vector<Failures> failures_of(const IntervalResult& result, Index toys) {
  const std::vector<double>& failed = result.failed.values();
  return {
      {std::ranges::count_if(result.statistic.values(), [](double x) { return std::isnan(x); }),
       result.statistic.size(), "points have no fit of the real data, and are not accepted"},
      {static_cast<Index>(std::reduce(failed.begin(), failed.end())), toys * result.failed.size(),
       "toys have a failed fit and are left out of the p-values; see /interval/failed"}};
}

}  // namespace detail::inference
}  // namespace knode
