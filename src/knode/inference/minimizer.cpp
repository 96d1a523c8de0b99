#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/descent.hpp>
#include <knode/inference/detail/hessian.hpp>
#include <knode/inference/minimizer.hpp>

#include <functional>
#include <limits>

namespace knode {
namespace {

using namespace detail;
using Outcome = Minimum::Outcome;
using State = Descent::State;

constexpr double infinite = std::numeric_limits<double>::infinity();
constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
constexpr double singular_pivot = 1e-11;
constexpr int most_hessians = 12;

Box box_of(const Problem& problem) {
  const std::size_t n = problem.start.size();
  Box box{problem.lower.empty() ? Vector(n, -infinite) : problem.lower,
          problem.upper.empty() ? Vector(n, infinite) : problem.upper};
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

// One problem: rounds of descent, each judged by the Hessian at its end.
class Search {
 public:
  Search(const Problem& problem, Point first, Box box, const MinimizerOptions& options)
      : descent_(std::move(first), std::move(box), options.tolerance),
        curvature_{problem.id},
        options_(options),
        size_(std::ssize(problem.start)),
        budget_(options.max_evaluations > 0 ? options.max_evaluations : 1000 + 100 * size_) {
    std::vector<Index> pinned;
    for (Index i = 0; i < size_; ++i) {
      const double x = std::abs(problem.start[i]), range = limits().upper[i] - limits().lower[i];
      curvature_.scales.push_back(std::min(x > 0 ? x : 1, range) / 10);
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

  bool needs_seed() const { return !outcome_ && descent_.inverse().size != size_; }
  bool searching() const { return !outcome_ && descent_.state() == State::searching; }
  bool finished() const { return outcome_.has_value(); }
  Index id() const { return curvature_.id; }
  const Vector& trial() const { return descent_.trial(); }
  CurvatureRequest request() { return {descent_.point(), limits(), curvature_}; }

  void seed() {
    const std::vector<Index> free = free_variables();
    const Cholesky factor(curvature_.hessian.block(free), singular_pivot);
    start(factor ? inverse_from(free, factor) : diagonal_inverse());
  }

  void advance(Point trial) {
    descent_.advance(std::move(trial));
    if (++evaluations_ >= budget_ && searching()) outcome_ = Outcome::evaluation_limit;
    trust_if_allowed();
  }

  /// Ends the search or starts another round, by the Hessian that was just measured.
  void judge() {
    const bool progress = descent_.point().value < judged_value_ - options_.tolerance / 10;
    const bool again = ++hessians_ < most_hessians && progress;
    const bool was_settled = descent_.state() == State::settled;
    judged_value_ = descent_.point().value;
    const std::vector<Index> free = free_variables();
    const Cholesky factor(curvature_.hessian.block(free), singular_pivot);
    if (factor) {
      descent_.restart(inverse_from(free, factor));
      if (descent_.state() == State::settled) outcome_ = Outcome::converged;
      if (!outcome_ && !again) outcome_ = Outcome::stalled;
      return;
    }
    culprit_ = free[factor.failed_pivot()];
    stationary_ = was_settled || (stationary_ && !progress);
    if (!again) {
      outcome_ = stationary_ ? Outcome::undetermined : Outcome::stalled;
    } else if (was_settled) {
      descent_.escape(diagonal_inverse(), way_out(free, factor));
    } else {
      descent_.restart(diagonal_inverse());
    }
  }

  Minimum result() const {
    const Point& point = descent_.point();
    Minimum minimum{.outcome = outcome_.value_or(Outcome::stalled),
                    .point = point.x,
                    .gradient = point.gradient,
                    .value = point.value,
                    .edm = descent_.edm(),
                    .covariance = Vector(size_ * size_, unknown),
                    .evaluations = evaluations_ + curvature_.evaluations,
                    .culprit = outcome_ == Outcome::undetermined ? culprit_ : -1};
    if (minimum.converged()) {
      std::ranges::transform(descent_.inverse().values, minimum.covariance.begin(),
                             [](double element) { return 2 * element; });
    }
    for (Index i = 0; i < size_; ++i) {
      const double lower = limits().lower[i], upper = limits().upper[i];
      const double error = minimum.converged() ? std::sqrt(minimum.covariance[i * size_ + i]) : 0;
      const double near = 0.01 * std::min(error, upper - lower);
      minimum.at_limit.push_back(lower < upper &&
                                 std::min(point.x[i] - lower, upper - point.x[i]) <= near);
    }
    return minimum;
  }

 private:
  const Box& limits() const { return descent_.box(); }

  void start(Matrix inverse) {
    for (Index i = 0; i < size_; ++i) {
      if (inverse(i, i) > 0) curvature_.scales[i] = std::sqrt(2 * inverse(i, i));
    }
    descent_.restart(std::move(inverse));
    trust_if_allowed();
  }

  void trust_if_allowed() {
    if (!options_.hessian && descent_.state() == State::settled) outcome_ = Outcome::converged;
  }

  std::vector<Index> free_variables() const {
    std::vector<Index> free;
    for (Index i = 0; i < size_; ++i) {
      if (!limits().pins(i) && !descent_.holds(i)) free.push_back(i);
    }
    return free;
  }

  // Without positive curvature, a variable on a limit takes its scale from its slope.
  Matrix diagonal_inverse() const {
    Matrix inverse(size_);
    for (Index i = 0; i < size_; ++i) {
      const bool by_slope = descent_.holds(i) && curvature_.hessian(i, i) <= 0;
      const double scale = by_slope ? 1 / descent_.point().gradient[i] : curvature_.scales[i];
      inverse(i, i) = limits().pins(i) ? 0 : scale * scale / 2;
    }
    return inverse;
  }

  Matrix inverse_from(const std::vector<Index>& free, const Cholesky& factor) const {
    Matrix inverse = diagonal_inverse();
    const Matrix block = factor.inverse();
    for (Index i = 0; i < block.size; ++i) {
      for (Index j = 0; j < block.size; ++j) inverse(free[i], free[j]) = block(i, j);
    }
    return inverse;
  }

  // The direction of the failed pivot, one scale long, downhill unless a limit is in the way.
  Vector way_out(const std::vector<Index>& free, const Cholesky& factor) const {
    const Vector failed = factor.failed_direction();
    Vector direction(size_);
    for (std::size_t k = 0; k < free.size(); ++k) direction[free[k]] = failed[k];
    double length = curvature_.scales[culprit_];
    if (dot(descent_.point().gradient, direction) > 0) length = -length;
    if (limits().blocks(culprit_, descent_.point().x[culprit_], length)) length = -length;
    for (double& component : direction) component *= length;
    return direction;
  }

  Descent descent_;
  Curvature curvature_;
  MinimizerOptions options_;
  Index size_, budget_;
  Index evaluations_ = 1, culprit_ = -1;
  int hessians_ = 0;
  double judged_value_ = infinite;
  bool stationary_ = false;
  std::optional<Outcome> outcome_;
};

template <class Predicate>
std::vector<Search*> select(std::vector<Search>& searches, Predicate predicate) {
  std::vector<Search*> selected;
  for (Search& search : searches) {
    if (std::invoke(predicate, search)) selected.push_back(&search);
  }
  return selected;
}

void measure(Objective& objective, const std::vector<Search*>& searches, Differences differences) {
  std::vector<CurvatureRequest> requests;
  requests.reserve(searches.size());
  for (Search* search : searches) requests.push_back(search->request());
  measure_curvature(objective, requests, differences);
}

void descend(Objective& objective, std::vector<Search>& searches) {
  for (auto active = select(searches, &Search::searching); !active.empty();
       active = select(searches, &Search::searching)) {
    Probe probe;
    for (const Search* search : active) probe.add(search->id(), search->trial());
    probe.run(objective);
    for (Index row = 0; row < std::ssize(active); ++row) active[row]->advance(probe[row]);
  }
}

}  // namespace

std::vector<Minimum> minimize(Objective& objective, const std::vector<Problem>& problems,
                              const MinimizerOptions& options) {
  require(options.tolerance > 0, "minimize: the tolerance must be positive");
  Probe starts;
  std::vector<Box> boxes;
  for (const Problem& problem : problems) {
    require(!problem.start.empty() && problem.start.size() == problems[0].start.size(),
            "minimize: the problems must have the same number of variables, at least one");
    boxes.push_back(box_of(problem));
    starts.add(problem.id, problem.start);
  }
  starts.run(objective);
  std::vector<Search> searches;
  searches.reserve(problems.size());
  for (Index p = 0; p < std::ssize(problems); ++p) {
    searches.emplace_back(problems[p], starts[p], std::move(boxes[p]), options);
  }

  std::vector<Search*> open = select(searches, &Search::needs_seed);
  measure(objective, open, Differences::forward);
  for (Search* search : open) search->seed();
  do {
    descend(objective, searches);
    open = select(searches, std::not_fn(&Search::finished));
    measure(objective, open, Differences::central);
    for (Search* search : open) search->judge();
  } while (!open.empty());

  std::vector<Minimum> minima;
  minima.reserve(searches.size());
  for (const Search& search : searches) minima.push_back(search.result());
  return minima;
}

}  // namespace knode
