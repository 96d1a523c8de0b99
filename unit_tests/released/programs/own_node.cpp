// A program outside knode that calls a kernel on its own Views, and fits with a node of its own.
//
// usage: own-node JOB

#include <knode/core/runtime.hpp>
#include <knode/inference/fit.hpp>
#include <knode/io/job.hpp>
#include <knode/nodes.hpp>

#include <Kokkos_Core.hpp>

#include <iostream>

namespace example {

using namespace knode;
using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<Index>>;

// y = ln(1 + e^x), in a form that cannot overflow.
void softplus_forward(const Context& context, const Frame& frame) {
  if (context.dry_run()) return;
  const double* x = frame.in[0].data;
  double* y = frame.out[0].data;
  const Policy all(context.space(), 0, frame.out[0].batch * frame.out[0].size());
  Kokkos::parallel_for(
      "example::softplus", all, KOKKOS_LAMBDA(Index i) {
        y[i] = Kokkos::fmax(x[i], 0.0) + Kokkos::log1p(Kokkos::exp(-Kokkos::fabs(x[i])));
      });
}

// dy/dx = 1 - e^-y
void softplus_backward(const Context& context, const Frame& frame) {
  if (context.dry_run()) return;
  const double *y = frame.out[0].data, *y_adjoint = frame.out_adjoint[0].data;
  double* x_adjoint = frame.in_adjoint[0].data;
  const Policy all(context.space(), 0, frame.out[0].batch * frame.out[0].size());
  Kokkos::parallel_for(
      "example::softplus::backward", all,
      KOKKOS_LAMBDA(Index i) { x_adjoint[i] -= y_adjoint[i] * Kokkos::expm1(-y[i]); });
}

Value softplus(const Value& x) {
  return x.graph().add({.op = "softplus",
                        .inputs = {x},
                        .outputs = {x.shape()},
                        .forward = softplus_forward,
                        .backward = softplus_backward});
}

FitResult fit_job(const char* file) {
  Registry registry = builtin_ops();
  registry.add({.name = "softplus",
                .summary = "ln(1 + e^x)",
                .keys = {{"in", "an array"}},
                .build = [](const Arguments& a) { return softplus(a.value("in")); }});
  const io::Job job(file, registry);
  return fit(job.graph());
}

void normalize_own_view() {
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
  return result.converged ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "own-node: " << error.what() << '\n';
  return 2;
}
