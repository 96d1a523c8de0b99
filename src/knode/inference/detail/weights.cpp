#include <knode/inference/detail/hessian.hpp>
#include <knode/inference/detail/weights.hpp>

namespace knode::detail {
namespace {

void scale_all(std::span<double> values, double factor) {
  for (double& value : values) value *= factor;
}

Matrix score_hessian(Evaluator& evaluator, const Problem& problem, Minimum& minimum) {
  const Index n = std::ssize(minimum.point);
  GraphObjective objective(evaluator);
  const auto evaluate_as = [&](Weighting weighting) {
    evaluator.set_weighting(weighting);
    Probe probe;
    probe.add(problem.id, minimum.point);
    probe.run(objective);
    return probe[0];
  };
  evaluate_as(Weighting::anchor);
  const Point centre = evaluate_as(Weighting::scores);

  Curvature curvature{.id = problem.id, .evaluations = 2};
  for (Index i = 0; i < n; ++i) {
    const double variance = minimum.covariance[i * n + i];
    curvature.scales.push_back(variance > 0 ? std::sqrt(variance) : 1);
  }
  const Box box{problem.lower, problem.upper};
  const CurvatureRequest request{centre, box, curvature};
  measure_curvature(objective, {&request, 1}, Differences::central);
  evaluator.set_weighting(Weighting::likelihood);
  minimum.evaluations += curvature.evaluations;
  return curvature.hessian;
}

}  // namespace

std::vector<double> corrected_covariance(Evaluator& evaluator, const Problem& problem,
                                         Minimum& minimum) {
  const Matrix scores = score_hessian(evaluator, problem, minimum);
  // A variable without effect has a row of NaN, and keeps it.
  Matrix known(scores.size, minimum.covariance), corrected = known;
  std::ranges::replace_if(
      known.values, [](double x) { return std::isnan(x); }, 0);
  for (Index i = 0; i < scores.size; ++i) {
    const Vector row = multiply(scores, known.row(i));
    for (Index j = 0; j <= i; ++j) {
      if (!std::isnan(corrected(i, j)))
        corrected(i, j) = corrected(j, i) = dot(row, known.row(j)) / 2;
    }
  }
  return corrected.values;
}

void ScaledObjective::evaluate(std::span<const Index> ids, std::span<const double> points,
                               std::span<double> values, std::span<double> gradients) {
  objective_.evaluate(ids, points, values, gradients);
  scale_all(values, factor_);
  scale_all(gradients, factor_);
}

Minimum scaled(Minimum minimum, double factor) {
  minimum.value *= factor;
  minimum.edm *= factor;
  scale_all(minimum.gradient, factor);
  scale_all(minimum.covariance, 1 / factor);
  return minimum;
}

}  // namespace knode::detail
