// A program outside knode that calls a kernel on its own Views, and fits with nodes of its own:
// softplus, which is an expression, and kepler, which needs kernels.
//
// usage: own-node JOB

#include <knode/core/kernels.hpp>
#include <knode/core/runtime.hpp>
#include <knode/expression/functions.hpp>
#include <knode/inference/fit.hpp>
#include <knode/io/job.hpp>
#include <knode/nodes.hpp>

#include <Kokkos_Core.hpp>

#include <cmath>
#include <iostream>

namespace example {

using namespace knode;

// y = ln(1 + e^x), in a form that cannot overflow.
Value softplus(const Value& input) {
  const Expression x = Expression::input(0);
  const Expression y = max(x, 0) + log1p(exp(-abs(x)));
  return elementwise("softplus", {input}, with_derivatives(y, {{x, -expm1(-y)}}));
}

// Solves Kepler's equation x - e sin x = m for each element of m, by Newton's method.
void kepler_forward(const Context& context, const Frame& frame) {
  const KernelArray m(frame.in[0]), e(frame.in[1]);
  const KernelArray result(frame.out[0]);
  const Index batch = frame.out[0].batch, size = frame.out[0].size();
  const FaultRecorder unsolved(context, batch, "element {0}: Newton's method does not converge");
  for_each_element(
      "example::kepler", context, batch, size, KOKKOS_LAMBDA(Index b, Index i) {
        double x = m(b, i) + Kokkos::copysign(0.85 * e(b, 0), Kokkos::sin(m(b, i))), step = 1;
        for (int k = 0; k < 50 && Kokkos::fabs(step) > 1e-9; ++k) {
          step = (x - e(b, 0) * Kokkos::sin(x) - m(b, i)) / (1 - e(b, 0) * Kokkos::cos(x));
          x -= step;
        }
        if (!(Kokkos::fabs(step) <= 1e-9)) unsolved.record(b, i);
        result(b, i) = x;
      });
}

// dx/dm = 1 / (1 - e cos x), and dx/de is sin x times as much.
void kepler_backward(const Context& context, const Frame& frame) {
  const KernelArray e(frame.in[1]), x_adjoint(frame.out_adjoint[0]);
  const KernelArray x(frame.out[0]), m_adjoint(frame.in_adjoint[0]), e_adjoint(frame.in_adjoint[1]);
  const bool wants_m = bool(frame.in_adjoint[0]), wants_e = bool(frame.in_adjoint[1]);
  sum_elements(
      "example::kepler::backward", context, frame.out[0].batch, frame.out[0].size(),
      KOKKOS_LAMBDA(Index b, Index i) {
        const double by_m = x_adjoint(b, i) / (1 - e(b, 0) * Kokkos::cos(x(b, i)));
        if (wants_m) m_adjoint(b, i) += by_m;
        return by_m * Kokkos::sin(x(b, i));
      },
      KOKKOS_LAMBDA(Index b, double sum) {
        if (wants_e) e_adjoint(b, 0) += sum;
      });
}

Value kepler(const Value& m, const Value& e) {
  if (e.shape().size() != 1) throw InputError("kepler: the eccentricity must be a scalar");
  return m.graph().add({.op = "kepler",
                        .inputs = {m, e},
                        .outputs = {m.shape()},
                        .forward = kepler_forward,
                        .backward = kepler_backward});
}

// Reports each derivative that differs from a finite difference of the objective.
void check_gradient(const Graph& graph) {
  Evaluator evaluator(graph, {.gradient = true});
  const std::vector<double> gradient = evaluator.gradient().gradient;
  for (std::size_t v = 0; v < gradient.size(); ++v) {
    const Parameter& parameter = graph.parameters()[evaluator.variables()[v]];
    const auto objective_at = [&](double shift) {
      evaluator.set(parameter.name, parameter.value + shift);
      return evaluator.objective().objective[0];
    };
    const double step = 1e-6, difference = (objective_at(step) - objective_at(-step)) / (2 * step);
    evaluator.set(parameter.name, parameter.value);
    if (std::abs(gradient[v] - difference) > 1e-4 * (1 + std::abs(difference)))
      std::cerr << parameter.name << " has the derivative " << gradient[v]
                << ", but the objective's slope is " << difference << '\n';
  }
}

FitResult fit_job(const char* file) {
  Registry registry = builtin_ops();
  registry.add({.name = "kepler",
                .summary = "The eccentric anomaly of an orbit",
                .keys = {{"in", "the mean anomalies"}, {"e", "the eccentricity"}},
                .build = [](const Arguments& a) { return kepler(a.value("in"), a.value("e")); }});
  registry.add({.name = "softplus",
                .summary = "ln(1 + e^x)",
                .keys = {{"in", "an array"}},
                .build = [](const Arguments& a) { return softplus(a.value("in")); }});
  const io::Job job(file, registry);
  check_gradient(job.graph());
  return fit(job.graph());
}

void normalize_own_view() {
  using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<Index>>;
  const ExecutionSpace space;
  const Kokkos::View<double*, ExecutionSpace> x("x", 4), y("y", 4);
  Kokkos::parallel_for(
      "example::fill", Policy(space, 0, 4), KOKKOS_LAMBDA(Index i) { x(i) = 1.0 + i; });
  normalize(space, x, y);
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), y);
  std::cout << "Shares: " << host(0) << ' ' << host(1) << ' ' << host(2) << ' ' << host(3) << '\n';
}

}  // namespace example

int main(int argc, char** argv) try {
  const knode::Runtime runtime(argc, argv);
  if (argc != 2) throw knode::InputError("usage: own-node JOB");
  example::normalize_own_view();
  const knode::FitResult result = example::fit_job(argv[1]);
  std::cout << result;
  if (!result.converged) std::cerr << result.failure << '\n';
  return result.converged ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "own-node: " << error.what() << '\n';
  return 2;
}
