#include <knode/core/numbers.hpp>
#include <knode/inference/detail/shear.hpp>

namespace knode::detail::inference {

Shear::Shear(Objective& objective, const Problem& problem, const Point& point, const Box& box,
             const Matrix& hessian)
    : objective_(objective), id_(problem.id), origin_(point.x), box_(box) {
  constexpr double weak_pivot = 1e-4;
  for (Index i = 0; i < hessian.size; ++i) {
    if (hessian(i, i) > 0 && !box.holds(i, point)) strong_.push_back(i);
  }
  // A weak variable keeps its limits, so those that have any come last.
  std::stable_partition(strong_.begin(), strong_.end(), [&](Index i) {
    return std::isinf(box.lower[i]) && std::isinf(box.upper[i]);
  });
  Cholesky factor(hessian.block(strong_), weak_pivot);
  while (!factor) {
    const auto failed = strong_.begin() + factor.failed_pivot();
    weak_.push_back({*failed, Vector(hessian.size), hessian(*failed, *failed)});
    strong_.erase(failed);
    factor = Cholesky(hessian.block(strong_), weak_pivot);
  }
  for (Weak& weak : weak_) {
    Vector moves;
    for (const Index i : strong_) moves.push_back(-hessian(i, weak.variable));
    moves = factor.solve(std::move(moves));
    for (std::size_t k = 0; k < strong_.size(); ++k) weak.followers[strong_[k]] = moves[k];
  }
}

Problem Shear::problem() const {
  Problem problem{origin_, box_.lower, box_.upper, {}, id_};
  for (const Index i : strong_) {
    problem.lower[i] = -infinity;
    problem.upper[i] = infinity;
  }
  return problem;
}

void Shear::to_original_variables(std::span<double> point) const {
  for (const Weak& weak : weak_)
    add_multiple(point, point[weak.variable] - origin_[weak.variable], weak.followers);
}

void Shear::evaluate(std::span<const Index> ids, std::span<const double> points,
                     std::span<double> values, std::span<double> gradients) {
  const std::size_t n = origin_.size();
  Vector original(points.begin(), points.end());
  std::vector<bool> is_outside(ids.size());
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const auto x = std::span(original).subspan(row * n, n);
    to_original_variables(x);
    is_outside[row] = std::ranges::any_of(
        strong_, [&](Index i) { return !(box_.lower[i] <= x[i] && x[i] <= box_.upper[i]); });
    if (is_outside[row]) std::ranges::copy(origin_, x.begin());
  }
  objective_.evaluate(ids, original, values, gradients);
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const auto gradient = gradients.subspan(row * n, n);
    for (const Weak& weak : weak_) gradient[weak.variable] += dot(weak.followers, gradient);
    if (is_outside[row]) values[row] = not_a_number;
  }
}

Minimum Shear::restore(Minimum minimum) const {
  // Rounding alone leaves a direction that is exactly flat with far less curvature than this.
  constexpr double most_inflation = 1e20;
  const Index n = std::ssize(origin_);
  Matrix covariance(n, std::move(minimum.covariance));
  to_original_variables(minimum.point);
  for (const auto& [k, followers, second] : weak_) {
    minimum.gradient[k] -= dot(followers, minimum.gradient);
    if (minimum.converged() && !minimum.at_limit[k] && covariance(k, k) * second > most_inflation)
      minimum.outcome = Minimum::Outcome::undetermined;
    for (const Index i : strong_) add_multiple(covariance.row(i), followers[i], covariance.row(k));
    for (Index j = 0; j < n; ++j) {
      for (const Index i : strong_) covariance(j, i) += followers[i] * covariance(j, k);
    }
  }
  minimum.covariance = std::move(covariance.values);
  return minimum;
}

}  // namespace knode::detail::inference
