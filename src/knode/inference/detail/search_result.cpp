// The result of a Search, with the cause of a failure.

#include <knode/inference/detail/search.hpp>

namespace knode::detail::inference {

void diagnose_runaway(Minimum& minimum, const Problem& problem) {
  if (minimum.converged() || minimum.cause == Minimum::Cause::no_effect) return;
  double farthest = 1e3;
  for (Index i = 0; i < std::ssize(problem.start); ++i) {
    const double start = problem.start[i], move = minimum.point[i] - start;
    const Vector& limits = move > 0 ? problem.upper : problem.lower;
    // A start of 0 says nothing about the size of a variable.
    const double factor = std::abs(move) / (start == 0 ? 1e9 : std::abs(start));
    if (!(factor > farthest) || (!limits.empty() && std::isfinite(limits[i]))) continue;
    farthest = factor;
    minimum.cause = Minimum::Cause::runaway;
    minimum.culprit = i;
  }
}

void Search::diagnose_invalid_region(Minimum& minimum) const {
  minimum.invalid_point = descent_.invalid_point();
  if (!minimum.invalid_point.empty()) minimum.cause = Minimum::Cause::invalid_region;
}

void Search::explain(Minimum& minimum) const {
  using Cause = Minimum::Cause;
  if (minimum.outcome == Outcome::undetermined) {
    minimum.culprit = culprit_;
    const bool has_effect = curvature_.diagonal[culprit_] != 0 || point().gradient[culprit_] != 0;
    if (!probe_steps_.empty() || !has_effect) {
      minimum.cause =
          has_effect || start_gradient_[culprit_] != 0 ? Cause::runaway : Cause::no_effect;
      return;
    }
    const auto share = [&](Index i) {
      return std::abs(flat_direction_[i]) * std::sqrt(std::abs(curvature_.diagonal[i]));
    };
    for (Index i = 0; i < size_; ++i) {
      if (i != culprit_ && share(i) > 0.05 * share(culprit_)) minimum.partners.push_back(i);
    }
    if (minimum.partners.empty()) return diagnose_invalid_region(minimum);
    minimum.cause = Cause::degenerate;
    // Differences across a kink see only its huge curvature, and none in the other directions.
    if (!curvature_.is_irregular.empty() && curvature_.is_irregular[culprit_] &&
        curvature_.is_irregular[minimum.partners[0]]) {
      minimum.outcome = Outcome::stalled;
      minimum.cause = Cause::unknown;
      minimum.culprit = -1;
      minimum.partners.clear();
    }
    return;
  }
  if (is_noisy()) {
    minimum.cause = Cause::rounding;
  } else if (minimum.outcome == Outcome::stalled) {
    diagnose_invalid_region(minimum);
  }
}

Minimum Search::take_result() {
  Minimum minimum{.outcome = outcome_.value_or(Outcome::stalled),
                  .point = point().x,
                  .gradient = point().gradient,
                  .value = point().value,
                  .edm = descent_.edm(),
                  .evaluations = evaluations_ + curvature_.evaluations + gauss_newton_.evaluations};
  if (!minimum.converged() && minimum.outcome != Outcome::invalid_start) explain(minimum);
  for (Index i = 0; i < size_; ++i) {
    const double lower = limits().lower[i], upper = limits().upper[i];
    const bool is_known = minimum.converged() && !is_idle(i);
    const double error = is_known ? std::sqrt(2 * descent_.metric().diagonal(i)) : 0;
    const double distance = std::min(point().x[i] - lower, upper - point().x[i]);
    minimum.at_limit.push_back(
        lower < upper && (descent_.holds(i) || distance <= 0.01 * std::min(error, upper - lower)));
  }
  if (!options_.covariance) return minimum;
  if (!minimum.converged()) {
    minimum.covariance.assign(size_ * size_, not_a_number);
    return minimum;
  }
  minimum.is_irregular = is_irregular_;
  Matrix covariance = descent_.take_metric().to_matrix();
  for (double& element : covariance.values) element *= 2;
  for (const Index i : idle_variables()) {
    for (Index j = 0; j < size_; ++j) covariance(i, j) = covariance(j, i) = not_a_number;
  }
  minimum.covariance = std::move(covariance.values);
  return minimum;
}

}  // namespace knode::detail::inference
