#include <knode/blas/detail/blas.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/scratch_array.hpp>
#include <knode/core/runtime.hpp>

#include <KokkosBlas3_gemm.hpp>
#include <KokkosBlas3_trsm.hpp>
#include <cusolverDn.h>

#include <vector>

namespace knode::detail::blas {
namespace {

// This is exactly the View type for which Kokkos Kernels calls cuBLAS.
template <class T>
auto matrix_view(const BasicArrayRef<T>& array, Index entry) {
  using Device = Kokkos::Device<Kokkos::Cuda, Kokkos::CudaSpace>;
  return Kokkos::View<T**, Kokkos::LayoutRight, Device, Kokkos::MemoryTraits<Kokkos::Unmanaged>>(
      array.entry(entry).data, array.shape[0], array.shape[1]);
}

void check(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    throw ComputeError(text("cuSOLVER failed with status ", status));
}

cusolverDnHandle_t solver(const ExecutionSpace& space) {
  static cusolverDnHandle_t handle = nullptr;
  if (!handle) {
    check(cusolverDnCreate(&handle));
    Kokkos::push_finalize_hook([] { cusolverDnDestroy(handle); });
  }
  check(cusolverDnSetStream(handle, space.cuda_stream()));
  return handle;
}

void factor_triangle(const Context& context, const ArrayRef& matrices, cublasFillMode_t triangle) {
  const Index n = matrices.shape[0];
  const cusolverDnHandle_t handle = solver(context.space());
  const Scratch info_memory(context, 1);
  int* info = info_memory.data<int>();
  std::size_t device_bytes = 0, host_bytes = 0;
  check(cusolverDnXpotrf_bufferSize(handle, nullptr, triangle, n, CUDA_R_64F, nullptr, n,
                                    CUDA_R_64F, &device_bytes, &host_bytes));
  const Scratch work(context, ceil_div(static_cast<Index>(device_bytes), sizeof(double)));
  if (context.dry_run()) return;

  std::vector<char> host_work(host_bytes);
  for (Index entry = 0; entry < matrices.batch; ++entry) {
    double* factor = matrices.entry(entry).data;
    check(cusolverDnXpotrf(handle, nullptr, triangle, n, CUDA_R_64F, factor, n, CUDA_R_64F,
                           work.data(), device_bytes, host_work.data(), host_bytes, info));
    for_each_block(
        "knode::cholesky::mark", context, 1, 1, KOKKOS_LAMBDA(const Block& block) {
          if (block.lane() == 0 && *info > 0) factor[(*info - 1) * (n + 1)] = not_a_number;
        });
  }
  if (host_bytes > 0) fence(context.space());
}

}  // namespace

bool is_available() { return Kokkos::is_initialized(); }

void multiply(const Context& context, const Factor& a, const Factor& b, const ArrayRef& out,
              bool accumulate) {
  if (context.dry_run()) return;
  for (Index entry = 0; entry < out.batch; ++entry) {
    KokkosBlas::gemm(context.space(), a.transposed ? "T" : "N", b.transposed ? "T" : "N", 1.0,
                     matrix_view(a.matrix, entry), matrix_view(b.matrix, entry),
                     accumulate ? 1.0 : 0.0, matrix_view(out, entry));
  }
}

// cuSOLVER is column-major, and so sees the other triangle.
void cholesky(const Context& context, const ArrayRef& matrices) {
  factor_triangle(context, matrices, CUBLAS_FILL_MODE_UPPER);
}

void cholesky_upper(const Context& context, const ArrayRef& matrices) {
  factor_triangle(context, matrices, CUBLAS_FILL_MODE_LOWER);
}

void invert_lower(const Context& context, const ConstArrayRef& lower, const ArrayRef& inverse) {
  if (context.dry_run()) return;
  for (Index entry = 0; entry < inverse.batch; ++entry) {
    KokkosBlas::trsm(context.space(), "L", "L", "N", "N", 1.0, matrix_view(lower, entry),
                     matrix_view(inverse, entry));
  }
}

// The inverse is W^T W, where W is the inverse of L. One triangle is then copied to the other, so
// that the result is exactly symmetric.
void invert_from_factor(const Context& context, const ArrayRef& matrix) {
  const char* label = "knode::cholesky::invert";
  const Index n = matrix.shape[0];
  const ScratchArray inverse(context, matrix.shape, 1);
  double *w = inverse.ref.data, *out = matrix.data;
  for_each_tile(
      label, context, {n, n}, KOKKOS_LAMBDA(const Tile& tile) {
        tile.for_each([&](Index j) { w[tile.entry * n + j] = tile.entry == j ? 1 : 0; });
      });
  invert_lower(context, matrix, inverse.ref);
  multiply(context, {inverse.ref, true}, {inverse.ref}, matrix, false);
  for_each_tile(
      label, context, {n, n}, KOKKOS_LAMBDA(const Tile& tile) {
        tile.for_each([&](Index j) {
          if (j > tile.entry) out[tile.entry * n + j] = out[j * n + tile.entry];
        });
      });
}

}  // namespace knode::detail::blas
