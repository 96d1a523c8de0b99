#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/toy_fits.hpp>
#include <knode/inference/warnings.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::inference;

// Returns the mean and the standard deviation of number(toy), over the toys that converged and
// whose number is finite.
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

// Returns the parameters that are free in the truth or in the fits. A parameter that only the fits
// fix stays a variable, because the centre of its constraint is a part of each toy's data.
Variables variables_of(const Graph& graph, const ToyOptions& options) {
  graph::GraphCopy fitted(graph);
  fitted.copy_objective();
  apply_fit_settings(options, fitted.graph().parameters());
  return {fitted.graph(), {}, true};
}

std::vector<Index> pinned_variables(const Parameters& parameters, const Variables& variables,
                                    const ToyOptions& options) {
  std::vector<bool> is_fixed(parameters.size());
  for (const std::string& name : options.fit_fixed) {
    require(std::ranges::count(options.fit_free, name) == 0, "the parameter '", name,
            "' cannot be both fixed and free in the fits");
    for (const Index p : parameters.find(name)) is_fixed[p] = true;
  }
  std::vector<Index> pinned;
  for (Index v = 0; v < variables.size(); ++v) {
    if (is_fixed[variables.positions[v]]) pinned.push_back(v);
  }
  return pinned;
}

Vector repeated(const Vector& row, Index count) {
  Vector rows;
  for (Index k = 0; k < count; ++k) rows.insert(rows.end(), row.begin(), row.end());
  return rows;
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
  const Variables variables = variables_of(graph, options);
  const std::vector<Index> pinned = pinned_variables(graph.parameters(), variables, options);
  ToyResult result;
  Vector truth, origin;
  std::vector<Index> free;
  for (Index v = 0; v < variables.size(); ++v) {
    truth.push_back(graph.parameters()[variables.positions[v]].value);
    origin.push_back(variables.offsets[v] != 0 ? truth[v] : 0);
    if (std::ranges::binary_search(pinned, v)) continue;
    free.push_back(v);
    result.names.push_back(variables.names[v]);
    result.truth.push_back(truth[v] - origin[v]);
  }
  result.blind = variables.are_blind(free);

  const Index all = variables.size(), n = std::ssize(free);
  ToyFits source(graph, variables, truth, options.count, options);
  const Index width = 2 * n + 2 + source.saved_width();
  const Campaign campaign("toys", static_cast<double>(options.count), width);
  // One toy that converges gives all others their first guess at the covariance.
  constexpr Index attempts = 3;
  for (Index toy = 0; toy < std::min(attempts, options.count); ++toy) {
    source.draw(toy, 1);
    if (source.fitter().calibrate(0, variables.start, pinned).converged()) break;
  }

  const Vector rows =
      campaign.run(options, source.batch(), [&](Index first, Index count, std::span<double> out) {
        source.draw(first, count);
        source.save(out, width);
        const Fits fits = source.fitter().fit(
            repeated(variables.start, count), pinned,
            options.errors ? BatchFitter::Check::errors : BatchFitter::Check::trust);
        for (Index k = 0; k < count; ++k) {
          auto next = out.begin() + k * width;
          for (const Index v : free) *next++ = fits.points[k * all + v] - origin[v];
          for (const Index v : free)
            *next++ = options.errors ? fits.errors[k * all + v] : not_a_number;
          *next++ = fits.values[k];
          *next++ = fits.converged[k] ? 1 : 0;
        }
      });
  if (options.inspect) options.inspect(source.evaluator());

  result.values = result.errors = HostArray::zeros({options.count, n});
  for (Index toy = 0; toy < options.count; ++toy) {
    const double* row = &rows[toy * width];
    for (Index v = 0; v < n; ++v) {
      result.values[toy * n + v] = row[v];
      result.errors[toy * n + v] = row[n + v];
    }
    result.minimum.push_back(row[2 * n]);
    result.converged.push_back(row[2 * n + 1] != 0);
  }
  result.data = source.saved(rows, width, {options.count});
  result.warnings = toy_warnings(graph);
  std::ranges::move(truth_warnings(graph), std::back_inserter(result.warnings));
  return result;
}

}  // namespace knode
