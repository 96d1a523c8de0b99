#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/hessian_free.hpp>
#include <knode/inference/detail/search.hpp>
#include <knode/inference/detail/step_rules.hpp>

namespace knode::detail::inference {
namespace {

constexpr double singular_pivot = 1e-11;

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

Matrix completed(Matrix covariance, const Vector& scales) {
  for (Index i = 0; i < covariance.size; ++i) {
    if (covariance(i, i) > 0 && std::isfinite(covariance(i, i))) continue;
    for (Index j = 0; j < covariance.size; ++j) covariance(i, j) = covariance(j, i) = 0;
    covariance(i, i) = scales[i] * scales[i];
  }
  return covariance;
}

Index problems_at_a_time(Index variables) {
  return std::max<Index>(1, (Index{1} << 21) / (variables * variables));
}

Search::Search(Objective& objective, const Problem& problem, Point first, Box box,
               const MinimizerOptions& options, const Variant& variant)
    : objective_(&objective),
      hints_(objective.hints()),
      precision_(options),
      descent_(std::move(first), std::move(box), precision_.tolerance),
      curvature_{problem.id, guessed_scales(problem.start, limits()),
                 std::min(precision_.step, variant.sheared_step.value_or(1))},
      options_(options),
      variant_(variant),
      size_(std::ssize(problem.start)),
      budget_(options.max_evaluations > 0 ? options.max_evaluations : 1000 + 100 * size_),
      is_thorough_(options.covariance),
      start_point_(problem.start),
      start_gradient_(descent_.point().gradient) {
  if (!point().valid()) {
    outcome_ = Outcome::invalid_start;
    return;
  }
  const Vector widths = hints_ ? hints_->constraint_widths() : Vector(size_, infinity);
  std::vector<Index> pinned;
  for (Index i = 0; i < size_; ++i) {
    if (std::isfinite(widths[i]))
      curvature_.scales[i] = std::min(widths[i], limits().upper[i] - limits().lower[i]);
    if (limits().pins(i)) pinned.push_back(i);
  }
  if (!problem.covariance.empty()) {
    Matrix guess(size_, problem.covariance);
    for (double& element : guess.values) element /= 2;
    if (auto inverse = conditioned(std::move(guess), pinned)) start(Metric(std::move(*inverse)));
  }
  if (descent_.metric().empty() && !is_dense()) {
    descent_.limit_first_steps();
    start(Metric(equilibrate(objective, request())));
  }
  proceed();
}

// Does all the work that needs no shared evaluation, and then sets what the search needs next.
void Search::proceed() {
  for (need_ = Need::nothing; need_ == Need::nothing && !outcome_;) {
    // BFGS corrects a poor matrix only slowly, so a round is cut off when measuring a new matrix
    // would be cheaper.
    const bool is_long = evaluations_ - round_start_ > 50 + 2 * std::min(size_, largest_dense);
    if (region_ && region_->state() == TrustRegion::State::finished) {
      end_trust_region();
    } else if (region_ && region_->state() == TrustRegion::State::needs_matrix) {
      if (measure_gauss_newton()) {
        region_->set_matrix(gauss_newton_.matrix);
      } else {
        need_ = Need::forward_hessian;
      }
    } else if (descent_.metric().empty() && !region_) {
      // For a small problem, the first Gauss-Newton matrix takes longer to set up than it saves.
      if (size_ > small_problem && measure_gauss_newton()) {
        adopt_scales(gauss_newton_.matrix);
        seed(gauss_newton_.matrix);
      } else {
        need_ = Need::forward_hessian;
      }
    } else if (!region_ && (!searching() || (is_long && options_.hessian && !measured_metric_))) {
      end_round();
    } else if (evaluations_ >= budget_) {
      descent_.keep_best_trial();
      outcome_ = Outcome::evaluation_limit;
    } else {
      need_ = Need::trial;
    }
  }
}

void Search::end_round() {
  descent_.keep_best_trial();
  round_start_ = evaluations_;
  if (std::optional<Point> before = std::exchange(before_crossing_, {});
      before && before->value < point().value) {
    descent_.move_to(std::move(*before));
    descent_.restart();
    if (searching()) return;
  }
  if (!options_.hessian && descent_.state() == State::settled) {
    outcome_ = Outcome::converged;
  } else if (had_poor_start_ && !variant_.damping && rounds_ == 0 && searching() &&
             !options_.kinks) {
    gave_up_early_ = true;
    outcome_ = Outcome::evaluation_limit;
  } else if (!is_dense() && searching() && !descent_.metric().is_whole()) {
    start(Metric(equilibrate(*objective_, request())));
  } else if (options_.kinks && !searching() && crosses_kink()) {
    return;
  } else if (is_noisy() && measure_gauss_newton() && is_noisy()) {
    // The differences that a Hessian needs would be lost in rounding errors. With data that
    // precise, the model is linear over many sigmas, and so the Gauss-Newton matrix equals the
    // Hessian.
    adopt_scales(curvature_.hessian = gauss_newton_.matrix);
    check_convergence();
  } else if (is_thorough_ && (is_dense() || is_examined_)) {
    // A large matrix is released first, to make room for the next.
    if (!is_dense()) descent_.set_metric(diagonal_metric());
    need_ = Need::central_hessian;
  } else if (size_ <= small_problem) {
    need_ = Need::forward_hessian;
  } else {
    check_by_products();
  }
}

void Search::take_hessian() {
  if (region_) {
    region_->set_matrix(curvature_.hessian);
  } else if (descent_.metric().empty()) {
    seed(curvature_.hessian);
  } else {
    check_convergence();
  }
  proceed();
}

void Search::advance(Point trial) {
  ++evaluations_;
  if (region_) {
    region_->advance(std::move(trial));
    return proceed();
  }
  const double rise = trial.valid() ? trial.value - point().value : infinity;
  descent_.advance(std::move(trial));
  if (point().value < checked_value_) probe_steps_.clear();
  const Index tested = probe_steps_.empty() ? -1 : probe_steps_.back().variable;
  if (tested >= 0 && !(rise > 0.2 && rise < 5)) is_irregular_[tested] = true;
  if (tested >= 0 && rise < 1e-4) {
    culprit_ = tested;
    outcome_ = Outcome::undetermined;
  } else if (!probe_steps_.empty() && !searching()) {
    probe_steps_.pop_back();
    try_next_probe_step();
  }
  if (measured_metric_ && !searching()) {
    if (checked_value_ - point().value <= 4 * precision_.kink_allowance) {
      descent_.set_metric(std::move(*measured_metric_));
      descent_.restart();
      outcome_ = Outcome::converged;
    }
    measured_metric_.reset();
  }
  proceed();
}

void Search::start(Metric metric) {
  for (Index i = 0; i < size_; ++i) {
    if (metric.diagonal(i) > 0) curvature_.scales[i] = std::sqrt(2 * metric.diagonal(i));
  }
  round_start_ = evaluations_;
  descent_.set_metric(std::move(metric));
  descent_.restart();
}

// A start looks good if its parabola has a minimum that is not far off. Most others are still good
// enough for BFGS with short first steps, which needs far fewer gradients than a trust region.
void Search::seed(const Matrix& matrix) {
  Inversion inversion = invert_free_block(matrix);
  const Vector scales = curvature_.scales;
  if (inversion) {
    start(Metric(std::move(inversion.inverse)));
    if (!searching() || descent_.edm() < 25 + static_cast<double>(size_)) return;
    const std::optional<Vector> step = descent_.metric().times(point().gradient, descent_.held());
    if (step && TrustRegion(point(), limits()).contains(*step)) return;
  }
  had_poor_start_ = true;
  if (variant_.damping) {
    curvature_.scales = scales;
    return begin_trust_region();
  }
  descent_.limit_first_steps();
  start(inversion ? descent_.take_metric() : diagonal_metric());
}

void Search::begin_trust_region() {
  ++trust_regions_;
  region_.emplace(point(), limits(), variant_.damping.value_or(TrustRegion::Damping::marquardt));
}

bool Search::measure_gauss_newton() {
  for (Index i = std::ssize(gauss_newton_.steps); i < size_; ++i) {
    const double step = 1e-4 * curvature_.scales[i], x = std::abs(point().x[i]);
    gauss_newton_.steps.push_back(x > 0 ? std::min(step, 1e-5 * x) : step);
  }
  return hints_ && hints_->measure(gauss_newton_, point().x, limits());
}

void Search::adopt_scales(const Matrix& matrix) {
  curvature_.diagonal.resize(size_);
  for (Index i = 0; i < size_; ++i) {
    const double second = curvature_.diagonal[i] = matrix(i, i);
    if (std::isnormal(second)) curvature_.scales[i] = std::sqrt(2 / std::abs(second));
  }
}

void Search::end_trust_region() {
  Matrix matrix = region_->matrix();
  descent_.move_to(region_->point());
  region_.reset();
  adopt_scales(matrix);
  if (is_noisy()) {
    const double noise = gauss_newton_.noise;
    descent_.set_noise(4 * noise * std::sqrt(std::max(point().value, 1.0)));
    curvature_.is_irregular.clear();
  }
  Inversion inversion = invert_free_block(std::move(matrix));
  round_start_ = evaluations_;
  descent_.set_metric(inversion ? Metric(std::move(inversion.inverse)) : diagonal_metric());
  descent_.restart();
}

// Idle variables can occur at a true minimum: a yield on its limit of 0 takes all effect from the
// variables of its shape.
bool Search::is_idle(Index i) const {
  if (limits().pins(i) || curvature_.diagonal.empty()) return false;
  if (curvature_.diagonal[i] != 0 || point().gradient[i] != 0) return false;
  return options_.allow_idle || !descent_.held().empty();
}

std::vector<Index> Search::idle_variables() const {
  std::vector<Index> idle;
  for (Index i = 0; i < size_; ++i) {
    if (is_idle(i)) idle.push_back(i);
  }
  return idle;
}

std::vector<Index> Search::free_variables() const {
  std::vector<Index> free;
  for (Index i = 0; i < size_; ++i) {
    if (!limits().pins(i) && !descent_.holds(i) && !is_idle(i)) free.push_back(i);
  }
  return free;
}

// Without positive curvature, a variable on a limit may take its scale from its slope.
double Search::inverse_diagonal(Index i) const {
  double scale = limits().pins(i) ? 0 : curvature_.scales[i];
  if (descent_.holds(i) && !curvature_.diagonal.empty() && curvature_.diagonal[i] <= 0) {
    const double by_slope = 1 / std::abs(point().gradient[i]);
    scale = curvature_.diagonal[i] == 0 ? by_slope : std::min(scale, by_slope);
  }
  return scale * scale / 2;
}

Metric Search::diagonal_metric() const {
  Vector diagonal(size_);
  for (Index i = 0; i < size_; ++i) diagonal[i] = inverse_diagonal(i);
  Metric metric(std::move(diagonal));
  return is_dense() ? Metric(std::move(metric).to_matrix()) : metric;
}

Inversion Search::invert_free_block(Matrix matrix) const {
  Inversion inversion = invert(std::move(matrix), free_variables(), singular_pivot, hints_);
  for (Index i = 0; inversion && i < size_; ++i) {
    if (inversion.inverse(i, i) == 0) inversion.inverse(i, i) = inverse_diagonal(i);
  }
  return inversion;
}

}  // namespace knode::detail::inference
