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

/// The problem's limits. Throws unless the problem and the options are sound.
Box checked_box(const Problem& problem, const MinimizerOptions& options);
/// For each variable, a guess at its error before anything has been measured.
Vector guessed_scales(const Vector& start, const Box& box);
/// The covariance, in which each variable without a positive and finite variance is made
/// independent of the others and gets the square of its scale.
Matrix completed(Matrix covariance, const Vector& scales);
/// How many problems of this size to solve together, if each may hold whole matrices.
Index problems_at_a_time(Index variables);

/// If a failed search has taken a variable many orders of magnitude from its start, with no limit
/// in its way, that becomes the cause.
void blame_runaway(Minimum& minimum, const Problem& problem);

/// What follows from the options.
struct Precision {
  explicit Precision(const MinimizerOptions& options)
      : tolerance(std::max(options.tolerance, options.kinks ? 1e-4 : 0)),
        kink_allowance(options.kinks ? 0.01 : 0),
        step(options.kinks ? kinked_step : smooth_step) {}

  double tolerance;
  /// On a kink, the gradient promises a gain that no step brings. This much of it is put up with.
  double kink_allowance;
  double step;
};

/// One problem: rounds of descent, each judged by the curvature at its end. It says what it needs
/// next, so that many searches can share their evaluations.
class Search {
 public:
  using Outcome = Minimum::Outcome;
  enum class Need { trial, forward_hessian, central_hessian, nothing };

  /// How a search differs that follows a failed one.
  struct Variant {
    /// If it is set, a poor start goes through a trust region at once.
    std::optional<TrustRegion::Damping> damping;
    /// For sheared variables: it polishes its minimum however weak the correlations are, and takes
    /// its differences over this fraction of a scale.
    std::optional<double> sheared_step;
  };

  Search(Objective& objective, const Problem& problem, Point first, Box box,
         const MinimizerOptions& options, const Variant& variant);

  Index id() const { return curvature_.id; }
  Need need() const { return need_; }
  const Vector& trial() const { return region_ ? region_->trial() : descent_.trial(); }
  void advance(Point trial);
  CurvatureRequest request() { return {point(), limits(), curvature_}; }
  /// Goes on when that request has been met.
  void take_hessian();

  const Point& point() const { return region_ ? region_->point() : descent_.point(); }
  const Box& limits() const { return descent_.box(); }
  /// The last one that was measured, unless the problem is large.
  const Matrix& hessian() const { return curvature_.hessian; }
  bool had_poor_start() const { return had_poor_start_; }
  /// Whether it gave up early after a poor start, because a trust region will do better.
  bool has_strayed() const { return has_strayed_; }
  /// It takes the matrices out of the search.
  Minimum take_result();

 private:
  using State = Descent::State;

  bool is_dense() const { return size_ <= largest_dense; }
  bool searching() const { return descent_.state() == Descent::State::searching; }
  bool is_noisy() const { return gauss_newton_.noise > 1e-5; }
  void proceed();
  void end_round();

  // The start, and the way from a poor one.
  void start(Metric metric);
  void adopt_scales(const Matrix& matrix);
  void seed(const Matrix& matrix);
  void begin_approach();
  bool measure_gauss_newton();
  void end_approach();

  bool is_idle(Index i) const;
  std::vector<Index> idle_variables() const;
  std::vector<Index> free_variables() const;
  double inverse_diagonal(Index i) const;
  Metric diagonal_metric() const;
  Inversion invert_free_block(Matrix matrix) const;

  // The judgement of a round, in judgement.cpp.
  void give_up(Outcome outcome);
  bool note_progress();
  void judge();
  void judge_by_products();
  void judge_definite(bool progress);
  void judge_indefinite(Index culprit, Vector direction, bool progress);
  void dodge_kink();
  bool needs_polish() const;
  void polish();
  bool survived_polish();
  bool wakes_idle_variables();
  bool crosses_kink();
  void list_probe_steps(const Vector& newton_step);
  void try_next_probe_step();

  // In search_result.cpp.
  void explain(Minimum& minimum) const;
  void blame_invalid_region(Minimum& minimum) const;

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
  int rounds_ = 0, dodges_ = 0, approaches_ = 0, polishes_ = 0, failed_polishes_ = 0, wakings_ = 0;
  double judged_value_ = infinity;
  double crossed_value_ = infinity;  ///< where it last looked across the kinks
  Need need_ = Need::nothing;
  std::optional<Outcome> outcome_;
  bool stationary_ = false, had_poor_start_ = false, has_strayed_ = false;
  /// Whether the quick judgement of a search without a covariance has met with a doubt.
  bool is_thorough_;
  /// Whether products have confirmed the point of a large problem whose Hessian is to follow.
  bool is_examined_ = false;

  Vector home_, home_gradient_;  ///< at the start
  /// Along which the Hessian was last found not to be positive.
  Vector flat_direction_;
  /// The diagonal of the inverse Hessian before the last polish.
  Vector unpolished_;
  double unpolished_edm_ = 0;
  std::vector<bool> is_irregular_;
  /// The minimum on the near side of a kink, while the far side is searched.
  std::optional<Point> before_crossing_;
  /// The measured inverse Hessian, during a last descent among kinks.
  std::optional<Metric> rough_;

  /// A step from an apparent minimum that might lead lower.
  struct ProbeStep {
    Vector step;
    /// If it moves only this variable, by a whole scale, the objective must rise. Otherwise -1.
    Index variable = -1;
  };
  std::vector<ProbeStep> probe_steps_;  ///< the last one is being tried
};

}  // namespace knode::detail::inference
