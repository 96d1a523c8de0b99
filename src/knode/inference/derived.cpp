#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/graph_copy.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/derived.hpp>

#include <algorithm>
#include <cmath>

namespace knode {
namespace {

using namespace detail::graph;

// A parameter of the fit that the value depends on.
struct Variable {
  Index in_graph, in_fit;
  double below, above;
};

Variable variable_of(const Parameters& parameters, Index p, const FitResult& fit, Index f) {
  const Parameter& parameter = parameters[p];
  const double best = fit.values[f], error = fit.errors[f];
  const double width = error > 0 && std::isfinite(error) ? error : std::abs(best) + 1e-3;
  // A smaller step would be lost in the rounding of the value.
  const double step = std::max(1e-3 * width, 1e-10 * std::abs(best));
  // The limits apply to the true value, so they cannot bound the shifted value of a blind
  // parameter.
  if (parameter.blind) return {p, f, best - step, best + step};
  return {p, f, std::max(best - step, parameter.min), std::min(best + step, parameter.max)};
}

// Computes the sum over i and j of a[i] covariance[i, j] b[j], for two rows a and b of the slopes.
// A parameter without an error makes only those elements NaN that depend on it.
class Propagation {
 public:
  Propagation(const std::vector<Variable>& variables, const FitResult& fit, const HostArray& slopes)
      : count_(std::ssize(variables)),
        slopes_(slopes),
        products_(HostArray::zeros(slopes.shape())) {
    for (Index k = 0; k < slopes.shape()[0]; ++k) {
      for (Index j = 0; j < count_; ++j) {
        const double slope = slopes[k * count_ + j];
        if (fit.covariance.size() == 0) {
          products_[k * count_ + j] = detail::not_a_number;
          continue;
        }
        const double* row = &fit.covariance.values()[variables[j].in_fit * fit.names.size()];
        for (Index i = 0; i < count_ && slope != 0; ++i)
          products_[k * count_ + i] += row[variables[i].in_fit] * slope;
      }
    }
  }

  double covariance(Index a, Index b) const {
    double sum = 0;
    for (Index i = 0; i < count_; ++i) {
      if (const double slope = slopes_[a * count_ + i]; slope != 0)
        sum += slope * products_[b * count_ + i];
    }
    return sum;
  }

 private:
  Index count_;
  const HostArray& slopes_;  ///< [element, variable]
  HostArray products_;       ///< the slopes times the covariance
};

}  // namespace

DerivedQuantity derive(const std::string& name, const Value& value, const FitResult& fit) {
  const Parameters& parameters = value.graph().parameters();
  const std::vector<bool> used = ancestors(value.graph(), {value});
  std::map<std::string_view, Index> fitted;
  for (Index f = 0; f < std::ssize(fit.names); ++f) fitted[fit.names[f]] = f;
  DerivedQuantity result{name};
  std::vector<double> point = parameters.values();
  std::vector<Variable> variables;
  for (Index p = 0; p < parameters.size(); ++p) {
    const auto found = fitted.find(parameters[p].name);
    if (found == fitted.end() || !used[parameters[p].node]) continue;
    point[p] = fit.values[found->second];
    result.blind |= parameters[p].blind.has_value();
    variables.push_back(variable_of(parameters, p, fit, found->second));
  }

  GraphCopy copy(value.graph());
  copy.set_parameters(point);
  const Value quantity = copy(value);
  Evaluator evaluator(copy.graph());
  const auto read = [&] {
    if (const std::vector<Fault> faults = evaluator.compute({quantity}); !faults.empty()) {
      throw ComputeError(
          detail::text(faults[0].message, ", so '", name, "' has no value or no error",
                       result.blind ? " at the blinded values" : " at the best fit"));
    }
    return evaluator.read(quantity);
  };
  result.value = read();

  const Index size = result.value.size(), count = std::ssize(variables);
  HostArray slopes = HostArray::zeros({size, count});
  for (Index v = 0; v < count; ++v) {
    const auto [p, f, below, above] = variables[v];
    evaluator.set(parameters[p].name, below);
    const HostArray low = read();
    evaluator.set(parameters[p].name, above);
    const HostArray high = read();
    evaluator.set(parameters[p].name, point[p]);
    for (Index k = 0; k < size; ++k) slopes[k * count + v] = (high[k] - low[k]) / (above - below);
  }

  const Propagation propagation(variables, fit, slopes);
  result.error = HostArray::zeros(result.value.shape());
  for (Index k = 0; k < size; ++k)
    result.error[k] = std::sqrt(std::max(propagation.covariance(k, k), 0.0));
  if (size > DerivedQuantity::most_correlated) return result;
  result.covariance = HostArray::zeros({size, size});
  for (Index k = 0; k < size * size; ++k)
    (*result.covariance)[k] = propagation.covariance(k / size, k % size);
  return result;
}

}  // namespace knode
