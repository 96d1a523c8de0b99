#include <knode/core/numbers.hpp>
#include <knode/inference/detail/step_rules.hpp>
#include <knode/inference/detail/trust_region.hpp>

namespace knode::detail::inference {
namespace {

constexpr double least_damping = 1e-100, most_damping = 1e16;
// If the predicted decrease is less than this, BFGS does as well and needs no more matrices.
constexpr double near = 0.01;

}  // namespace

// Marquardt's damping is scaled by the diagonal, so 1 halves a step of independent variables.
// Levenberg's is scaled by the stiffest variable, and has to start far lower to let others move.
TrustRegion::TrustRegion(Point start, Box box, Damping kind)
    : point_(std::move(start)),
      box_(std::move(box)),
      kind_(kind),
      weights_(point_.x.size()),
      damping_(kind == Damping::marquardt ? 1 : 1e-3) {
  for (const double x : point_.x) radii_.push_back(x == 0 ? infinity : std::abs(x) / 2);
}

bool TrustRegion::contains(const Vector& step) const {
  for (std::size_t i = 0; i < step.size(); ++i) {
    if (std::abs(step[i]) > radii_[i]) return false;
  }
  return true;
}

void TrustRegion::weigh_variables() {
  const auto size_of = [&](Index i) { return std::max(std::abs(point_.x[i]), radii_[i]); };
  for (Index i = 0, is_first = stiffness_ == 0; is_first && i < matrix_.size; ++i) {
    if (std::isfinite(radii_[i]))
      stiffness_ = std::max(stiffness_, std::abs(matrix_(i, i)) * size_of(i) * size_of(i));
  }
  for (Index i = 0; i < matrix_.size; ++i) {
    // A variable that loses its effect stays damped for a few steps.
    weights_[i] = kind_ == Damping::levenberg && std::isfinite(radii_[i])
                      ? stiffness_ / size_of(i) / size_of(i)
                      : std::max(weights_[i] / 2, std::abs(matrix_(i, i)));
  }
}

void TrustRegion::set_matrix(Matrix matrix) {
  matrix_ = std::move(matrix);
  weigh_variables();
  const std::optional<Vector> newton = solve(0);
  if (newton && predicted_gain(*newton) < near) {
    state_ = State::finished;
    return;
  }
  choose_step();
}

double TrustRegion::predicted_gain(const Vector& step) const {
  return -dot(point_.gradient, step) - dot(step, multiply(matrix_, step)) / 2;
}

// Returns a step towards the minimum of the damped parabola. When a variable meets the edge of the
// region, it is held there and the others go on. While the objective can still fall by much, a step
// ends short of a limit, since a yield that fell to 0 would take all effect from its shape. The
// result is empty if the matrix is not positive definite.
std::optional<Vector> TrustRegion::solve(double damping) const {
  const Index n = matrix_.size;
  Vector step(n), low(n), high(n);
  std::vector<Index> free;
  for (Index i = 0; i < n; ++i) {
    const double radius = std::min(radii_[i], longest_move(box_.lower[i], box_.upper[i]));
    const auto room = [&](double limit) {
      const double distance = limit - point_.x[i];
      return std::abs(distance * point_.gradient[i]) < 1 ? distance : 0.9 * distance;
    };
    low[i] = std::max(-radius, room(box_.lower[i]));
    high[i] = std::min(radius, room(box_.upper[i]));
    if (box_.pins(i) || box_.holds(i, point_)) continue;
    if (matrix_(i, i) != 0 || (damping > 0 && weights_[i] > 0)) free.push_back(i);
  }
  for (int round = 0; round < 20 && !free.empty(); ++round) {
    Matrix block = matrix_.block(free);
    Vector move;
    for (Index k = 0; k < block.size; ++k) {
      const Index i = free[k];
      block(k, k) += damping * weights_[i] + 1e-13 * std::abs(block(k, k));
      move.push_back(-point_.gradient[i] - dot(matrix_.row(i), step) -
                     damping * weights_[i] * step[i]);
    }
    const Cholesky factor(std::move(block));
    if (!factor) return std::nullopt;
    move = factor.solve(std::move(move));
    const auto reach = [&](std::size_t k) {
      const Index i = free[k];
      return move[k] == 0 ? infinity : ((move[k] > 0 ? high[i] : low[i]) - step[i]) / move[k];
    };
    double fraction = 1;
    for (std::size_t k = 0; k < free.size(); ++k) fraction = std::min(fraction, reach(k));
    std::vector<Index> inside;
    for (std::size_t k = 0; k < free.size(); ++k) {
      if (reach(k) > 1.01 * fraction) inside.push_back(free[k]);
      step[free[k]] += fraction * move[k];
    }
    if (fraction == 1) break;
    free = std::move(inside);
  }
  return step;
}

void TrustRegion::choose_step() {
  state_ = State::finished;
  std::optional<Vector> step = solve(damping_);
  if (!step) {
    // Just enough damping would leave the matrix almost singular, so it gets a little more.
    while (damping_ < most_damping && !solve(damping_))
      damping_ = std::max(4 * damping_, kind_ == Damping::marquardt ? 1e-6 : 0);
    step = solve(damping_ *= 2);
  }
  if (!step || damping_ > most_damping) return;
  step_ = std::move(*step);
  trial_ = point_.x;
  for (std::size_t i = 0; i < trial_.size(); ++i) {
    const double limit = step_[i] > 0 ? box_.upper[i] : box_.lower[i];
    const bool lands = std::abs(step_[i]) > 0.99 * std::abs(limit - trial_[i]);
    trial_[i] = lands ? limit : trial_[i] + step_[i];
  }
  if (predicted_gain(step_) > rounding_of(point_.value) && trial_ != point_.x)
    state_ = State::searching;
}

void TrustRegion::advance(Point trial) {
  const double gain = point_.value - trial.value;
  const double ratio = trial.valid() ? gain / predicted_gain(step_) : -1;
  if (!(ratio > 0.01)) {
    damping_ *= growth_;
    growth_ *= 2;
    for (std::size_t i = 0; i < step_.size(); ++i) {
      if (std::abs(step_[i]) > radii_[i] / 2) radii_[i] /= 2;
    }
    return choose_step();
  }
  // This is Nielsen's rule, but the damping falls faster if the prediction was very good.
  const double factor =
      std::abs(ratio - 1) < 0.05 ? 0.1 : std::max(1 - std::pow(2 * ratio - 1, 3), 1.0 / 3);
  damping_ = std::max(damping_ * factor, least_damping);
  growth_ = 2;
  for (std::size_t i = 0; i < step_.size() && ratio > 0.5; ++i)
    radii_[i] = std::max(radii_[i], 2 * std::abs(step_[i]));
  point_ = std::move(trial);
  small_gains_ = gain < near / 100 ? small_gains_ + 1 : 0;
  state_ = small_gains_ < 5 ? State::needs_matrix : State::finished;
}

}  // namespace knode::detail::inference
