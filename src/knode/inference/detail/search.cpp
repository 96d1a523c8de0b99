#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/search.hpp>

namespace knode::detail::inference {
namespace {

using Outcome = Minimum::Outcome;
using State = Descent::State;

constexpr double singular_pivot = 1e-11;
constexpr int most_hessians = 30, most_dodges = 3;

}  // namespace

Box checked_box(const Problem& problem, const MinimizerOptions& options) {
  require(options.tolerance > 0 && options.tolerance <= 1,
          "the tolerance must be above 0 and at most 1, not ", options.tolerance);
  const std::size_t n = problem.start.size();
  Box box{problem.lower.empty() ? Vector(n, -infinity) : problem.lower,
          problem.upper.empty() ? Vector(n, infinity) : problem.upper};
  require(box.lower.size() == n && box.upper.size() == n, "minimize: ", n, " variables have ",
          box.lower.size(), " lower and ", box.upper.size(), " upper limits");
  require(problem.covariance.empty() || problem.covariance.size() == n * n, "minimize: ", n,
          " variables have a covariance of ", problem.covariance.size(), " elements");
  for (std::size_t i = 0; i < n; ++i) {
    require(box.lower[i] <= problem.start[i] && problem.start[i] <= box.upper[i],
            "minimize: variable ", i, " starts at ", problem.start[i], ", outside its limits");
  }
  return box;
}

Vector guessed_scales(const Vector& start, const Box& box) {
  Vector scales;
  for (std::size_t i = 0; i < start.size(); ++i) {
    const double x = std::abs(start[i]);
    scales.push_back(std::min(x > 0 ? x : 1, box.upper[i] - box.lower[i]) / 10);
  }
  return scales;
}

Search::Search(const Problem& problem, Point first, Box box, const MinimizerOptions& options)
    : precision_(options),
      descent_(std::move(first), std::move(box), precision_.tolerance),
      curvature_{problem.id, guessed_scales(problem.start, limits()), precision_.step},
      options_(options),
      size_(std::ssize(problem.start)),
      budget_(options.max_evaluations > 0 ? options.max_evaluations : 1000 + 100 * size_),
      home_(problem.start) {
  std::vector<Index> pinned;
  for (Index i = 0; i < size_; ++i) {
    if (limits().pins(i)) pinned.push_back(i);
  }
  if (!descent_.point().valid()) {
    outcome_ = Outcome::invalid_start;
  } else if (!problem.covariance.empty()) {
    Matrix guess(size_, problem.covariance);
    for (double& element : guess.values) element /= 2;
    if (auto inverse = conditioned(std::move(guess), pinned)) start(std::move(*inverse));
  }
}

void Search::seed() {
  const std::vector<Index> free = free_variables();
  const Cholesky factor(curvature_.hessian.block(free), singular_pivot);
  start(factor ? inverse_from(free, factor) : diagonal_inverse());
}

void Search::start(Matrix inverse) {
  for (Index i = 0; i < size_; ++i) {
    if (inverse(i, i) > 0) curvature_.scales[i] = std::sqrt(2 * inverse(i, i));
  }
  descent_.restart(std::move(inverse));
  trust_if_allowed();
}

void Search::trust_if_allowed() {
  if (!options_.hessian && descent_.state() == State::settled) outcome_ = Outcome::converged;
}

void Search::advance(Point trial) {
  descent_.advance(std::move(trial));
  if (descent_.point().value < judged_value_) doubts_.clear();
  if (!doubts_.empty() && !searching()) {
    doubts_.pop_back();
    test_next_doubt();
  }
  if (rough_ && !searching()) {
    if (judged_value_ - descent_.point().value <= 4 * precision_.kink_allowance) {
      descent_.restart(std::move(*rough_));
      outcome_ = Outcome::converged;
    }
    rough_.reset();
  }
  if (++evaluations_ >= budget_ && searching()) outcome_ = Outcome::evaluation_limit;
  trust_if_allowed();
}

// A yield on its limit of 0 takes all effect from its shape's variables, at a sound minimum.
bool Search::is_idle(Index i) const {
  if (limits().pins(i) || curvature_.hessian.size == 0) return false;
  if (curvature_.hessian(i, i) != 0 || descent_.point().gradient[i] != 0) return false;
  for (Index j = 0; j < size_; ++j) {
    if (descent_.holds(j)) return true;
  }
  return false;
}

std::vector<Index> Search::free_variables() const {
  std::vector<Index> free;
  for (Index i = 0; i < size_; ++i) {
    if (!limits().pins(i) && !descent_.holds(i) && !is_idle(i)) free.push_back(i);
  }
  return free;
}

// Without positive curvature, a variable on a limit may take its scale from its slope.
Matrix Search::diagonal_inverse() const {
  Matrix inverse(size_);
  for (Index i = 0; i < size_; ++i) {
    double scale = limits().pins(i) ? 0 : curvature_.scales[i];
    if (const double second = curvature_.hessian(i, i); descent_.holds(i) && second <= 0) {
      const double by_slope = 1 / std::abs(descent_.point().gradient[i]);
      scale = second == 0 ? by_slope : std::min(scale, by_slope);
    }
    inverse(i, i) = scale * scale / 2;
  }
  return inverse;
}

Matrix Search::inverse_from(const std::vector<Index>& free, const Cholesky& factor) const {
  Matrix inverse = diagonal_inverse();
  const Matrix block = factor.inverse();
  for (Index i = 0; i < block.size; ++i) {
    for (Index j = 0; j < block.size; ++j) inverse(free[i], free[j]) = block(i, j);
  }
  return inverse;
}

void Search::judge() {
  const double gain = judged_value_ - descent_.point().value;
  const bool progress = ++hessians_ < most_hessians && gain > precision_.tolerance / 10;
  judged_value_ = descent_.point().value;
  if (gain > 100 * precision_.tolerance) unpolished_.reset();
  descent_.set_tolerance(precision_.tolerance);

  const std::vector<Index> free = free_variables();
  const Cholesky factor(curvature_.hessian.block(free), singular_pivot);
  if (!factor && options_.kinks && dodges_ < most_dodges) return dodge_kink(free);
  if (!factor) return judge_indefinite(free, factor, progress);
  descent_.restart(inverse_from(free, factor));
  if (unpolished_ && !survived_polish()) {
    outcome_ = Outcome::undetermined;
  } else if (searching() && descent_.edm() <= precision_.kink_allowance) {
    rough_ = descent_.inverse();
  } else if (hessians_ >= most_hessians || (descent_.state() != State::settled && !progress)) {
    outcome_ = Outcome::stalled;
  } else if (descent_.state() != State::settled) {
    return;
  } else if (!unpolished_ && !options_.kinks && needs_polish()) {
    polish();
  } else if (!recall_idle_variables()) {
    list_doubts();
    test_next_doubt();
  }
}

void Search::judge_indefinite(const std::vector<Index>& free, const Cholesky& factor,
                              bool progress) {
  const bool settled = descent_.state() == State::settled;
  culprit_ = free[factor.failed_pivot()];
  stationary_ = settled || unpolished_ || (stationary_ && !progress);
  if (!progress) {
    outcome_ = stationary_ ? Outcome::undetermined : Outcome::stalled;
    return;
  }
  if (!settled) return descent_.restart(diagonal_inverse());

  // The direction of the failed pivot, one scale long, downhill unless a limit is in the way.
  const Vector failed = factor.failed_direction();
  Vector direction(size_);
  for (std::size_t k = 0; k < free.size(); ++k) direction[free[k]] = failed[k];
  double length = curvature_.scales[culprit_];
  if (dot(descent_.point().gradient, direction) > 0) length = -length;
  if (limits().blocks(culprit_, descent_.point().x[culprit_], length)) length = -length;
  for (double& component : direction) component *= length;
  descent_.escape(diagonal_inverse(), std::move(direction), /*shortenings=*/10);
}

// Differences across a kink spoil a Hessian, so it is taken again a hundred of their steps away.
void Search::dodge_kink(const std::vector<Index>& free) {
  ++dodges_;
  Vector step(size_);
  for (const Index i : free)
    step[i] = 100 * precision_.step * curvature_.scales[i] *
              std::sin(static_cast<double>(dodges_ * (i + 1)));
  descent_.sidestep(std::move(step));
}

// Along a curved valley that is exactly flat, as for a product a b, what is left of the gradient
// and the error of the differences feign a slight curvature. It looks like a strong correlation,
// but does not survive a closer minimum and another step of the differences.
bool Search::needs_polish() const {
  constexpr double suspect_inflation = 300;
  return std::ranges::any_of(free_variables(), [&](Index i) {
    return curvature_.hessian(i, i) * descent_.inverse()(i, i) > suspect_inflation;
  });
}

void Search::polish() {
  unpolished_ = descent_.inverse();
  curvature_.vary_steps();
  descent_.set_tolerance(std::min(precision_.tolerance, descent_.edm()) / 1e4);
  descent_.restart(*unpolished_);
}

bool Search::survived_polish() {
  double worst = 2;
  culprit_ = -1;
  for (const Index i : free_variables()) {
    const double ratio = descent_.inverse()(i, i) / (*unpolished_)(i, i);
    if (std::max(ratio, 1 / ratio) <= worst) continue;
    worst = std::max(ratio, 1 / ratio);
    culprit_ = i;
  }
  return culprit_ < 0;
}

// A peak that has strayed from the data loses its yield, and then nothing draws it back.
bool Search::recall_idle_variables() {
  Vector step(size_);
  for (Index i = 0; home_ && i < size_; ++i) {
    if (is_idle(i)) step[i] = (*home_)[i] - descent_.point().x[i];
  }
  if (dot(step, step) == 0) return false;
  home_.reset();
  descent_.sidestep(std::move(step));
  return true;
}

void Search::list_doubts() {
  const Point& point = descent_.point();
  Vector slope = point.gradient;
  doubts_.clear();
  for (Index i = 0; i < size_; ++i) {
    if (!descent_.holds(i)) continue;
    // A limit just behind a maximum, as an angle's rounded up from pi / 2, holds by a hair.
    const double second = curvature_.hessian(i, i);
    if (second < 0 && slope[i] * slope[i] / (-2 * second) < 0.1) {
      doubts_.emplace_back(size_)[i] = std::copysign(curvature_.scales[i], slope[i]);
    }
    slope[i] = 0;
  }
  // The approach to an inflection, as of x^3, also has a vanishing EDM. 0.1 sigma further on tells.
  Vector onward = multiply(descent_.inverse(), slope);
  const double sigmas = std::sqrt(dot(slope, onward) / 2);
  if (!(sigmas > 0)) return;
  for (double& component : onward) component *= -0.1 / sigmas;
  doubts_.push_back(std::move(onward));
}

void Search::test_next_doubt() {
  for (; !doubts_.empty(); doubts_.pop_back()) {
    descent_.escape(descent_.inverse(), doubts_.back(), /*shortenings=*/1);
    if (searching()) return;
  }
  outcome_ = Outcome::converged;
}

Minimum Search::result() const {
  const Point& point = descent_.point();
  Minimum minimum{.outcome = outcome_.value_or(Outcome::stalled),
                  .point = point.x,
                  .gradient = point.gradient,
                  .value = point.value,
                  .edm = descent_.edm(),
                  .covariance = Vector(size_ * size_, not_a_number),
                  .evaluations = evaluations_ + curvature_.evaluations,
                  .culprit = outcome_ == Outcome::undetermined ? culprit_ : -1};
  std::vector<bool> known(size_);
  for (Index i = 0; i < size_; ++i) known[i] = minimum.converged() && !is_idle(i);
  for (Index i = 0; i < size_; ++i) {
    for (Index j = 0; j < size_; ++j) {
      if (known[i] && known[j]) minimum.covariance[i * size_ + j] = 2 * descent_.inverse()(i, j);
    }
    const double lower = limits().lower[i], upper = limits().upper[i];
    const double error = known[i] ? std::sqrt(minimum.covariance[i * size_ + i]) : 0;
    const double distance = std::min(point.x[i] - lower, upper - point.x[i]);
    minimum.at_limit.push_back(
        lower < upper && (descent_.holds(i) || distance <= 0.01 * std::min(error, upper - lower)));
  }
  return minimum;
}

}  // namespace knode::detail::inference
