#include <knode/core/detail/random.hpp>
#include <knode/core/numbers.hpp>
#include <knode/inference/detail/hessian_free.hpp>
#include <knode/inference/detail/step_rules.hpp>

namespace knode::detail::inference {
namespace {

double random_sign(Index variable, Index draw) {
  return uniform(0, variable, static_cast<std::uint32_t>(draw)) < 0.5 ? -1 : 1;
}

class ConjugateGradients {
 public:
  ConjugateGradients(Objective& objective, const Descent& descent, Curvature& curvature)
      : objective_(objective),
        descent_(descent),
        curvature_(curvature),
        n_(std::ssize(curvature.scales)),
        held_(descent.held()) {}

  /// Returns the variables whose gradient is 0 and stays 0 along a random direction. Later
  /// solutions leave those variables out.
  std::vector<Index> find_idle() {
    const Vector& gradient = descent_.point().gradient;
    const auto is_candidate = [&](Index i) { return gradient[i] == 0 && !descent_.box().pins(i); };
    std::vector<Index> idle;
    for (Index i = 0; i < n_; ++i) {
      if (is_candidate(i)) idle.push_back(i);
    }
    if (idle.empty()) return idle;
    Vector direction(n_);
    for (Index i = 0; i < n_; ++i)
      direction[i] = descent_.box().pins(i) ? 0 : (0.5 + uniform(1, i, 0)) * curvature_.scales[i];
    for (const Index i : held_) direction[i] = 0;
    const Vector image = product(direction);
    std::erase_if(idle, [&](Index i) { return image[i] != 0; });
    held_.insert(held_.end(), idle.begin(), idle.end());
    return idle;
  }

  /// Solves H x = b until the square of the residual has fallen by the factor `reduction`. Returns
  /// false if it meets a flat direction, which then takes the place of x.
  bool solve(Vector residual, double reduction, Vector& x) {
    x.assign(n_, 0);
    Vector direction = precondition(residual);
    double square = dot(residual, direction);
    const double enough = reduction * square;
    for (Index left = std::min<Index>(5 * n_, 1000); left > 0 && square > enough; --left) {
      const Vector image = product(direction);
      const double second = dot(direction, image);
      const double length = sum_of(0, n_, [&](Index i) {
        // A pinned variable has the scale 0.
        const double in_scales = direction[i] == 0 ? 0 : direction[i] / curvature_.scales[i];
        return in_scales * in_scales;
      });
      if (!(second > 1e-9 * length)) {
        x = direction;
        return false;
      }
      add_multiple(x, square / second, direction);
      add_multiple(residual, -square / second, image);
      Vector next = precondition(residual);
      const double before = std::exchange(square, dot(residual, next));
      add_multiple(next, square / before, direction);
      direction = std::move(next);
    }
    return true;
  }

 private:
  Vector precondition(const Vector& residual) const {
    if (std::optional<Vector> result = descent_.metric().times(residual, held_)) return *result;
    Vector result(n_);
    for (Index i = 0; i < n_; ++i) result[i] = descent_.metric().diagonal(i) * residual[i];
    for (const Index i : held_) result[i] = 0;
    return result;
  }

  // Returns the product of the Hessian with a direction, by a central difference. Beside a limit,
  // the centre of the difference moves inside. If even a shorter difference meets an invalid point,
  // the product is NaN.
  Vector product(const Vector& direction) {
    const Box& box = descent_.box();
    const Vector& x = descent_.point().x;
    double step = infinity;
    for (Index i = 0; i < n_; ++i) {
      const double move =
          std::max(curvature_.relative_step * curvature_.scales[i], 1e-11 * std::abs(x[i]));
      if (direction[i] != 0)
        step = std::min(step, std::min(move, longest_move(box.lower[i], box.upper[i])) /
                                  std::abs(direction[i]));
    }
    Vector image(n_, not_a_number);
    for (int tries = 0; tries < 3 && !all_finite(image); ++tries, step /= 100) {
      probe_.clear();
      probe_.add(curvature_.id, x);
      probe_.add(curvature_.id, x);
      const std::span<double> ahead = probe_.x(0), behind = probe_.x(1);
      for (Index i = 0; i < n_; ++i) {
        if (direction[i] == 0) continue;
        const double move = step * direction[i], margin = 1.5 * std::abs(move);
        const double centre = std::clamp(x[i], box.lower[i] + margin, box.upper[i] - margin);
        ahead[i] = centre + move;
        behind[i] = centre - move;
      }
      probe_.run(objective_);
      curvature_.evaluations += 2;
      if (!probe_.valid(0) || !probe_.valid(1)) continue;
      const std::span<const double> high = probe_.gradient(0), low = probe_.gradient(1);
      for (Index i = 0; i < n_; ++i) image[i] = (high[i] - low[i]) / (2 * step);
    }
    return image;
  }

  Objective& objective_;
  const Descent& descent_;
  Curvature& curvature_;
  Index n_;
  std::vector<Index> held_;
  Probe probe_;
};

// Returns the mean squares of the scaled Hessian's products with some vectors of random signs. The
// result is empty if no such step is valid.
Vector squared_row_lengths(Objective& objective, const CurvatureRequest& request, Index round) {
  constexpr Index count = 6;
  constexpr double step = 0.03;  // in scales: so long that a kink at the start does no harm
  const auto& [point, box, curvature] = request;
  const Index n = std::ssize(point.x);
  Probe probe;
  for (Index k = 0; k < count; ++k) {
    const std::span<double> x = probe.x(probe.add(curvature.id, point.x));
    for (Index i = 0; i < n; ++i) {
      const double move = random_sign(i, round * count + k) * step * curvature.scales[i];
      const bool fits = x[i] + move > box.lower[i] && x[i] + move < box.upper[i];
      x[i] = std::clamp(x[i] + (fits ? move : -move), box.lower[i], box.upper[i]);
    }
  }
  probe.run(objective);
  curvature.evaluations += count;
  Vector squares(n);
  double valid = 0;
  for (Index k = 0; k < count; ++k) {
    if (!probe.valid(k)) continue;
    ++valid;
    const std::span<const double> gradient = probe.gradient(k);
    for (Index i = 0; i < n; ++i) {
      const double change = (gradient[i] - point.gradient[i]) * curvature.scales[i] / step;
      squares[i] += change * change;
    }
  }
  for (double& square : squares) square /= valid;
  return valid > 0 ? squares : Vector();
}

}  // namespace

// Ruiz's iteration, with the lengths estimated as by Bradley and Murray.
Vector equilibrate(Objective& objective, const CurvatureRequest& request) {
  constexpr Index most_rounds = 12;
  const auto& [point, box, curvature] = request;
  const Index n = std::ssize(point.x);
  for (Index round = 0, changed = 1; round < most_rounds && changed > 0; ++round) {
    const Vector squares = squared_row_lengths(objective, request, round);
    changed = 0;
    for (Index i = 0; i < n; ++i) {
      if (box.pins(i) || (!squares.empty() && squares[i] == 0)) continue;
      const double factor =
          squares.empty() ? 0.01 : std::clamp(std::sqrt(2 / std::sqrt(squares[i])), 1e-8, 1e4);
      const double before = curvature.scales[i];
      const double after = curvature.scales[i] = std::max(
          std::min(factor * before, box.upper[i] - box.lower[i]), 1e-11 * std::abs(point.x[i]));
      changed += after > 3 * before || before > 3 * after ? 1 : 0;
    }
  }
  Vector diagonal(n);
  for (Index i = 0; i < n; ++i)
    diagonal[i] = box.pins(i) ? 0 : curvature.scales[i] * curvature.scales[i] / 2;
  return diagonal;
}

Examination examine(Objective& objective, const Descent& descent, Curvature& curvature) {
  const Index n = std::ssize(curvature.scales);
  ConjugateGradients solver(objective, descent, curvature);
  Examination result{solver.find_idle()};
  Vector random(n), downhill(n), solution;
  for (Index i = 0; i < n; ++i) {
    if (descent.box().pins(i)) continue;
    random[i] = random_sign(i, 0) * (0.5 + uniform(2, i, 0)) / curvature.scales[i];
    downhill[i] = -descent.point().gradient[i];
  }
  // Any one direction holds about 1 / n of the random right-hand side, so the residual must fall
  // far below that.
  const bool is_definite = solver.solve(random, 1e-4 / static_cast<double>(n), solution) &&
                           solver.solve(downhill, 1e-6, solution);
  (is_definite ? result.newton_step : result.flat) = std::move(solution);
  return result;
}

}  // namespace knode::detail::inference
