#include <knode/core/detail/launch.hpp>
#include <knode/expression/functions.hpp>
#include <knode/linalg/cholesky.hpp>
#include <knode/linalg/detail/triangular_solve.hpp>
#include <knode/statistics/detail/quadratic_form.hpp>

namespace knode::detail::statistics {
namespace {

// The second result is V^-1 r.
void forward(const Context& context, const Frame& frame) {
  const char* label = "knode::chi2::solve";
  const Index n = frame.in[0].size(), batch = frame.out[0].batch;
  const ScratchArray sums(context, {n, n}, batch), factors(context, {n, n}, batch);
  const Source r = frame.in[0], matrix = frame.in[1], diagonal = frame.in[2];
  const Target sum = sums.ref, factor = factors.ref, form = frame.out[0], solution = frame.out[1];
  for_each_tile(
      label, context, {batch * n, n}, KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry / n, i = tile.entry % n;
        const double *from = matrix[b] + i * n, own = diagonal[b][i];
        double* to = sum[b] + i * n;
        tile.for_each([&](Index j) { to[j] = from[j] + (j == i ? own : 0); });
      });
  cholesky(context, sums.ref, factors.ref);
  for_each_block(
      label, context, batch, batch * n * n, KOKKOS_LAMBDA(const Block& block) {
        const Index b = block.rank();
        KNODE_SHARED linalg::TriangularSolver::Shared shared;
        const linalg::TriangularSolver solver(block, shared, factor[b], n);
        double* y = solution[b];
        solver.solve(r[b], y);
        const double squares =
            Tile{block, b, 0, n}.sum(elements(y), [](Index, double pull) { return pull * pull; });
        if (block.lane() == 0) *form[b] = squares;
        solver.solve_transposed(y);
      });
}

void backward(const Context& context, const Frame& frame) {
  const char* label = "knode::chi2::solve::backward";
  const Index n = frame.in[0].size(), batch = frame.out[0].batch;
  const Source y = frame.out[1], seed = frame.out_adjoint[0];
  const Target by_r = frame.in_adjoint[0], by_matrix = frame.in_adjoint[1];
  const Target by_diagonal = frame.in_adjoint[2];
  for_each_tile(
      label, context, {batch, n}, KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry;
        tile.inspect([&](Index i) {
          if (by_r) by_r[b][i] += 2 * *seed[b] * y[b][i];
          if (by_diagonal) by_diagonal[b][i] -= *seed[b] * y[b][i] * y[b][i];
        });
      });
  if (!by_matrix) return;
  for_each_tile(
      label, context, {batch * n, n}, KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry / n, i = tile.entry % n;
        tile.for_each([&](Index j) {
          by_matrix[b][i * n + j] -= (j < i ? 2 : j == i ? 1 : 0) * *seed[b] * y[b][i] * y[b][j];
        });
      });
}

}  // namespace

Value plus_diagonal(const Value& matrix, const Value& diagonal) {
  Graph& graph = matrix.graph();
  const Index n = matrix.shape()[0];
  const Value column = graph.constant(linspace(0, static_cast<double>(n - 1), n));
  const auto [element, extra, i, j] = Expression::inputs<4>();
  return elementwise("add_diagonal", {matrix, diagonal, graph.view(column, {n, 1}), column},
                     element + equal(i, j) * extra);
}

Value quadratic_form(const Value& r, const Value& matrix, const Value& diagonal) {
  return r.graph().add({.op = "chi2",
                        .inputs = {r, matrix, diagonal},
                        .outputs = {{}, r.shape()},
                        .forward = forward,
                        .backward = backward,
                        .replayable = r.shape().size() <= linalg::largest_small_factor});
}

}  // namespace knode::detail::statistics
