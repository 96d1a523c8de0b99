// The tables of hypothesis tests and impacts.

#include <knode/core/detail/text.hpp>
#include <knode/inference/impacts.hpp>
#include <knode/inference/signal_grid.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>

namespace knode {
namespace {

template <class Result>
std::string method_of(const Result& result) {
  return fmt::format("with the statistic {} and {}", detail::inference::name_of(result.statistic),
                     result.toys > 0 ? fmt::format("{} toys for each hypothesis", result.toys)
                                     : "the asymptotic formulas");
}

std::string band_table(const ExpectedBand& band) {
  return fmt::format("  {:<10}{:>12}{:>12}{:>12}{:>12}{:>12}\n  {:<10}{:>12.5g}\n", "", "-2 sigma",
                     "-1 sigma", "median", "+1 sigma", "+2 sigma", "expected", fmt::join(band, ""));
}

// A number that does not exist is shown as a dash.
std::string cell(double number, int width) {
  return fmt::format(" {:>{}}", std::isnan(number) ? "-" : fmt::format("{:+.4g}", number), width);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const ClsResult& result) {
  const std::string error = result.toys > 0 ? fmt::format(" +- {:.2g}", result.error) : "";
  return stream << fmt::format("CLs of {} = {:.10g}, {}\n", result.poi, result.value,
                               method_of(result))
                << fmt::format("  {:<10}{:>12.5g}{}  (CLs+b {:.5g}, CLb {:.5g})\n", "observed",
                               result.observed, error, result.clsb, result.clb)
                << band_table(result.expected);
}

std::ostream& operator<<(std::ostream& stream, const LimitResult& result) {
  return stream << fmt::format("{:g}% upper limit on {}, {}\n", 100 * result.level, result.poi,
                               method_of(result))
                << fmt::format("  {:<10}{:>12.5g}\n", "observed", result.observed)
                << band_table(result.expected);
}

std::ostream& operator<<(std::ostream& stream, const SignalGridResult& result) {
  std::size_t width = 5;
  for (const std::string& name : result.names) width = std::max(width, name.size());
  stream << (result.value ? fmt::format("CLs of {} = {:.10g}", result.poi, *result.value)
                          : fmt::format("{:g}% upper limits on {}", 100 * result.level.value_or(0),
                                        result.poi))
         << fmt::format(" for {} signal points, {}\n", result.names.size(), method_of(result))
         << fmt::format("{:<{}}{:>12}{:>12}{:>12}{:>12}{:>12}{:>12}\n", "point", width, "observed",
                        "-2 sigma", "-1 sigma", "median", "+1 sigma", "+2 sigma");
  for (std::size_t k = 0; k < result.names.size(); ++k) {
    stream << fmt::format("{:<{}}{:>12.4g}{:>12.4g}\n", result.names[k], width, result.observed[k],
                          fmt::join(result.expected[k], ""));
  }
  return stream;
}

std::ostream& operator<<(std::ostream& stream, const SignificanceResult& result) {
  stream << fmt::format("Significance against {} = {:.10g}, {}\n", result.poi, result.null,
                        method_of(result))
         << fmt::format("  observed {:>8.4g} sigma  (p-value {:.4g}, best value {:.5g})\n",
                        result.observed, result.p_value, result.best);
  if (std::isnan(result.expected)) return stream;
  return stream << fmt::format("  expected {:>8.4g} sigma  (the median if {} = {:.10g})\n",
                               result.expected, result.poi, result.signal);
}

std::ostream& operator<<(std::ostream& stream, const ImpactResult& result) {
  std::size_t width = 9;
  for (const Impact& impact : result.ranking) width = std::max(width, impact.name.size());
  stream << fmt::format("Impacts on {} = {} +- {:.4g}{}\n", result.poi,
                        detail::format_resolved(result.value, result.error, 5), result.error,
                        result.blind ? " (blind)" : "")
         << fmt::format("{:<{}} {:>16} {:>12} {:>11} {:>12} {:>11}\n", "parameter", width, "pull",
                        "postfit down", "up", "prefit down", "up");
  for (const Impact& impact : result.ranking) {
    const std::string pull = impact.blind ? "blind"
                             : std::isnan(impact.pull)
                                 ? "no constraint"
                                 : fmt::format("{:+.3f} +- {:.3f}", impact.pull, impact.pull_error);
    stream << fmt::format("{:<{}} {:>16}", impact.name, width, pull) << cell(impact.postfit[0], 12)
           << cell(impact.postfit[1], 11) << cell(impact.prefit[0], 12)
           << cell(impact.prefit[1], 11) << '\n';
  }
  return stream;
}

}  // namespace knode
