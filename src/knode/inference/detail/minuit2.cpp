#include <knode/config.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/numbers.hpp>
#include <knode/inference/detail/minuit2.hpp>
#include <knode/inference/detail/minuit2_bridge.hpp>
#include <knode/inference/detail/search.hpp>

namespace knode::detail::inference::minuit2 {

#if !KNODE_ENABLE_MINUIT2
Answer solve(const Request& /*request*/) {
  throw InputError("this build has no Minuit2: configure it with KNODE_ENABLE_MINUIT2");
}
#endif

namespace {

Request request_of(Objective& objective, const Problem& problem, const MinimizerOptions& options) {
  const Box box = checked_box(problem, options);
  const auto function = [&objective, id = problem.id](const Vector& x, Vector& gradient) {
    double value = 0;
    objective.evaluate({&id, 1}, x, {&value, 1}, gradient);
    return value;
  };
  Request request{function,  problem.start, guessed_scales(problem.start, box),
                  box.lower, box.upper,     options.tolerance};
  // Minuit counts the calls for its Hessians, each about n^2 / 2, against the same limit.
  const Index n = std::ssize(problem.start);
  const Index calls =
      options.max_evaluations > 0 ? options.max_evaluations : 1000 + 100 * n + 5 * n * n;
  request.max_calls = static_cast<unsigned>(std::min<Index>(calls, 1 << 30));
  return request;
}

Crossing crossing_of(const Side& side, double to_limit) {
  using Outcome = Crossing::Outcome;
  if (side.new_minimum) return {Outcome::lower_point, not_a_number, side.point, side.calls};
  if (side.at_limit) return {Outcome::at_limit, to_limit, side.point, side.calls};
  if (side.valid) return {Outcome::found, side.offset, side.point, side.calls};
  return {Outcome::failed, not_a_number, {}, side.calls};
}

}  // namespace

std::vector<Minimum> minimize(Objective& objective, const std::vector<Problem>& problems,
                              const MinimizerOptions& options) {
  using Outcome = Minimum::Outcome;
  std::vector<Minimum> minima;
  for (const Problem& problem : problems) {
    const Request request = request_of(objective, problem, options);
    const Answer answer = solve(request);
    const std::size_t n = problem.start.size();
    Minimum& minimum = minima.emplace_back(
        Minimum{.outcome = answer.valid               ? Outcome::converged
                           : answer.at_call_limit     ? Outcome::evaluation_limit
                           : answer.positive_definite ? Outcome::stalled
                                                      : Outcome::undetermined,
                .point = answer.point,
                .gradient = Vector(n),
                .edm = answer.edm,
                .covariance = answer.valid ? answer.covariance : Vector(n * n, not_a_number),
                .evaluations = answer.calls + 1});
    minimum.value = request.function(minimum.point, minimum.gradient);
    // Minuit's change of variables approaches a limit without ever reaching it.
    for (std::size_t i = 0; i < n; ++i) {
      const double x = minimum.point[i], lower = request.lower[i], upper = request.upper[i];
      const double error = answer.valid ? std::sqrt(minimum.covariance[i * n + i]) : 0;
      minimum.at_limit.push_back(lower < upper && std::min(x - lower, upper - x) <= 0.01 * error);
    }
  }
  return minima;
}

std::vector<ProfileErrors> profile_errors(Objective& objective, const Problem& problem,
                                          const Minimum& minimum,
                                          const std::vector<Index>& variables,
                                          const MinimizerOptions& options) {
  if (variables.empty()) return {};
  Request request = request_of(objective, problem, options);
  request.start = minimum.point;
  request.minos.assign(variables.begin(), variables.end());
  for (std::size_t i = 0, n = minimum.point.size(); i < n; ++i) {
    if (const double variance = minimum.covariance[i * n + i]; variance > 0)
      request.steps[i] = std::sqrt(variance);
  }
  Answer answer = solve(request);
  answer.minos.resize(variables.size());
  std::vector<ProfileErrors> errors;
  for (std::size_t k = 0; k < variables.size(); ++k) {
    const Index i = variables[k];
    errors.push_back({crossing_of(answer.minos[k][0], request.lower[i] - minimum.point[i]),
                      crossing_of(answer.minos[k][1], request.upper[i] - minimum.point[i])});
  }
  errors[0].lower.evaluations += answer.calls;
  return errors;
}

}  // namespace knode::detail::inference::minuit2
