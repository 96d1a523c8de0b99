#include <knode/core/detail/launch.hpp>
#include <knode/core/runtime.hpp>
#include <knode/linalg/detail/blas.hpp>
#include <knode/linalg/transpose.hpp>

#include <KokkosBlas3_gemm.hpp>
#include <KokkosBlas3_trsm.hpp>
#include <cusolverDn.h>

#include <vector>

namespace knode::detail::linalg::blas {
namespace {

// Exactly the type for which Kokkos Kernels calls cuBLAS.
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

}  // namespace

void multiply(const Context& context, const Factor& a, const Factor& b, const ArrayRef& out,
              bool accumulate) {
  if (context.dry_run()) return;
  for (Index entry = 0; entry < out.batch; ++entry) {
    KokkosBlas::gemm(context.space(), a.transposed ? "T" : "N", b.transposed ? "T" : "N", 1.0,
                     matrix_view(a.matrix, entry), matrix_view(b.matrix, entry),
                     accumulate ? 1.0 : 0.0, matrix_view(out, entry));
  }
}

// cuSOLVER is column-major and fastest on a lower triangle, so the matrix is transposed both ways.
void cholesky(const Context& context, const ConstArrayRef& in, const ArrayRef& out) {
  const Index n = in.shape[0];
  const cusolverDnHandle_t handle = solver(context.space());
  const Scratch matrix(context, n * n), info_memory(context, 1);
  double* factor = matrix.data();
  int* info = info_memory.data<int>();
  std::size_t device_bytes = 0, host_bytes = 0;
  check(cusolverDnXpotrf_bufferSize(handle, nullptr, CUBLAS_FILL_MODE_LOWER, n, CUDA_R_64F, nullptr,
                                    n, CUDA_R_64F, &device_bytes, &host_bytes));
  const Scratch work(context, ceil_div(static_cast<Index>(device_bytes), sizeof(double)));
  if (context.dry_run()) return;

  std::vector<char> host_work(host_bytes);
  for (Index entry = 0; entry < out.batch; ++entry) {
    transpose_matrix(context, in.entry(entry), {factor, in.shape}, Triangle::lower);
    check(cusolverDnXpotrf(handle, nullptr, CUBLAS_FILL_MODE_LOWER, n, CUDA_R_64F, factor, n,
                           CUDA_R_64F, work.data(), device_bytes, host_work.data(), host_bytes,
                           info));
    for_each_block(
        "knode::cholesky::mark", context, 1, 1, KOKKOS_LAMBDA(const Block& block) {
          if (block.lane() == 0 && *info > 0) factor[(*info - 1) * (n + 1)] = not_a_number;
        });
    transpose_matrix(context, {factor, in.shape}, out.entry(entry), Triangle::upper);
  }
  if (host_bytes > 0) fence(context.space());
}

void invert_lower(const Context& context, const ConstArrayRef& lower, const ArrayRef& inverse) {
  if (context.dry_run()) return;
  for (Index entry = 0; entry < inverse.batch; ++entry) {
    KokkosBlas::trsm(context.space(), "L", "L", "N", "N", 1.0, matrix_view(lower, entry),
                     matrix_view(inverse, entry));
  }
}

}  // namespace knode::detail::linalg::blas
