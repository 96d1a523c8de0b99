#include <knode/inference/detail/hessian.hpp>
#include <knode/inference/detail/search.hpp>
#include <knode/inference/detail/weights.hpp>

namespace knode::detail::inference {
namespace {

void scale_all(std::span<double> values, double factor) {
  for (double& value : values) value *= factor;
}

Point evaluate_as(Weighting weighting, Evaluator& evaluator, const Vector& x) {
  evaluator.set_weighting(weighting);
  GraphObjective objective(evaluator);
  Probe probe;
  probe.add(0, x);
  probe.run(objective);
  return probe[0];
}

Matrix score_hessian(Evaluator& evaluator, const Problem& problem, Minimum& minimum,
                     double factor) {
  const Index n = std::ssize(minimum.point);
  evaluate_as(Weighting::anchor, evaluator, minimum.point);
  Point centre = evaluate_as(Weighting::scores, evaluator, minimum.point);
  scale_all(centre.gradient, factor * factor);

  Curvature curvature{.id = problem.id, .evaluations = 2};
  for (Index i = 0; i < n; ++i) {
    const double variance = minimum.covariance[i * n + i];
    curvature.scales.push_back(variance > 0 ? std::sqrt(variance / factor) : 1);
  }
  const Box box{problem.lower, problem.upper};
  const CurvatureRequest request{centre, box, curvature};
  GraphObjective objective(evaluator);
  // With this factor, the objective rises by 1 over a true sigma, from which the steps are chosen.
  ScaledObjective scaled(objective, factor * factor);
  measure_curvature(scaled, {&request, 1}, Differences::central);
  scale_all(curvature.hessian.values, 1 / (factor * factor));
  evaluator.set_weighting(Weighting::likelihood);
  minimum.evaluations += curvature.evaluations;
  return curvature.hessian;
}

}  // namespace

double guessed_factor(Evaluator& evaluator, const Problem& problem) {
  Vector step = guessed_scales(problem.start, {problem.lower, problem.upper}),
         moved = problem.start;
  for (std::size_t i = 0; i < step.size(); ++i) {
    step[i] *= moved[i] + 1e-3 * step[i] <= problem.upper[i] ? 1e-3 : -1e-3;
    moved[i] += step[i];
  }
  const auto curvature = [&](Weighting weighting) {
    return dot(evaluate_as(weighting, evaluator, moved).gradient, step) -
           dot(evaluate_as(weighting, evaluator, problem.start).gradient, step);
  };
  evaluate_as(Weighting::anchor, evaluator, problem.start);
  const double of_scores = curvature(Weighting::scores);
  const double factor = std::abs(curvature(Weighting::likelihood) / of_scores);
  return std::isnormal(factor) ? factor : 1;
}

std::vector<double> corrected_covariance(Evaluator& evaluator, const Problem& problem,
                                         Minimum& minimum, double factor) {
  const Matrix scores = score_hessian(evaluator, problem, minimum, factor);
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

}  // namespace knode::detail::inference
