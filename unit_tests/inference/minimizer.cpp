#include "support/support.hpp"

#include <knode/inference/profile.hpp>

#include <complex>

namespace knode::test {
namespace {

using Outcome = Minimum::Outcome;
using Row = std::span<const double>;

// Differentiates a function of complex numbers by the complex step, which is exact to rounding.
class Analytic : public Objective {
 public:
  using Complex = std::complex<double>;
  using Function = std::function<Complex(const std::vector<Complex>&, Index)>;

  explicit Analytic(Function function) : function_(std::move(function)) {}

  void evaluate(std::span<const Index> ids, Row points, std::span<double> values,
                std::span<double> gradients) override {
    ++calls;
    const std::size_t n = points.size() / ids.size();
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Row row = points.subspan(i / n * n, n);
      std::vector<Complex> x(row.begin(), row.end());
      x[i % n].imag(1e-100);
      const Complex f = function_(x, ids[i / n]);
      values[i / n] = f.real();
      gradients[i] = f.imag() * 1e100;
    }
  }

  Index calls = 0;

 private:
  Function function_;
};

template <class T>
T square(T x) {
  return x * x;
}

Minimum solve(const Analytic::Function& function, const Problem& problem,
              const MinimizerOptions& options = {}) {
  Analytic objective(function);
  return minimize(objective, {problem}, options).front();
}

const Analytic::Function rosenbrock = [](const auto& x, Index id) {
  return square(1.0 + 0.01 * static_cast<double>(id) - x[0]) + 100.0 * square(x[1] - x[0] * x[0]);
};

}  // namespace

TEST_CASE("Rosenbrock's valley, with its covariance", "[inference]") {
  const Minimum m = solve(rosenbrock, {{-1.2, 1}}, {.tolerance = 1e-12});
  REQUIRE(m.converged());
  check_close(m.point, {1, 1}, 1e-5);
  check_close(m.covariance, {1, 2, 2, 4.01}, 1e-3);
  CHECK(m.edm < 1e-12);
}

TEST_CASE("problems in a batch share their calls and keep their own bits", "[inference]") {
  Random random(1);
  std::vector<Problem> problems(50);
  for (Index id = 0; id < 50; ++id)
    problems[id] = {.start = random.array({2}, -2, 2).values(), .id = id};
  Analytic together(rosenbrock);
  const std::vector<Minimum> minima = minimize(together, problems);
  Index most_calls = 0;
  for (const Problem& problem : problems) {
    Analytic alone(rosenbrock);
    CHECK(minima[problem.id].converged());
    CHECK(minima[problem.id].point == minimize(alone, {problem})[0].point);
    CHECK_THAT(minima[problem.id].point[0],
               WithinAbs(1 + 0.01 * static_cast<double>(problem.id), 0.01));
    most_calls = std::max(most_calls, alone.calls);
  }
  CHECK(together.calls < 2 * most_calls);
}

TEST_CASE("bounded problems of wild scales end at the optimum", "[inference]") {
  Random random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const Index n = random.integer(1, 8);
    const HostArray mixing = random.array({n + 2, n}, -1, 1), centre = random.array({n}, -2, 2);
    const HostArray scale =
        tabulate({n}, [&](Index) { return std::pow(10, random.uniform(-9, 9)); });
    const auto convex = [&](const auto& x, Index) {
      std::complex<double> sum = 0;
      for (Index r = 0; r < n + 2; ++r) {
        std::complex<double> pull = 0;
        for (Index i = 0; i < n; ++i) pull += mixing[r * n + i] * (x[i] / scale[i] - centre[i]);
        sum += std::cosh(pull);
      }
      return sum;
    };
    Problem problem;
    for (Index i = 0; i < n; ++i) {
      problem.start.push_back(scale[i] * static_cast<double>(random.integer(-2, 2)) / 2);
      problem.lower.push_back(random.integer(0, 3) > 0 ? -scale[i] : -infinity);
      problem.upper.push_back(random.integer(0, 3) > 0 ? scale[i] : infinity);
    }
    const Minimum m = solve(convex, problem, {.tolerance = 1e-10});
    INFO("trial " << trial);
    REQUIRE(m.converged());
    // For a convex function these conditions (Karush, Kuhn, Tucker) are sufficient.
    for (Index i = 0; i < n; ++i) {
      CHECK((problem.lower[i] <= m.point[i] && m.point[i] <= problem.upper[i]));
      if (m.point[i] > problem.lower[i]) CHECK(m.gradient[i] * scale[i] < 1e-3);
      if (m.point[i] < problem.upper[i]) CHECK(m.gradient[i] * scale[i] > -1e-3);
    }
  }
}

TEST_CASE("it steps back from invalid points", "[inference]") {
  int invalid = 0;
  const auto barrier = [&](const auto& x, Index) -> std::complex<double> {
    if (x[0].real() > 0) return 2.0 * (x[0] - 3.0 * std::log(x[0]));
    ++invalid;
    return not_a_number;
  };
  const Minimum m = solve(barrier, {{500}});
  CHECK(invalid > 0);
  REQUIRE(m.converged());
  CHECK_THAT(m.point[0], WithinAbs(3, 0.01));
  CHECK(solve(barrier, {{-1}}).outcome == Outcome::invalid_start);
}

TEST_CASE("it leaves a maximum or a saddle where the gradient is 0", "[inference]") {
  const auto wells = [](const auto& x, Index) { return square(x[0] * x[0] - 4.0) + square(x[1]); };
  for (const Problem& problem :
       {Problem{{0, 0}}, {{0, 3}}, {{0, 0}, {-9, -9}, {0, 9}}, {{0, 0}, {0, -9}, {9, 9}}}) {
    const Minimum m = solve(wells, problem);
    CHECK(m.converged());
    CHECK_THAT(std::abs(m.point[0]), WithinAbs(2, 1e-3));
  }
}

TEST_CASE("a large constant in the objective does no harm", "[inference]") {
  const Minimum m =
      solve([](const auto& x, Index) { return 1e13 + rosenbrock(x, 0); }, {{-1.2, 1}});
  CHECK(m.converged());
  check_close(m.point, {1, 1}, 5e-3);
}

TEST_CASE("it never claims a minimum that is none", "[inference]") {
  CHECK(solve(rosenbrock, {{-1.2, 1}}, {.max_evaluations = 5}).outcome ==
        Outcome::evaluation_limit);
  CHECK_FALSE(solve([](const auto& x, Index) { return x[0]; }, {{1}}).converged());
  CHECK_FALSE(solve([](const auto& x, Index) { return 1e-9 * x[0]; }, {{1}}).converged());
  CHECK_FALSE(solve([](const auto& x, Index) { return x[0] * x[1]; }, {{0, 0}}).converged());
  const auto cliff = [](const auto& x, Index) {
    return x[0].real() < 1 ? not_a_number : square(x[0]);
  };
  CHECK(solve(cliff, {{3}}).outcome == Outcome::stalled);

  const Minimum unused = solve([](const auto& x, Index) { return square(x[0] - 1.0); }, {{0, 5}});
  CHECK(unused.outcome == Outcome::undetermined);
  CHECK(unused.culprit == 1);
  CHECK(std::isnan(unused.covariance[0]));
  CHECK(solve([](const auto& x, Index) { return square(x[0] + x[1] - 1.0); }, {{3, 5}}).outcome ==
        Outcome::undetermined);
}

TEST_CASE("profile errors of a Poisson mean with a nuisance parameter", "[inference]") {
  // Profiling x[1] leaves 2 (x - 3 ln x), whose crossings Lambert's function gives.
  Analytic objective([](const auto& x, Index) -> std::complex<double> {
    return x[0].real() > 0 ? 2.0 * (x[0] - 3.0 * std::log(x[0])) + square(x[1] - x[0] * x[0])
                           : not_a_number;
  });
  const Problem problem{{5, 0}, {-infinity, -infinity}, {GENERATE(infinity, 5.01), infinity}};
  const Minimum m = minimize(objective, {problem}, {.tolerance = 1e-12})[0];
  const ProfileErrors errors = profile_errors(objective, problem, m, {0})[0];
  CHECK(errors.lower.outcome == Crossing::Outcome::found);
  CHECK_THAT(errors.lower.offset, WithinAbs(-1.4160257, 1e-4));
  const bool limited = problem.upper[0] < infinity;
  CHECK(errors.upper.outcome == (limited ? Crossing::Outcome::at_limit : Crossing::Outcome::found));
  CHECK_THAT(errors.upper.offset, WithinAbs(limited ? 2.01 : 2.0802367, 1e-4));
}

}  // namespace knode::test
