#include <knode/core/detail/text.hpp>
#include <knode/core/numbers.hpp>
#include <knode/inference/detail/search.hpp>
#include <knode/inference/profile.hpp>

#include <algorithm>
#include <cmath>

namespace knode {
namespace {

using Outcome = Crossing::Outcome;
using detail::not_a_number;

// The search for one crossing, by Newton's method for sqrt(rise) = 1. For a parabola, sqrt(rise) is
// linear in the distance. The slope of a profile is the gradient at the profiled point. A bracket
// keeps the steps safe.
class Side {
 public:
  Side(Problem problem, const Minimum& minimum, Index variable, double sign, double tolerance)
      : problem_(std::move(problem)),
        minimum_(&minimum),
        i_(variable),
        n_(std::ssize(minimum.point)),
        sign_(sign),
        tolerance_(tolerance),
        anchor_(minimum.point),
        crossing_{.offset = not_a_number} {
    problem_.lower.resize(n_, -infinity);
    problem_.upper.resize(n_, infinity);
    problem_.covariance = {};
    room_ = sign * (limit() - minimum.point[i_]);
    distance_ = std::min(std::sqrt(covariance(i_)), room_);
    if (room_ == 0) finish(Outcome::at_limit, 0);
  }

  bool done() const { return done_; }
  const Crossing& crossing() const { return crossing_; }

  /// Discards the conclusions from unconfirmed minima, whose values can only have been too high.
  void forget_unconfirmed() {
    if (crossing_.outcome == Outcome::found) finish(Outcome::failed, not_a_number);
    done_ = crossing_.outcome != Outcome::failed;
    outside_ = infinity;
  }

  /// Returns the next fit. The other variables start from the last good point, moved along their
  /// correlations.
  Problem next() const {
    Problem problem = problem_;
    const double x = distance_ < room_ ? minimum_->point[i_] + sign_ * distance_ : limit();
    const double move = follow_correlations_ ? (x - anchor_[i_]) / covariance(i_) : 0;
    problem.start = anchor_;
    for (Index j = 0; j < n_; ++j) {
      problem.start[j] =
          std::clamp(anchor_[j] + move * covariance(j), problem.lower[j], problem.upper[j]);
    }
    problem.start[i_] = problem.lower[i_] = problem.upper[i_] = x;
    return problem;
  }

  void take(const Minimum& profiled) {
    crossing_.evaluations += profiled.evaluations;
    const bool invalid = profiled.outcome == Minimum::Outcome::invalid_start;
    follow_correlations_ = !(invalid && follow_correlations_);
    if (!follow_correlations_) return;
    if (invalid) {
      // From a nearer anchor the same distance may prove valid, so this distance does not end the
      // bracket.
      distance_ = (inside_ + distance_) / 2;
      return;
    }

    anchor_ = crossing_.point = profiled.point;
    const double rise = profiled.value - minimum_->value, slope = sign_ * profiled.gradient[i_];
    const double newton =
        rise > 0 && slope > 0 ? distance_ + 2 * (std::sqrt(rise) - rise) / slope : infinity;
    // Flat directions, which open up when a yield reaches 0, do not change the profile's value.
    const bool minimal = profiled.converged() || profiled.outcome == Minimum::Outcome::undetermined;
    if (rise < -std::max(1e-3, 10 * tolerance_)) return finish(Outcome::lower_point, not_a_number);
    if (rise < 1 && distance_ >= room_) return finish(Outcome::at_limit, room_);
    if (minimal && std::abs(rise - 1) < std::max(1e-3, tolerance_)) {
      return finish(Outcome::found, std::min(std::isfinite(newton) ? newton : distance_, room_));
    }
    (rise < 1 ? inside_ : outside_) = distance_;
    const double proposal = std::min({newton, 4 * distance_, room_});
    const bool bracketed = inside_ < proposal && proposal < outside_;
    distance_ = bracketed ? proposal : (inside_ + std::min(outside_, 4 * distance_)) / 2;
  }

 private:
  double limit() const { return sign_ > 0 ? problem_.upper[i_] : problem_.lower[i_]; }

  // For a variable without effect at the minimum, any scale serves as a start.
  double covariance(Index j) const {
    const double element = minimum_->covariance[i_ * n_ + j];
    return std::isfinite(element) ? element : j == i_ ? 1 : 0;
  }

  void finish(Outcome outcome, double distance) {
    crossing_.outcome = outcome;
    crossing_.offset = distance == 0 ? 0 : sign_ * distance;
    done_ = true;
  }

  Problem problem_;
  const Minimum* minimum_;
  Index i_, n_;
  double sign_, tolerance_;
  double room_, distance_;
  double inside_ = 0, outside_ = infinity;
  std::vector<double> anchor_;
  bool follow_correlations_ = true, done_ = false;
  Crossing crossing_;
};

// Each problem holds a copy of `guess`, so only a few are made at a time.
void find_crossings(Objective& objective, std::span<Side> sides, const std::vector<double>& guess,
                    const MinimizerOptions& options, int most_rounds) {
  for (int round = 0; round < most_rounds; ++round) {
    std::vector<Side*> open;
    std::vector<Problem> problems;
    for (Side& side : sides) {
      if (side.done()) continue;
      open.push_back(&side);
      problems.push_back(side.next());
      problems.back().covariance = guess;
    }
    if (open.empty()) break;
    const std::vector<Minimum> profiled = minimize(objective, problems, options);
    for (std::size_t k = 0; k < open.size(); ++k) open[k]->take(profiled[k]);
  }
}

}  // namespace

std::vector<ProfileErrors> profile_errors(Objective& objective, const Problem& problem,
                                          const Minimum& minimum,
                                          const std::vector<Index>& variables,
                                          const MinimizerOptions& options) {
  detail::require(minimum.converged(), "profile_errors: the minimum has not converged");
  detail::require(!minimum.covariance.empty(), "profile_errors: the minimum has no covariance");
  if (variables.empty()) return {};
  std::vector<Side> sides;
  for (const Index variable : variables) {
    detail::require(variable >= 0 && variable < std::ssize(minimum.point),
                    "profile_errors: there is no variable ", variable);
    for (const double sign : {-1, 1})
      sides.emplace_back(problem, minimum, variable, sign, options.tolerance);
  }
  const std::vector<double> none;
  const auto& guess = detail::all_finite(minimum.covariance) ? minimum.covariance : none;
  // The crossings are first found without convergence checks, which is cheap. They are then
  // confirmed, because another variable may rest on a saddle point.
  MinimizerOptions confirmed = options;
  confirmed.covariance = false;
  MinimizerOptions quick = confirmed;
  quick.hessian = false;
  const std::size_t together = detail::inference::problems_at_a_time(std::ssize(minimum.point));
  for (std::size_t first = 0; first < sides.size(); first += together) {
    const auto some = std::span(sides).subspan(first, std::min(together, sides.size() - first));
    find_crossings(objective, some, guess, quick, 15);
    for (Side& side : some) side.forget_unconfirmed();
    find_crossings(objective, some, guess, confirmed, 40);
  }

  std::vector<ProfileErrors> errors;
  for (std::size_t k = 0; k < sides.size(); k += 2) {
    errors.push_back({sides[k].crossing(), sides[k + 1].crossing()});
  }
  return errors;
}

}  // namespace knode
