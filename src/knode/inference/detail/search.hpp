#pragma once

#include <knode/core/numbers.hpp>
#include <knode/inference/detail/descent.hpp>
#include <knode/inference/detail/hessian.hpp>
#include <knode/inference/minimizer.hpp>

namespace knode::detail::inference {

/// The problem's limits. Throws unless the problem and the options are sound.
Box checked_box(const Problem& problem, const MinimizerOptions& options);
/// For each variable, a guess at its error before anything has been measured.
Vector guessed_scales(const Vector& start, const Box& box);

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

/// One problem: rounds of descent, each judged by the Hessian at its end.
class Search {
 public:
  Search(const Problem& problem, Point first, Box box, const MinimizerOptions& options);

  Index id() const { return curvature_.id; }
  bool needs_seed() const { return !outcome_ && descent_.inverse().size != size_; }
  bool searching() const { return !outcome_ && descent_.state() == Descent::State::searching; }
  bool finished() const { return outcome_.has_value(); }

  const Vector& trial() const { return descent_.trial(); }
  void advance(Point trial);

  CurvatureRequest request() { return {descent_.point(), limits(), curvature_}; }
  /// With the Hessian at the start: begins the first round.
  void seed();
  /// With the Hessian at the end of a round: ends the search or begins another.
  void judge();

  Minimum result() const;

 private:
  const Box& limits() const { return descent_.box(); }
  void start(Matrix inverse);
  void trust_if_allowed();

  bool is_idle(Index i) const;
  std::vector<Index> free_variables() const;
  Matrix diagonal_inverse() const;
  Matrix inverse_from(const std::vector<Index>& free, const Cholesky& factor) const;

  void judge_indefinite(const std::vector<Index>& free, const Cholesky& factor, bool progress);
  void dodge_kink(const std::vector<Index>& free);
  bool needs_polish() const;
  void polish();
  bool survived_polish();
  bool recall_idle_variables();
  void list_doubts();
  void test_next_doubt();

  Precision precision_;
  Descent descent_;
  Curvature curvature_;
  MinimizerOptions options_;
  Index size_, budget_;
  Index evaluations_ = 1, culprit_ = -1;
  int hessians_ = 0, dodges_ = 0;
  double judged_value_ = infinity;
  bool stationary_ = false;
  std::optional<Minimum::Outcome> outcome_;

  /// The start, until idle variables have been sent back to it.
  std::optional<Vector> home_;
  /// The inverse Hessian before the last polish, if this minimum has had one.
  std::optional<Matrix> unpolished_;
  /// The measured inverse Hessian, during a last descent among kinks.
  std::optional<Matrix> rough_;
  /// Steps from an apparent minimum that might lead lower. The last one is being tried.
  std::vector<Vector> doubts_;
};

}  // namespace knode::detail::inference
