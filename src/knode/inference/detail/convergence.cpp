// The check for convergence at the end of a Search's round. It decides whether the point is a
// minimum, and if it is not, how the search goes on.

#include <knode/inference/detail/hessian_free.hpp>
#include <knode/inference/detail/other_basins.hpp>
#include <knode/inference/detail/search.hpp>

namespace knode::detail::inference {
namespace {

constexpr int most_rounds = 30, most_kink_sidesteps = 3, most_trust_regions = 3;

}  // namespace

// A search that has had no trust region yet gets one as its last chance.
void Search::give_up(Outcome outcome) {
  if (outcome == Outcome::stalled && trust_regions_ == 0 && is_dense() && !options_.kinks) {
    checked_value_ = infinity;
    return begin_trust_region();
  }
  outcome_ = outcome;
}

// Returns whether the round that has ended made enough progress to justify another.
bool Search::note_progress() {
  const double gain = std::exchange(checked_value_, point().value) - point().value;
  if (gain > 100 * precision_.tolerance) polishes_ = 0;
  descent_.set_tolerance(precision_.tolerance);
  return ++rounds_ < most_rounds && gain > precision_.tolerance / 10;
}

void Search::check_convergence() {
  Inversion inversion =
      invert_free_block(is_dense() ? curvature_.hessian : std::exchange(curvature_.hessian, {}));
  const bool seems_irregular = std::ranges::count(curvature_.is_irregular, true) > 0;
  if (inversion) descent_.set_metric(Metric(std::move(inversion.inverse)));
  if (!is_thorough_ && (!inversion || needs_polish() || seems_irregular)) {
    is_thorough_ = true;
    return descent_.halt();
  }
  const bool was_cut_off = searching(), progress = note_progress();
  if (was_cut_off && progress && is_dense() && trust_regions_ < most_trust_regions)
    return begin_trust_region();
  if (!inversion && options_.kinks && kink_sidesteps_ < most_kink_sidesteps) return step_off_kink();
  if (!inversion) return handle_indefinite(inversion.failed, inversion.direction, progress);
  descent_.restart();
  if (polishes_ > 0 && !survived_polish()) {
    outcome_ = Outcome::undetermined;
  } else if (polishes_ > 0 && descent_.edm() > std::max(unpolished_edm_ / 10, 1e-10)) {
    // On a valley floor that falls for ever, the EDM is as large after each step as it was before.
    if (++failed_polishes_ > 3) return give_up(Outcome::stalled);
    --polishes_;
    polish();
  } else if (descent_.state() == State::settled && needs_polish()) {
    polish();
  } else {
    handle_definite(progress);
    if (descent_.state() != State::settled || outcome_ || region_ || reactivates_idle_variables())
      return;
    list_probe_steps(*descent_.metric().times(point().gradient, descent_.held()));
  }
}

// Follows a restart of the descent with the measured curvature. If the descent has settled, the
// caller decides what happens next.
void Search::handle_definite(bool progress) {
  if (searching() && descent_.edm() <= precision_.kink_allowance) {
    measured_metric_ = descent_.metric();
  } else if (rounds_ >= most_rounds || (descent_.state() != State::settled && !progress)) {
    give_up(Outcome::stalled);
  }
}

void Search::check_by_products() {
  const Examination found = examine(*objective_, descent_, curvature_);
  curvature_.diagonal.resize(size_);
  for (Index i = 0; i < size_; ++i) curvature_.diagonal[i] = 2 / std::pow(curvature_.scales[i], 2);
  for (const Index i : found.idle) curvature_.diagonal[i] = 0;
  Vector flat = found.flat;
  if (!found.idle.empty() && !is_idle(found.idle[0])) {
    flat.assign(size_, 0);
    flat[found.idle[0]] = 1;
  }
  if (flat.empty()) descent_.restart(found.newton_step);
  // If a whole Hessian is allowed, it decides every case in which the descent does not simply go
  // on.
  const bool is_plain = flat.empty() && searching() && descent_.edm() > precision_.kink_allowance &&
                        point().value < checked_value_ - precision_.tolerance / 10 &&
                        rounds_ < most_rounds / 2;
  if (!is_plain && (options_.covariance || (is_dense() && descent_.state() != State::settled) ||
                    (is_dense() && !flat.empty()))) {
    is_thorough_ = is_examined_ = true;
    checked_value_ = infinity;
    return descent_.halt();
  }
  const bool progress = note_progress();
  if (!flat.empty()) {
    if (options_.kinks && kink_sidesteps_ < most_kink_sidesteps) return step_off_kink();
    Index largest = 0;
    const auto size_of = [&](Index i) { return std::abs(flat[i]) / curvature_.scales[i]; };
    for (Index i = 0; i < size_; ++i) {
      if (flat[i] != 0 && !(size_of(i) <= size_of(largest))) largest = i;
    }
    const double length = flat[largest];
    for (double& component : flat) component /= length;
    return handle_indefinite(largest, std::move(flat), progress);
  }
  handle_definite(progress);
  if (descent_.state() != State::settled || outcome_ || region_ || reactivates_idle_variables())
    return;
  Vector uphill(size_);
  add_multiple(uphill, -1, found.newton_step);
  list_probe_steps(uphill);
}

// `direction` has no positive curvature, and moves the culprit by 1.
void Search::handle_indefinite(Index culprit, Vector direction, bool progress) {
  const bool settled = descent_.state() == State::settled;
  culprit_ = culprit;
  flat_direction_ = direction;
  stationary_ = settled || polishes_ > 0 || (stationary_ && !progress);
  if (!progress) return give_up(stationary_ ? Outcome::undetermined : Outcome::stalled);
  descent_.set_metric(diagonal_metric());
  if (!settled) return descent_.restart();

  // The step is one scale along the direction, and leads downhill unless a limit is in the way.
  double length = curvature_.scales[culprit_];
  if (dot(point().gradient, direction) > 0) length = -length;
  if (limits().blocks(culprit_, point().x[culprit_], length)) length = -length;
  for (double& component : direction) component *= length;
  descent_.escape(std::move(direction), /*shortenings=*/10);
}

// Differences across a kink spoil a Hessian, so the Hessian is measured again at a distance of a
// hundred difference steps.
void Search::step_off_kink() {
  ++kink_sidesteps_;
  Vector step(size_);
  for (const Index i : free_variables())
    step[i] = 100 * precision_.step * curvature_.scales[i] *
              std::sin(static_cast<double>(kink_sidesteps_ * (i + 1)));
  descent_.sidestep(std::move(step));
}

// Along a curved valley that is exactly flat, as for a product a b, the remaining gradient and the
// error of the differences mimic a slight curvature. That looks like a strong correlation, but does
// not survive a polish, which finds the minimum more precisely and changes the step of the
// differences. The effects of those two changes can cancel by chance, so a very slight curvature
// must survive two polishes.
bool Search::needs_polish() const {
  if (options_.kinks || is_noisy() || polishes_ == 2) return false;
  const double suspect_inflation = polishes_ == 0 ? 300 : 2e4;
  return variant_.sheared_step || std::ranges::any_of(free_variables(), [&](Index i) {
           return curvature_.diagonal[i] * descent_.metric().diagonal(i) > suspect_inflation;
         });
}

void Search::polish() {
  unpolished_edm_ = descent_.edm();
  unpolished_.resize(size_);
  for (Index i = 0; i < size_; ++i) unpolished_[i] = descent_.metric().diagonal(i);
  curvature_.variation = ++polishes_ == 1 ? 4 : 0.25;
  descent_.set_tolerance(std::min(precision_.tolerance, descent_.edm()) / 1e4);
  descent_.restart();
}

bool Search::survived_polish() {
  double worst = 2;
  culprit_ = -1;
  for (const Index i : free_variables()) {
    const double ratio = descent_.metric().diagonal(i) / unpolished_[i];
    if (std::max(ratio, 1 / ratio) <= worst) continue;
    worst = std::max(ratio, 1 / ratio);
    culprit_ = i;
  }
  if (culprit_ < 0) return true;
  Vector unit(size_);
  unit[culprit_] = 1;
  flat_direction_ = descent_.metric().times(unit, {}).value_or(unit);
  return false;
}

bool Search::reactivates_idle_variables() {
  const std::vector<Index> idle = idle_variables();
  if (idle.empty() || ++reactivations_ > 3) return false;
  std::optional<Point> released =
      point_that_releases_limit(*objective_, descent_, curvature_, idle, start_point_);
  if (!released || released->value > point().value + precision_.tolerance) return false;
  descent_.move_to(std::move(*released));
  checked_value_ = infinity;
  if (is_dense()) {
    begin_trust_region();
  } else {
    start(Metric(equilibrate(*objective_, request())));
  }
  return true;
}

bool Search::crosses_kink() {
  if (!hints_ || !(point().value < crossed_value_ - 0.01)) return false;
  crossed_value_ = point().value;
  std::optional<Point> beyond = point_beyond_kink(*objective_, descent_, curvature_);
  if (!beyond) return false;
  before_crossing_ = point();
  descent_.move_to(std::move(*beyond));
  descent_.restart();
  return true;
}

// `uphill` is minus the Newton step.
void Search::list_probe_steps(const Vector& uphill) {
  const Vector& slope = point().gradient;
  const auto add = [&](Index i, double move, bool must_rise) {
    constexpr std::size_t most = 32;
    if (probe_steps_.size() == most) return;
    probe_steps_.push_back({Vector(size_), must_rise ? i : -1});
    probe_steps_.back().step[i] = move;
  };
  probe_steps_.clear();
  is_irregular_.assign(size_, false);
  for (Index i = 0; i < size_; ++i) {
    const double second = curvature_.diagonal[i], scale = curvature_.scales[i];
    // A limit just behind a maximum, such as an angle's limit that is rounded up from pi / 2,
    // barely holds its variable.
    if (descent_.holds(i) && second < 0 && slope[i] * slope[i] / (-2 * second) < 0.1)
      add(i, std::copysign(scale, slope[i]), false);
    // The slope and the curvature also vanish on a tail that falls for ever, as that of exp(-x).
    if (curvature_.is_irregular.empty() || !curvature_.is_irregular[i] || descent_.holds(i))
      continue;
    if (point().x[i] - scale > limits().lower[i]) add(i, -scale, true);
    if (point().x[i] + scale < limits().upper[i]) add(i, scale, true);
  }
  // The EDM also vanishes on the way to an inflection point, such as that of x^3. A further step of
  // 0.1 sigma tells the two cases apart.
  if (const double sigmas = std::sqrt(dot(slope, uphill) / 2); sigmas > 0) {
    probe_steps_.push_back({Vector(size_)});
    add_multiple(probe_steps_.back().step, -0.1 / sigmas, uphill);
  }
  try_next_probe_step();
}

void Search::try_next_probe_step() {
  for (; !probe_steps_.empty(); probe_steps_.pop_back()) {
    const auto& [step, variable] = probe_steps_.back();
    descent_.escape(step, /*shortenings=*/variable < 0 ? 1 : 0);
    if (searching()) return;
  }
  const bool is_resolved = gauss_newton_.noise * gauss_newton_.noise <= precision_.tolerance;
  outcome_ = is_resolved ? Outcome::converged : Outcome::stalled;
}

}  // namespace knode::detail::inference
