#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/fit_messages.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>

namespace knode {
namespace {

std::string minos_cell(const Crossing& crossing) {
  if (!crossing.usable()) return "failed";
  const bool at_limit = crossing.outcome == Crossing::Outcome::at_limit;
  return fmt::format("{:+.5g}{}", crossing.offset, at_limit ? " (limit)" : "");
}

// With enough digits to show two of its smallest error.
std::string value_cell(const FitResult& result, std::size_t i) {
  double error = result.errors[i];
  if (const auto found = result.minos.find(result.names[i]); found != result.minos.end()) {
    for (const Crossing* side : {&found->second.lower, &found->second.upper}) {
      if (side->usable() && side->outcome != Crossing::Outcome::at_limit)
        error = std::fmin(error, std::abs(side->offset));
    }
  }
  return detail::format_resolved(result.values[i], error, 8);
}

constexpr const char* blind_mark = "  blind";

void write_derived(std::ostream& stream, const FitResult& result, std::size_t width) {
  constexpr Index most_rows = 20;
  for (const DerivedQuantity& quantity : result.derived)
    width = std::max(width, quantity.name.size() + (quantity.value.shape().rank() > 0 ? 4 : 0));
  stream << fmt::format("\n{:<{}} {:>15} {:>11}\n", "derived", width, "value", "error");
  for (const auto& [name, value, error, covariance, blind] : result.derived) {
    for (Index k = 0; k < std::min(value.size(), most_rows); ++k) {
      stream << fmt::format("{:<{}} {:>15} {:>11.5g}{}\n",
                            value.shape().rank() > 0 ? fmt::format("{}[{}]", name, k) : name, width,
                            detail::format_resolved(value[k], error[k], 8), error[k],
                            blind ? blind_mark : "");
    }
    if (value.size() > most_rows) stream << "...\n";
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const FitResult& result) {
  stream << fmt::format("{}: objective {}, EDM {:.1e}, {} evaluations\n\n",
                        result.converged ? "Converged" : "NOT CONVERGED",
                        detail::format_resolved(result.minimum, 0.1, 10), result.edm,
                        result.evaluations);
  if (!result.start_minima.empty()) {
    stream << detail::inference::starts_at_minimum(result) << " of " << result.start_minima.size()
           << " starts reached this minimum.\n\n";
  }
  std::size_t width = 9;
  for (const std::string& name : result.names) width = std::max(width, name.size());
  std::vector<std::string> values;
  std::size_t value_width = 15;
  for (std::size_t i = 0; i < result.names.size(); ++i)
    value_width = std::max(value_width, values.emplace_back(value_cell(result, i)).size());
  stream << fmt::format("{:<{}} {:>{}} {:>11}", "parameter", width, "value", value_width, "error");
  if (!result.minos.empty()) stream << fmt::format(" {:>12} {:>12}", "MINOS lower", "upper");
  stream << '\n';
  for (std::size_t i = 0; i < result.names.size(); ++i) {
    stream << fmt::format("{:<{}} {:>{}} {:>11.5g}", result.names[i], width, values[i], value_width,
                          result.errors[i]);
    if (const auto found = result.minos.find(result.names[i]); found != result.minos.end()) {
      stream << fmt::format(" {:>12} {:>12}", minos_cell(found->second.lower),
                            minos_cell(found->second.upper));
    }
    if (i < result.blind.size() && result.blind[i]) stream << blind_mark;
    if (!result.has_errors) {
      if (result.at_limit[i]) stream << "  at its limit";
    } else if (result.converged && std::isnan(result.errors[i])) {
      stream << "  undetermined: it has no effect while another is 0 or at its limit";
    } else if (result.at_limit[i]) {
      stream << "  at its limit: the parabolic error is unreliable";
    } else if (i < result.irregular.size() && result.irregular[i]) {
      stream << "  no parabola: the parabolic error is unreliable";
    }
    stream << '\n';
  }
  if (!result.derived.empty()) write_derived(stream, result, width);
  if (result.weighted) stream << "\nThe errors are corrected for the events' weights.\n";
  return stream;
}

}  // namespace knode
