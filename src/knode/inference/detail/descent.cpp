#include <knode/core/numbers.hpp>
#include <knode/inference/detail/descent.hpp>
#include <knode/inference/detail/step_rules.hpp>

#include <utility>

namespace knode::detail::inference {
namespace {

Vector difference(const Vector& a, const Vector& b) {
  Vector result(a.size());
  std::ranges::transform(a, b, result.begin(), std::minus());
  return result;
}

}  // namespace

void Descent::escape(Vector step, int shortenings) {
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

std::vector<Index> Descent::held() const {
  std::vector<Index> held;
  for (Index i = 0; i < size(); ++i) {
    if (holds(i)) held.push_back(i);
  }
  return held;
}

std::optional<Vector> Descent::newton_direction(const std::vector<Index>& held) const {
  std::optional<Vector> direction = metric_.times(point_.gradient, held);
  if (direction) std::ranges::transform(*direction, direction->begin(), std::negate());
  return direction;
}

bool Descent::settles(const Vector& direction) {
  edm_ = -dot(point_.gradient, direction) / 2;
  if (!(std::abs(edm_) <= tolerance_)) return false;
  edm_ = std::abs(edm_);
  state_ = State::settled;
  return true;
}

void Descent::restart(Vector newton_step) {
  if (!settles(newton_step)) begin_search(std::move(newton_step));
}

void Descent::restart() {
  state_ = State::stalled;
  std::vector<Index> held = this->held();
  std::optional<Vector> direction = newton_direction(held);
  if (!direction || settles(*direction)) return;
  // Through its correlations, the direction may still push a variable across its limit.
  while (direction) {
    const std::size_t before = held.size();
    for (Index i = 0; i < size(); ++i) {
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
  for (Index i = 0; i < size(); ++i) {
    if (reach(i) > 0) first_limit_ = std::min(first_limit_, reach(i));
  }
  shortenings_ = 0;
  most_shortenings_ = most_shortenings;
  kind_ = Kind::descent;
  stop_short_ = false;
  fallback_.reset();
  double step = 1;
  for (Index i = 0; i < size(); ++i) {
    if (direction_[i] == 0 || reach(i) <= 0) continue;
    const double own = std::max(std::abs(point_.x[i]) / 2, 5 * std::sqrt(metric_.diagonal(i)));
    const double longest = std::fmin(longest_move(box_.lower[i], box_.upper[i]), radius_ * own);
    step = std::min(step, longest / std::abs(direction_[i]));
  }
  try_step(step);
}

void Descent::try_step(double step) {
  step_ = step;
  trial_ = point_.x;
  for (Index i = 0; i < size(); ++i) {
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
  const double change = trial.value - point_.value;
  const double margin = tolerance_ + rounding_of(point_.value) + noise_;
  if (kind_ != Kind::descent) return change < (kind_ == Kind::escape ? -margin : margin);
  return decreases_enough(point_.value, change, dot(point_.gradient, move),
                          dot(trial.gradient, move), tolerance_ + 100 * noise_);
}

void Descent::advance(Point trial) {
  const Vector move = difference(trial.x, point_.x);
  if (!acceptable(trial, move)) return fallback_ ? accept(std::move(*fallback_)) : shorten(trial);
  const bool steep = is_still_steep(dot(point_.gradient, move), dot(trial.gradient, move));
  if (!steep || kind_ == Kind::sidestep || shortenings_ > 0 || step_ >= first_limit_)
    return accept(std::move(trial));
  fallback_ = std::move(trial);
  try_step(lengthening * step_);
}

void Descent::shorten(const Point& trial) {
  if (!trial.valid() && kind_ == Kind::descent) invalid_ = trial.x;
  // The objective may be invalid only on the limit itself, as sqrt(x) is with its infinite slope at
  // 0.
  if (!trial.valid() && step_ >= first_limit_ && !std::exchange(stop_short_, true))
    return try_step(step_);
  if (++shortenings_ > most_shortenings_) {
    state_ = State::stalled;
    return;
  }
  const bool is_informative = trial.valid() && kind_ == Kind::descent;
  const double factor = shortening(is_informative ? trial.value - point_.value : not_a_number,
                                   step_ * dot(point_.gradient, direction_));
  // Landing on the limit, rather than ever nearer to it, lets the next direction run along it.
  try_step(step_ > first_limit_ ? std::min(factor * step_, first_limit_) : factor * step_);
}

void Descent::accept(Point trial) {
  Vector step = difference(trial.x, point_.x);
  if (is_curved(dot(point_.gradient, step), dot(trial.gradient, step)))
    metric_.bfgs_update(std::move(step), difference(trial.gradient, point_.gradient), held());
  if (shortenings_ == 0) {
    radius_ *= 2;
    invalid_.clear();
  }
  for (Index i = 0; i < size(); ++i) {
    if (stop_short_ && step_ >= reach(i)) edges_[i] = trial.x[i];
  }
  point_ = std::move(trial);
  fallback_.reset();
  restart();
}

}  // namespace knode::detail::inference
