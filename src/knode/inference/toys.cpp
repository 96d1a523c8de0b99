#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/toy_fits.hpp>
#include <knode/inference/warnings.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::inference;

// Of the finite ones among the numbers of the toys that converged.
template <class Number>
ToyResult::Spread spread_of(const ToyResult& result, Number number) {
  ToyResult::Spread spread;
  double squares = 0;
  for (Index toy = 0; toy < std::ssize(result.converged); ++toy) {
    const double x = number(toy), step = x - spread.mean;
    if (!result.converged[toy] || !std::isfinite(x)) continue;
    spread.mean += step / static_cast<double>(++spread.count);
    squares += step * (x - spread.mean);
  }
  if (spread.count == 0) spread.mean = not_a_number;
  spread.width =
      spread.count > 1 ? std::sqrt(squares / static_cast<double>(spread.count - 1)) : not_a_number;
  return spread;
}

}  // namespace

Index ToyResult::failed() const { return std::count(converged.begin(), converged.end(), false); }

ToyResult::Spread ToyResult::spread(Index parameter) const {
  return spread_of(*this, [&](Index toy) { return values[toy * std::ssize(names) + parameter]; });
}

ToyResult::Spread ToyResult::pulls(Index parameter) const {
  return spread_of(*this, [&](Index toy) {
    const Index at = toy * std::ssize(names) + parameter;
    return (values[at] - truth[parameter]) / errors[at];
  });
}

ToyResult toys(const Graph& graph, const ToyOptions& options) {
  require(options.count >= 1, "the number of toys must be at least 1, not ", options.count);
  const Variables variables(graph, {}, true);
  const Index n = variables.size(), width = 2 * n + 2;
  const Campaign campaign("toys", static_cast<double>(options.count), width);
  ToyFits source(graph, variables, variables.start, options.count, options);
  // One toy that converges gives all others their first guess at the covariance.
  constexpr Index attempts = 3;
  for (Index toy = 0; toy < std::min(attempts, options.count); ++toy) {
    if (source.fitter().calibrate(0, source.draw(toy, 1)).converged()) break;
  }

  std::vector<bool> blind;
  Vector origin, truth;
  for (Index v = 0; v < n; ++v) {
    blind.push_back(variables.offsets[v] != 0);
    origin.push_back(blind[v] ? variables.start[v] : 0);
    truth.push_back(variables.start[v] - origin[v]);
  }
  const Vector rows =
      campaign.run(options, source.batch(), [&](Index first, Index count, std::span<double> out) {
        const Fits fits = source.fitter().fit(
            source.draw(first, count), {},
            options.errors ? BatchFitter::Check::errors : BatchFitter::Check::trust);
        auto next = out.begin();
        for (Index k = 0; k < count; ++k) {
          for (Index v = 0; v < n; ++v) *next++ = fits.points[k * n + v] - origin[v];
          next = options.errors ? std::copy_n(&fits.errors[k * n], n, next)
                                : std::fill_n(next, n, not_a_number);
          *next++ = fits.values[k];
          *next++ = fits.converged[k] ? 1 : 0;
        }
      });
  if (options.inspect) options.inspect(source.evaluator());

  ToyResult result{variables.names, truth, HostArray::zeros({options.count, n}),
                   HostArray::zeros({options.count, n})};
  for (Index toy = 0; toy < options.count; ++toy) {
    const double* row = &rows[toy * width];
    std::copy_n(row, n, &result.values[toy * n]);
    std::copy_n(row + n, n, &result.errors[toy * n]);
    result.minimum.push_back(row[2 * n]);
    result.converged.push_back(row[2 * n + 1] != 0);
  }
  result.blind = blind;
  result.warnings = toy_warnings(graph);
  return result;
}

}  // namespace knode
