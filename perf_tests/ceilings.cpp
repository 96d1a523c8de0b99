// A plain Kokkos copy: at a large size the memory's ceiling, and at size 1 a launch and a wait.

#include "workload.hpp"

#include <knode/core/detail/memory.hpp>
#include <knode/core/runtime.hpp>

#include <Kokkos_Core.hpp>

namespace knode::perf {
namespace {

void copy(double* to, const double* from, Index size) {
  using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<Index>>;
  Kokkos::parallel_for(
      "copy", Policy(default_space(), 0, size), KOKKOS_LAMBDA(Index i) { to[i] = from[i]; });
  fence(default_space());
}

Call plain_copy(Index size) {
  const auto memory = std::make_shared<detail::Buffer>("knode::perf::copy", 2 * size);
  const HostArray values = uniform({size}, 0, 1);
  detail::copy_to_device(default_space(), memory->data(), values.data(), size * sizeof(double));
  Call call = [=] { copy(memory->data() + size, memory->data(), size); };
  call();
  double last = 0;
  detail::copy_to_host(default_space(), &last, memory->data() + 2 * size - 1, sizeof last);
  verify(last, values[size - 1]);
  return call;
}

}  // namespace

Workloads ceilings() { return {{"copy", plain_copy}}; }

}  // namespace knode::perf
