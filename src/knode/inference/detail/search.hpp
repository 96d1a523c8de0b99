#pragma once

#include <knode/core/numbers.hpp>
#include <knode/inference/detail/descent.hpp>
#include <knode/inference/detail/hessian.hpp>
#include <knode/inference/detail/inversion.hpp>
#include <knode/inference/detail/trust_region.hpp>
#include <knode/inference/minimizer.hpp>

namespace knode::detail::inference {

/// A problem of more variables than this searches without a whole matrix.
inline constexpr Index largest_dense = 256;

/// Returns the problem's limits. Throws an InputError if the problem or the options are invalid.
Box checked_box(const Problem& problem, const MinimizerOptions& options);
/// Returns a guess at each variable's error, for use before anything has been measured.
Vector guessed_scales(const Vector& start, const Box& box);
/// Returns the covariance with its unknown rows filled in. Each variable without a positive and
/// finite variance is made independent of the others, and gets the square of its scale.
Matrix completed(Matrix covariance, const Vector& scales);
/// Returns how many problems of this size to solve together, if each may hold whole matrices.
Index problems_at_a_time(Index variables);

/// Sets the cause of a failure to `runaway` if the search has taken a variable many orders of
/// magnitude from its start, with no limit in its way.
void diagnose_runaway(Minimum& minimum, const Problem& problem);

/// The tolerances and the step of finite differences that follow from the options.
struct Precision {
  explicit Precision(const MinimizerOptions& options)
      : tolerance(std::max(options.tolerance, options.kinks ? 1e-4 : 0)),
        kink_allowance(options.kinks ? 0.01 : 0),
        step(options.kinks ? kinked_step : smooth_step) {}

  double tolerance;
  /// On a kink, the gradient promises a decrease that no step achieves. An EDM of up to this size
  /// is then accepted.
  double kink_allowance;
  double step;
};

/// The minimisation of one problem. It runs rounds of descent, and checks for convergence by the
/// curvature at the end of each round. A Search does not evaluate its trial points and Hessians
/// itself. It says what it needs next, so that many searches can share their evaluations.
class Search {
 public:
  using Outcome = Minimum::Outcome;
  enum class Need { trial, forward_hessian, central_hessian, nothing };

  /// The settings of a search that repeats a failed one.
  struct Variant {
    /// If the damping is set, a search from a poor start enters the trust region at once.
    std::optional<TrustRegion::Damping> damping;
    /// This is set for a search in sheared variables. Such a search polishes its minimum however
    /// weak the correlations are, and takes its differences over this fraction of a scale.
    std::optional<double> sheared_step;
  };

  Search(Objective& objective, const Problem& problem, Point first, Box box,
         const MinimizerOptions& options, const Variant& variant);

  Index id() const { return curvature_.id; }
  Need need() const { return need_; }
  const Vector& trial() const { return region_ ? region_->trial() : descent_.trial(); }
  void advance(Point trial);
  CurvatureRequest request() { return {point(), limits(), curvature_}; }
  /// Continues the search after the Hessian that `request` asks for has been measured.
  void take_hessian();

  const Point& point() const { return region_ ? region_->point() : descent_.point(); }
  const Box& limits() const { return descent_.box(); }
  /// Returns the Hessian that was measured last. A large problem does not keep it.
  const Matrix& hessian() const { return curvature_.hessian; }
  bool had_poor_start() const { return had_poor_start_; }
  /// Returns whether the search gave up early after a poor start, because a trust region will do
  /// better.
  bool gave_up_early() const { return gave_up_early_; }
  /// Returns the result, and moves the matrices out of the search.
  Minimum take_result();

 private:
  using State = Descent::State;

  bool is_dense() const { return size_ <= largest_dense; }
  bool searching() const { return descent_.state() == Descent::State::searching; }
  bool is_noisy() const { return gauss_newton_.noise > 1e-5; }
  void proceed();
  void end_round();

  // The start of the search, and the trust region that leads away from a poor start.
  void start(Metric metric);
  void adopt_scales(const Matrix& matrix);
  void seed(const Matrix& matrix);
  void begin_trust_region();
  bool measure_gauss_newton();
  void end_trust_region();

  bool is_idle(Index i) const;
  std::vector<Index> idle_variables() const;
  std::vector<Index> free_variables() const;
  double inverse_diagonal(Index i) const;
  Metric diagonal_metric() const;
  Inversion invert_free_block(Matrix matrix) const;

  // The check for convergence at the end of a round, in convergence.cpp.
  void give_up(Outcome outcome);
  bool note_progress();
  void check_convergence();
  void check_by_products();
  void handle_definite(bool progress);
  void handle_indefinite(Index culprit, Vector direction, bool progress);
  void step_off_kink();
  bool needs_polish() const;
  void polish();
  bool survived_polish();
  bool reactivates_idle_variables();
  bool crosses_kink();
  void list_probe_steps(const Vector& newton_step);
  void try_next_probe_step();

  // The diagnosis of a failure, in search_result.cpp.
  void explain(Minimum& minimum) const;
  void diagnose_invalid_region(Minimum& minimum) const;

  Objective* objective_;
  Hints* hints_;
  Precision precision_;
  Descent descent_;
  std::optional<TrustRegion> region_;
  Curvature curvature_;
  GaussNewton gauss_newton_;
  MinimizerOptions options_;
  Variant variant_;
  Index size_, budget_;
  Index evaluations_ = 1, round_start_ = 0, culprit_ = -1;
  int rounds_ = 0, kink_sidesteps_ = 0, trust_regions_ = 0, polishes_ = 0, failed_polishes_ = 0,
      reactivations_ = 0;
  double checked_value_ = infinity;
  double crossed_value_ = infinity;  ///< the objective when kinks were last crossed
  Need need_ = Need::nothing;
  std::optional<Outcome> outcome_;
  bool stationary_ = false, had_poor_start_ = false, gave_up_early_ = false;
  /// Whether rounds are checked with central differences. A search without a covariance starts with
  /// a cheaper check, and changes to this one if the result is doubtful.
  bool is_thorough_;
  /// Whether products have confirmed the point of a large problem whose Hessian is to follow.
  bool is_examined_ = false;

  Vector start_point_, start_gradient_;
  /// The last direction along which the curvature was found not to be positive.
  Vector flat_direction_;
  /// The diagonal of the inverse Hessian before the last polish.
  Vector unpolished_;
  double unpolished_edm_ = 0;
  std::vector<bool> is_irregular_;
  /// The minimum on the near side of a kink, while the far side is searched.
  std::optional<Point> before_crossing_;
  /// The measured inverse Hessian, during a last descent among kinks.
  std::optional<Metric> measured_metric_;

  /// A step from an apparent minimum that might lead lower.
  struct ProbeStep {
    Vector step;
    /// The variable, if the step moves only one variable by a whole scale. The objective must then
    /// rise. For any other step it is -1.
    Index variable = -1;
  };
  std::vector<ProbeStep> probe_steps_;  ///< the last one is being tried
};

}  // namespace knode::detail::inference
