#include <knode/blas/detail/blas.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/inference/detail/batch_objective.hpp>
#include <knode/inference/detail/inversion.hpp>

namespace knode::detail::inference {
namespace {

// The first call of cuSOLVER takes longer than plain loops do for a few hundred rows.
constexpr Index largest_plain = on_gpu ? 400 : 96;

Inversion invert_plainly(Matrix matrix, double tolerance) {
  const Cholesky factor(std::move(matrix), tolerance);
  if (factor) return {factor.inverse()};
  return {{}, factor.failed_pivot(), factor.failed_direction()};
}

Vector diagonal_of(const ArrayRef& matrix) {
  const Index n = matrix.shape[0];
  std::vector<Index> places(n);
  for (Index i = 0; i < n; ++i) places[i] = i * (n + 1);
  const Buffer ids = uploaded("knode::fits::diagonal", default_space(), places);
  const Buffer gathered("knode::fits::diagonal", n);
  gather_rows(default_space(), {matrix.data, {1}, n * n}, ids.data<Index>(),
              {gathered.data(), {1}, n});
  Vector diagonal(n);
  copy_to_host(default_space(), diagonal.data(), gathered.data(), n * sizeof(double));
  return diagonal;
}

// Inverts the matrix in place and returns -1. If a pivot fails, it returns that pivot's row and
// leaves the matrix as it is.
Index invert_on_device(Matrix& matrix, double tolerance, const Hints* hints) {
  const ExecutionSpace& space = default_space();
  const Buffer memory = uploaded("knode::fits::hessian", space, matrix.values);
  const ArrayRef on_device(memory.data(), {matrix.size, matrix.size});
  blas::cholesky(space, on_device);
  Vector roots = diagonal_of(on_device);
  if (hints) hints->agree(roots);
  for (Index i = 0; i < matrix.size; ++i) {
    if (!(roots[i] * roots[i] > tolerance * std::abs(matrix(i, i))) || std::isinf(roots[i]))
      return i;
  }
  blas::invert_from_factor(space, on_device);
  copy_to_host(space, matrix.values.data(), memory.data(), memory.size() * sizeof(double));
  if (hints) hints->agree(matrix.values);
  return -1;
}

Inversion invert_whole(Matrix matrix, double tolerance, const Hints* hints) {
  // `minimize` can be given an Objective of the user's own, in a program without a Runtime.
  if (matrix.size <= largest_plain || !blas::is_available())
    return invert_plainly(std::move(matrix), tolerance);
  const Index failed = invert_on_device(matrix, tolerance, hints);
  if (failed < 0) return {std::move(matrix)};

  // The libraries promise nothing about a factorisation that has failed, so the rows above the
  // failed one are factorised again.
  const Index size = matrix.size;
  const Vector row(matrix.row(failed).begin(), matrix.row(failed).begin() + failed);
  matrix = matrix.block(first_indices(failed));
  Inversion result = invert_whole(std::move(matrix), tolerance, hints);
  if (result) {
    result = {{}, failed, multiply(result.inverse, row)};
    for (double& component : result.direction) component = -component;
    result.direction.push_back(1);
  }
  result.direction.resize(size);
  return result;
}

}  // namespace

// The other rows become those of the identity, which needs no second matrix.
Inversion invert(Matrix matrix, std::span<const Index> rows, double tolerance, const Hints* hints) {
  std::vector<Index> others;
  std::ranges::set_difference(first_indices(matrix.size), rows, std::back_inserter(others));
  for (Index i = 0; i < matrix.size; ++i) {
    for (const Index k : others) matrix(i, k) = 0;
  }
  for (const Index k : others) {
    std::ranges::fill(matrix.row(k), 0);
    matrix(k, k) = 1;
  }
  Inversion result = invert_whole(std::move(matrix), tolerance, hints);
  if (!result) return result;
  for (const Index k : others) result.inverse(k, k) = 0;
  return result;
}

Inversion invert(Matrix matrix) { return invert_whole(std::move(matrix), 0, nullptr); }

// The host may hold two matrices, and the device needs two more.
void require_room_for_hessian(Index variables) {
  if (variables <= largest_plain) return;
  const double pair = 2.0 * sizeof(double) * std::pow(static_cast<double>(variables), 2);
  const auto check = [&](double needed, double available, const char* place) {
    require(needed <= available, "the errors of ", variables, " free parameters need ",
            format_bytes(needed), " of memory, but ", place, " has ", format_bytes(available),
            "; a fit without errors needs far less");
  };
  check(on_gpu ? 1.5 * pair : 2 * pair, host_memory_bytes(), "this process");
  if (on_gpu && blas::is_available()) check(pair, device_memory_bytes(), "the GPU");
}

}  // namespace knode::detail::inference
