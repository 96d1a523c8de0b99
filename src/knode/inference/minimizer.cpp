#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/search.hpp>
#include <knode/inference/detail/shear.hpp>
#include <knode/inference/detail/starts.hpp>
#include <knode/inference/minimizer.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::inference;
using Need = Search::Need;

std::vector<Search*> select(std::vector<Search>& searches, Need need) {
  std::vector<Search*> selected;
  for (Search& search : searches) {
    if (search.need() == need) selected.push_back(&search);
  }
  return selected;
}

// try_points and `measure` each return whether any search needed them.
bool try_points(Objective& objective, std::vector<Search>& searches) {
  const std::vector<Search*> active = select(searches, Need::trial);
  Probe probe;
  for (const Search* search : active) probe.add(search->id(), search->trial());
  probe.run(objective);
  for (Index row = 0; row < std::ssize(active); ++row) active[row]->advance(probe[row]);
  return !active.empty();
}

bool measure(Objective& objective, std::vector<Search>& searches, Differences differences) {
  const std::vector<Search*> active =
      select(searches,
             differences == Differences::forward ? Need::forward_hessian : Need::central_hessian);
  std::vector<CurvatureRequest> requests;
  requests.reserve(active.size());
  for (Search* search : active) requests.push_back(search->request());
  measure_curvature(objective, requests, differences);
  for (Search* search : active) search->take_hessian();
  return !active.empty();
}

std::vector<Search> run(Objective& objective, std::span<const Problem> problems,
                        const MinimizerOptions& options, const Search::Variant& variant = {}) {
  Probe starts;
  for (const Problem& problem : problems) starts.add(problem.id, problem.start);
  starts.run(objective);
  std::vector<Search> searches;
  searches.reserve(problems.size());
  for (Index p = 0; p < std::ssize(problems); ++p) {
    searches.emplace_back(objective, problems[p], starts[p], checked_box(problems[p], options),
                          options, variant);
  }
  // A search that is ready for its convergence check waits for the others, so that the batches stay
  // full.
  for (bool is_busy = true; is_busy;) {
    is_busy = measure(objective, searches, Differences::forward);
    is_busy |= try_points(objective, searches);
    is_busy = is_busy || measure(objective, searches, Differences::central);
  }
  return searches;
}

// What looks like a flat direction may be a very strong correlation, which a Shear can resolve.
Minimum resolve_correlations(Objective& objective, const Problem& problem, Search& search,
                             const MinimizerOptions& options, int shears_left = 3) {
  Minimum minimum = search.take_result();
  const bool may_be_correlated =
      minimum.cause == Minimum::Cause::degenerate ||
      (minimum.outcome == Minimum::Outcome::stalled && minimum.cause == Minimum::Cause::unknown);
  if (!may_be_correlated || shears_left == 0 || search.hessian().size == 0) return minimum;
  Shear shear(objective, problem, search.point(), search.limits(), search.hessian());
  if (!shear.has_weak_variables()) return minimum;

  MinimizerOptions thorough = options;
  thorough.hessian = thorough.covariance = true;
  Problem sheared = shear.problem();
  Minimum other;
  // A valley that bends needs short differences, and large values that cancel need long ones.
  for (const double step : {smooth_step, smooth_step / 30}) {
    other = run(shear, {&sheared, 1}, thorough, {.sheared_step = step})[0].take_result();
    sheared.start = other.point;
    other.evaluations = minimum.evaluations += other.evaluations;
    if (other.outcome != Minimum::Outcome::undetermined) break;
  }
  other = shear.restore(std::move(other));
  if (!options.covariance) other.covariance.clear();
  if (other.converged()) return other;
  if (!(other.value < minimum.value - Precision(options).tolerance)) return minimum;

  const Problem onward{other.point, problem.lower, problem.upper, {}, problem.id};
  minimum = resolve_correlations(objective, onward, run(objective, {&onward, 1}, options)[0],
                                 options, shears_left - 1);
  minimum.evaluations += other.evaluations;
  return minimum;
}

// The best result that the searches of one problem have found so far.
struct Incumbent {
  const Problem* problem;
  bool had_poor_start, gave_up_early;
  Minimum best;

  bool is_final(const MinimizerOptions& options) const {
    const bool is_spent =
        options.max_evaluations > 0 && best.evaluations >= options.max_evaluations;
    return !had_poor_start || best.converged() || best.cause == Minimum::Cause::no_effect ||
           best.cause == Minimum::Cause::rounding || (is_spent && !gave_up_early);
  }

  void consider(Minimum other, double tolerance) {
    other.evaluations = best.evaluations += other.evaluations;
    const double margin = other.converged() || gave_up_early ? tolerance : -tolerance;
    if (!(other.value < best.value + margin)) return;
    best = std::move(other);
    gave_up_early = false;
  }
};

// Searches again through a trust region, either from the start or from where a descent gave up
// early.
void retry(Objective& objective, std::vector<Incumbent>& incumbents,
           const MinimizerOptions& options, TrustRegion::Damping damping, bool from_start) {
  std::vector<Incumbent*> open;
  std::vector<Problem> problems;
  for (Incumbent& incumbent : incumbents) {
    if (from_start ? incumbent.is_final(options) : !incumbent.gave_up_early) continue;
    open.push_back(&incumbent);
    problems.push_back(*incumbent.problem);
    if (!from_start) problems.back().start = incumbent.best.point;
  }
  std::vector<Search> searches = run(objective, problems, options, {damping});
  for (std::size_t k = 0; k < open.size(); ++k) {
    open[k]->consider(resolve_correlations(objective, problems[k], searches[k], options),
                      Precision(options).tolerance);
  }
}

std::vector<Incumbent> solve(Objective& objective, std::span<const Problem> problems,
                             const MinimizerOptions& options) {
  std::vector<Incumbent> incumbents;
  for (Search& search : run(objective, problems, options)) {
    const Problem& problem = problems[incumbents.size()];
    incumbents.push_back({&problem, search.had_poor_start(), search.gave_up_early(),
                          resolve_correlations(objective, problem, search, options)});
  }
  retry(objective, incumbents, options, TrustRegion::Damping::marquardt, true);
  retry(objective, incumbents, options, TrustRegion::Damping::levenberg, true);
  retry(objective, incumbents, options, TrustRegion::Damping::marquardt, false);
  for (Incumbent& incumbent : incumbents) diagnose_runaway(incumbent.best, *incumbent.problem);
  return incumbents;
}

}  // namespace

std::vector<Minimum> minimize(Objective& objective, const std::vector<Problem>& problems,
                              const MinimizerOptions& options) {
  if (problems.empty()) return {};
  const Index n = std::ssize(problems[0].start);
  for (const Problem& problem : problems) {
    require(n > 0 && std::ssize(problem.start) == n,
            "minimize: the problems must have the same number of variables, at least one");
    checked_box(problem, options);
  }
  if (options.covariance) require_room_for_hessian(n);
  const bool has_matrices = n <= largest_dense || options.covariance;
  const std::size_t together = has_matrices ? problems_at_a_time(n) : rows_in_cache(n);
  std::vector<Minimum> minima;
  minima.reserve(problems.size());
  while (minima.size() < problems.size()) {
    const auto rest = std::span(problems).subspan(minima.size());
    for (Incumbent& incumbent :
         solve(objective, rest.first(std::min(together, rest.size())), options))
      minima.push_back(std::move(incumbent.best));
  }
  for (std::size_t k = 0; k < minima.size(); ++k) {
    if (minima[k].outcome != Minimum::Outcome::invalid_start) continue;
    const std::optional<Problem> inside = just_inside(objective, problems[k]);
    if (!inside) continue;
    minima[k] = std::move(solve(objective, {&*inside, 1}, options)[0].best);
    for (Index i = 0; i < n; ++i) {
      double& x = minima[k].point[i];
      if (x == inside->lower[i]) {
        x = problems[k].lower[i];
      } else if (x == inside->upper[i]) {
        x = problems[k].upper[i];
      }
    }
  }
  return minima;
}

}  // namespace knode
