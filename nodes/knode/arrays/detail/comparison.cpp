#include <knode/arrays/detail/comparison.hpp>

#include <Kokkos_Core.hpp>

namespace knode::detail::arrays {
namespace {

// Compares 32-bit words, because the size of every type of number is a multiple of 32 bits.
struct CountDifferences {
  const std::uint32_t *a, *b;

  KOKKOS_FUNCTION void operator()(Index k, Index& count) const { count += a[k] != b[k] ? 1 : 0; }
};

}  // namespace

bool are_identical(const ExecutionSpace& space, const ConstNumberArrayRef& a,
                   const ConstNumberArrayRef& b) {
  if (a.type != b.type || a.shape != b.shape) return false;
  if (a.data == b.data) return true;
  using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<Index>>;
  Index differences = 0;
  Kokkos::parallel_reduce("knode::are_identical", Policy(space, 0, a.bytes() / 4),
                          CountDifferences{static_cast<const std::uint32_t*>(a.data),
                                           static_cast<const std::uint32_t*>(b.data)},
                          differences);
  return differences == 0;
}

}  // namespace knode::detail::arrays
