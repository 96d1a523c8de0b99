#pragma once

// Forward and back substitution by one block, for a lower-triangular matrix L of order n.
//
// Both go through L in panels, which have as many rows as a warp has lanes. One warp solves the
// panel's diagonal block from shared memory, and all lanes share the rest of the work. So a GPU
// waits for its memory once for each panel, and not once for each row. On a CPU a panel is one row.

#include <knode/core/detail/block.hpp>

namespace knode::detail::linalg {

class TriangularSolver {
 public:
  static constexpr int panel = Block::warp;

  /// The padding keeps the elements of a column in different banks.
  struct Shared {
    double diagonal_block[panel][panel + 1], solved[panel];
  };

  KOKKOS_FUNCTION TriangularSolver(const Block& block, Shared& shared, const double* lower, Index n)
      : block_(block), shared_(shared), lower_(lower), n_(n) {}

  /// Sets x = L^-1 b.
  KOKKOS_FUNCTION void solve(const double* b, double* x) const {
    for (Index first = 0; first < n_; first += panel) {
      const int rows = load_diagonal_block(first);
      for (int k = block_.lane() / panel; k < rows; k += Block::lanes / panel) {
        const double known = warp_dot(lower_ + (first + k) * n_, x, first);
        if (block_.lane() % panel == 0) x[first + k] = b[first + k] - known;
      }
      solve_diagonal_block<false>(rows, x + first);
    }
  }

  /// Replaces x by L^-T x.
  KOKKOS_FUNCTION void solve_transposed(double* x) const {
    for (Index end = n_; end > 0;) {
      const Index first = (end - 1) / panel * panel;
      const int rows = load_diagonal_block(first);
      solve_diagonal_block<true>(rows, x + first);
      block_.for_each(0, first, [&](Index j) {
        double rest = x[j];
        for (int k = 0; k < panel; ++k) {
          if (panel == 1 || k < rows) rest -= lower_[(first + k) * n_ + j] * shared_.solved[k];
        }
        x[j] = rest;
      });
      end = first;
    }
  }

 private:
  // Copies a panel's diagonal block to shared memory, and returns the number of its rows.
  KOKKOS_FUNCTION int load_diagonal_block(Index first) const {
    const int rows = static_cast<int>(Kokkos::min<Index>(panel, n_ - first));
    const int column = block_.lane() % panel;
    for (int k = block_.lane() / panel; k < rows; k += Block::lanes / panel) {
      if (column <= k)
        shared_.diagonal_block[k][column] = lower_[(first + k) * n_ + first + column];
    }
    return rows;
  }

  template <bool transposed>
  KOKKOS_FUNCTION void solve_diagonal_block(int rows, double* x) const {
    block_.barrier();
    if (const int lane = block_.lane(); lane < panel) {
      const auto& l = shared_.diagonal_block;
      double own = lane < rows ? x[lane] : 0;
      for (int step = 0; step < rows; ++step) {
        const int k = transposed ? rows - 1 - step : step;
        const double found = of_lane(k, own) / l[k][k];
        if (lane == k) own = found;
        if (transposed && lane < k) own -= l[k][lane] * found;
        if (!transposed && lane > k && lane < rows) own -= l[lane][k] * found;
      }
      if (lane < rows) x[lane] = shared_.solved[lane] = own;
    }
    block_.barrier();
  }

  KOKKOS_FUNCTION static double of_lane([[maybe_unused]] int lane, double value) {
#ifdef __CUDA_ARCH__
    value = __shfl_sync(~0U, value, lane);
#endif
    return value;
  }

  KOKKOS_FUNCTION double warp_dot(const double* a, const double* b, Index size) const {
    if constexpr (Block::lanes == panel) {
      return block_.lane_sum(0, size, pairs(a, b),
                             [](Index, Pair p) { return p.first * p.second; });
    } else {
      double sum = 0;
      for (Index j = block_.lane() % panel; j < size; j += panel) sum += a[j] * b[j];
      return Block::warp_sum(sum);
    }
  }

  const Block& block_;
  Shared& shared_;
  const double* lower_;
  Index n_;
};

}  // namespace knode::detail::linalg
