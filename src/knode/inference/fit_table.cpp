#include <knode/inference/fit.hpp>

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

}  // namespace

std::ostream& operator<<(std::ostream& stream, const FitResult& result) {
  stream << fmt::format("{}: objective {:.10g}, EDM {:.1e}, {} evaluations\n\n",
                        result.converged ? "Converged" : "NOT CONVERGED", result.minimum,
                        result.edm, result.evaluations);
  std::size_t width = 9;
  for (const std::string& name : result.names) width = std::max(width, name.size());
  stream << fmt::format("{:<{}} {:>15} {:>11}", "parameter", width, "value", "error");
  if (!result.minos.empty()) stream << fmt::format(" {:>12} {:>12}", "MINOS lower", "upper");
  stream << '\n';
  for (std::size_t i = 0; i < result.names.size(); ++i) {
    stream << fmt::format("{:<{}} {:>15.8g} {:>11.5g}", result.names[i], width, result.values[i],
                          result.errors[i]);
    if (const auto found = result.minos.find(result.names[i]); found != result.minos.end()) {
      stream << fmt::format(" {:>12} {:>12}", minos_cell(found->second.lower),
                            minos_cell(found->second.upper));
    }
    if (result.converged && std::isnan(result.errors[i])) {
      stream << "  undetermined: it has no effect while another is at its limit";
    } else if (result.at_limit[i]) {
      stream << "  at its limit: the parabolic error is unreliable";
    }
    stream << '\n';
  }
  if (result.weighted) stream << "\nThe errors are corrected for the events' weights.\n";
  return stream;
}

}  // namespace knode
