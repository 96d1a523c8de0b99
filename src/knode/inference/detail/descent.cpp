#include <knode/core/numbers.hpp>
#include <knode/inference/detail/descent.hpp>

#include <utility>

namespace knode::detail::inference {
namespace {

constexpr double sufficient_decrease = 1e-4, still_steep = 0.9;  // Wolfe's constants

Vector difference(const Vector& a, const Vector& b) {
  Vector result(a.size());
  std::ranges::transform(a, b, result.begin(), std::minus());
  return result;
}

}  // namespace

std::optional<Matrix> conditioned(Matrix inverse, const std::vector<Index>& fixed) {
  for (const Index k : fixed) {
    const Vector row(inverse.row(k).begin(), inverse.row(k).end());
    if (row[k] == 0) continue;
    if (!(row[k] > 0)) return std::nullopt;
    for (Index i = 0; i < inverse.size; ++i) {
      for (Index j = 0; j < inverse.size; ++j) {
        inverse(i, j) = i == k || j == k ? 0 : inverse(i, j) - row[i] * row[j] / row[k];
      }
    }
  }
  return inverse;
}

void Descent::restart(Matrix inverse) {
  inverse_ = std::move(inverse);
  choose_direction();
}

void Descent::escape(Matrix inverse, Vector step, int shortenings) {
  inverse_ = std::move(inverse);
  begin_search(std::move(step));
  most_shortenings_ = shortenings;
  kind_ = Kind::escape;
}

void Descent::sidestep(Vector step) {
  begin_search(std::move(step));
  most_shortenings_ = 0;
  kind_ = Kind::sidestep;
  try_step(1);
}

bool Descent::holds(Index i) const {
  const double x = point_.x[i], downhill = -point_.gradient[i];
  if (box_.pins(i) || downhill == 0) return false;
  const double gain_left = (limit_towards(i, downhill) - x) * downhill;
  return gain_left <= 0 || (edges_[i] == x && gain_left < 1e-7);
}

// -H g, less the part that would move the held variables: H_:A (H_AA)^-1 (H g)_A.
std::optional<Vector> Descent::newton_direction(const std::vector<Index>& held) const {
  Vector direction = multiply(inverse_, point_.gradient);
  if (!held.empty()) {
    const Cholesky block(inverse_.block(held));
    if (!block) return std::nullopt;
    Vector excess;
    for (const Index i : held) excess.push_back(direction[i]);
    excess = block.solve(std::move(excess));
    for (Index j = 0; j < inverse_.size; ++j) {
      for (Index k = 0; k < std::ssize(held); ++k) direction[j] -= inverse_(j, held[k]) * excess[k];
    }
    for (const Index i : held) direction[i] = 0;
  }
  for (double& component : direction) component = -component;
  return direction;
}

void Descent::choose_direction() {
  state_ = State::stalled;
  std::vector<Index> held;
  for (Index i = 0; i < inverse_.size; ++i) {
    if (holds(i)) held.push_back(i);
  }
  std::optional<Vector> direction = newton_direction(held);
  if (!direction) return;
  edm_ = -dot(point_.gradient, *direction) / 2;
  if (std::abs(edm_) <= tolerance_) {
    edm_ = std::abs(edm_);
    state_ = State::settled;
    return;
  }
  // Through its correlations, the direction may still push a variable across its limit.
  while (direction) {
    const std::size_t before = held.size();
    for (Index i = 0; i < inverse_.size; ++i) {
      if (box_.blocks(i, point_.x[i], (*direction)[i])) held.push_back(i);
    }
    if (held.size() == before) break;
    direction = newton_direction(held);
  }
  if (direction && dot(point_.gradient, *direction) < 0) begin_search(std::move(*direction));
}

double Descent::reach(Index i) const {
  if (direction_[i] == 0) return infinity;
  return (limit_towards(i, direction_[i]) - point_.x[i]) / direction_[i];
}

void Descent::begin_search(Vector direction) {
  direction_ = std::move(direction);
  first_limit_ = infinity;
  for (Index i = 0; i < inverse_.size; ++i) {
    if (reach(i) > 0) first_limit_ = std::min(first_limit_, reach(i));
  }
  shortenings_ = 0;
  most_shortenings_ = 40;
  kind_ = Kind::descent;
  stop_short_ = false;
  fallback_.reset();
  // Far from the minimum the parabola is a poor guide, and a variable thrown across its whole
  // range tends to stay in some far corner.
  double step = 1;
  for (Index i = 0; i < inverse_.size; ++i) {
    if (direction_[i] == 0 || reach(i) <= 0) continue;
    step = std::min(step, (box_.upper[i] - box_.lower[i]) / 4 / std::abs(direction_[i]));
  }
  try_step(step);
}

void Descent::try_step(double step) {
  step_ = step;
  trial_ = point_.x;
  for (Index i = 0; i < inverse_.size; ++i) {
    const double x = point_.x[i], limit = limit_towards(i, direction_[i]);
    if (step < reach(i)) {
      trial_[i] = std::clamp(x + step * direction_[i], box_.lower[i], box_.upper[i]);
    } else {
      trial_[i] = stop_short_ ? std::nextafter(limit + 1e-9 * (x - limit), x) : limit;
    }
  }
  state_ = trial_ == point_.x ? State::stalled : State::searching;
}

bool Descent::acceptable(const Point& trial, const Vector& move) const {
  if (!trial.valid() || (fallback_ && trial.value >= fallback_->value)) return false;
  const double change = trial.value - point_.value, predicted = dot(point_.gradient, move);
  const double rounding = tolerance_ + 1e-12 * std::abs(point_.value);
  if (kind_ != Kind::descent) return change < (kind_ == Kind::escape ? -rounding : rounding);
  if (predicted >= 0) return false;
  // Near the minimum the change drowns in the value's rounding, but the gradients still tell it.
  const double by_gradients = (predicted + dot(trial.gradient, move)) / 2;
  return change <= sufficient_decrease * predicted ||
         (change <= rounding && by_gradients <= sufficient_decrease * predicted);
}

void Descent::advance(Point trial) {
  const Vector move = difference(trial.x, point_.x);
  if (!acceptable(trial, move)) return fallback_ ? accept(std::move(*fallback_)) : shorten(trial);
  const bool steep = dot(trial.gradient, move) < still_steep * dot(point_.gradient, move);
  if (!steep || kind_ == Kind::sidestep || shortenings_ > 0 || step_ >= first_limit_)
    return accept(std::move(trial));
  fallback_ = std::move(trial);
  try_step(4 * step_);
}

void Descent::shorten(const Point& trial) {
  // The limit itself may be all that is invalid, as for sqrt(x) with its infinite slope at 0.
  if (!trial.valid() && step_ >= first_limit_ && !std::exchange(stop_short_, true))
    return try_step(step_);
  if (++shortenings_ > most_shortenings_) {
    state_ = State::stalled;
    return;
  }
  double factor = 0.25;
  if (trial.valid() && kind_ == Kind::descent) {
    const double predicted = step_ * dot(point_.gradient, direction_);
    const double parabola = -predicted / (2 * (trial.value - point_.value - predicted));
    if (parabola > 0) factor = std::clamp(parabola, 0.1, 0.5);
  }
  // Landing on the limit, rather than ever nearer to it, lets the next direction run along it.
  try_step(step_ > first_limit_ ? std::min(factor * step_, first_limit_) : factor * step_);
}

void Descent::accept(Point trial) {
  const Vector s = difference(trial.x, point_.x), y = difference(trial.gradient, point_.gradient);
  const Vector hy = multiply(inverse_, y);
  const double sy = dot(s, y), yhy = dot(y, hy);
  // An update without positive curvature along the step would spoil the matrix.
  if (sy > 1e-8 * std::abs(dot(point_.gradient, s)) && std::isfinite(yhy / sy / sy)) {
    const double weight = (1 + yhy / sy) / sy, over_sy = 1 / sy;
    for (Index i = 0; i < inverse_.size; ++i) {
      for (Index j = 0; j < inverse_.size; ++j) {
        inverse_(i, j) += weight * (s[i] * s[j]) - over_sy * (s[i] * hy[j] + hy[i] * s[j]);
      }
    }
  }
  for (Index i = 0; i < inverse_.size; ++i) {
    if (stop_short_ && step_ >= reach(i)) edges_[i] = trial.x[i];
  }
  point_ = std::move(trial);
  choose_direction();
}

}  // namespace knode::detail::inference
