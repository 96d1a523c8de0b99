// Multiplies small matrices on the tensor cores, a whole batch in one launch. Every element is
// summed in the same order whichever tile holds it, so the choice of the tiles may depend on the
// batch.

#include <knode/core/detail/launch.hpp>
#include <knode/linalg/detail/products.hpp>

namespace knode::detail::linalg {
namespace {

// Adds the product of an 8 x 4 and a 4 x 8 matrix to a warp's sums. Lane 4 i + k holds a(i, k),
// b(k, i) and the sums (i, 2 k) and (i, 2 k + 1).
KOKKOS_FORCEINLINE_FUNCTION void multiply_add([[maybe_unused]] double a, [[maybe_unused]] double b,
                                              [[maybe_unused]] double (&sums)[2]) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(sums[0]), "+d"(sums[1])
               : "d"(a), "d"(b));
#elif defined(__CUDA_ARCH__)
  const int lane = threadIdx.y % 32;
  for (int k = 0; k < 4; ++k) {
    const double left = __shfl_sync(~0U, a, lane / 4 * 4 + k);
    for (int j = 0; j < 2; ++j) sums[j] += left * __shfl_sync(~0U, b, (lane % 4 * 2 + j) * 4 + k);
  }
#endif
}

// A factor, with the strides to its next entry of the batch, its next line of the result, and its
// next term of a sum.
struct Strided {
  const double* data;
  Index entry, line, term;

  Strided(const Factor& factor, bool is_left)
      : data(factor.matrix.data),
        entry(factor.matrix.stride()),
        line(factor.matrix.shape[1]),
        term(1) {
    if (factor.transposed == is_left) std::swap(line, term);
  }
};

// If the batch shares b, the rows of all entries are stacked into one group.
struct Product {
  Strided a, b;
  double* out;
  Index row_step, column_step;
  Index m, n, k, groups, group_rows;
  bool accumulate;

  // Returns the position of a row of a group, in an array with these strides. Rows past the end
  // repeat the last row.
  KOKKOS_FUNCTION Index row_at(Index group, Index row, Index entry_step, Index step) const {
    const Index stacked = group * group_rows + Kokkos::min(row, group_rows - 1);
    return stacked / m * entry_step + stacked % m * step;
  }
  KOKKOS_FUNCTION const double* left_line(Index group, Index row) const {
    return a.data + row_at(group, row, a.entry, a.line);
  }
  KOKKOS_FUNCTION const double* right_line(Index group, Index column) const {
    return b.data + group * b.entry + Kokkos::min(column, n - 1) * b.line;
  }

  // Writes a lane's sums of `side` x `side` tiles, the first of which belongs at (row, column).
  template <int side>
  KOKKOS_FORCEINLINE_FUNCTION void store(const double (&sums)[side][side][2], Index group,
                                         Index row, Index column) const {
#pragma unroll
    for (int i = 0; i < side; ++i) {
      double* line = out + row_at(group, row + 8 * i, m * n, row_step);
#pragma unroll
      for (int j = 0; j < 2 * side; ++j) {
        const Index at = column + j / 2 * 8 + j % 2;
        if (row + 8 * i >= group_rows || at >= n) continue;
        double& element = line[at * column_step];
        element = (accumulate ? element : 0) + sums[i][j / 2][j % 2];
      }
    }
  }
};

// A warp has `side` x `side` tiles, and loads `depth` steps of 4 terms ahead.
template <int side, int depth>
struct ProductKernel : Product {
  static constexpr int width = 8 * side, warps = Block::lanes / Block::warp;

  KOKKOS_FUNCTION Index across() const { return (n + width - 1) / width; }
  KOKKOS_FUNCTION Index tiles() const { return (group_rows + width - 1) / width * across(); }

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index job = block.rank() * warps + block.lane() / Block::warp, group = job / tiles();
    if (group >= groups) return;
    const Index tile = job - group * tiles(), first_row = tile / across() * width;
    const Index first_column = tile % across() * width;
    const int line = block.lane() % Block::warp / 4, term = block.lane() % 4;
    const double *left[side], *right[side];
#pragma unroll
    for (int i = 0; i < side; ++i) {
      left[i] = left_line(group, first_row + 8 * i + line);
      right[i] = right_line(group, first_column + 8 * i + line);
    }

    double sums[side][side][2] = {};
    for (int first = 0; first < k; first += 4 * depth) {
      double x[depth][side], y[depth][side];
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        const int at = first + 4 * d + term;
#pragma unroll
        for (int i = 0; i < side; ++i) {
          x[d][i] = at < k ? left[i][at * a.term] : 0;
          y[d][i] = at < k ? right[i][at * b.term] : 0;
        }
      }
#pragma unroll
      for (int t = 0; t < depth * side * side; ++t) {
        const int d = t / (side * side), i = t / side % side, j = t % side;
        multiply_add(x[d][i], y[d][j], sums[i][j]);
      }
    }
    store(sums, group, first_row + line, first_column + 2 * term);
  }
};

// The warps of a block share its rows and columns, which pass through shared memory `chunk` terms
// at a time. The next chunk is on its way while one is multiplied.
struct StagedKernel : Product {
  static constexpr int side = 4, width = 8 * side, rows = 4 * width, columns = 2 * width;
  static constexpr int chunk = 16, lines_at_once = Block::lanes / chunk;
  static constexpr int loads = (rows + columns) / lines_at_once, left_loads = rows / lines_at_once;

  // The line and the term of a factor that a lane copies. Neighbouring lanes read neighbouring
  // numbers.
  struct Share {
    int line, term;
    KOKKOS_FUNCTION Share(const Strided& factor, int lane)
        : line(factor.term == 1 ? lane / chunk : lane % 4 + lane / (4 * chunk) * 4),
          term((factor.term == 1 ? lane : lane / 4) % chunk) {}
  };

  KOKKOS_FUNCTION Index across() const { return (n + columns - 1) / columns; }
  KOKKOS_FUNCTION Index tiles() const { return (group_rows + rows - 1) / rows * across(); }

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    KNODE_SHARED const double* starts[rows + columns];
    KNODE_SHARED double staged[rows + columns][chunk + 4];  // padded against bank conflicts
    const int lane = block.lane();
    const Index group = block.rank() / tiles(), tile = block.rank() % tiles();
    const Index first_row = tile / across() * rows, first_column = tile % across() * columns;
    if (lane < rows + columns) {
      starts[lane] = lane < rows ? left_line(group, first_row + lane)
                                 : right_line(group, first_column + lane - rows);
    }
    block.barrier();

    const Share of_a(a, lane), of_b(b, lane);
    double next[loads];
    const auto fetch = [&](int first) {
#pragma unroll
      for (int i = 0; i < loads; ++i) {
        const Share share = i < left_loads ? of_a : of_b;
        const Index at = first + share.term, step = i < left_loads ? a.term : b.term;
        next[i] = at < k ? starts[share.line + i * lines_at_once][at * step] : 0;
      }
    };
    const int warp = lane / Block::warp, line = lane % Block::warp / 4, term = lane % 4;
    const int row = warp / 2 * width, column = warp % 2 * width;
    double sums[side][side][2] = {};
    fetch(0);
    for (int first = 0; first < k; first += chunk) {
#pragma unroll
      for (int i = 0; i < loads; ++i) {
        const Share share = i < left_loads ? of_a : of_b;
        staged[share.line + i * lines_at_once][share.term] = next[i];
      }
      block.barrier();
      fetch(first + chunk);
#pragma unroll
      for (int t = 0; t < chunk / 4 * side * side; ++t) {
        const int at = t / (side * side) * 4 + term, i = t / side % side, j = t % side;
        multiply_add(staged[row + 8 * i + line][at], staged[rows + column + 8 * j + line][at],
                     sums[i][j]);
      }
      block.barrier();
    }
    store(sums, group, first_row + row + line, first_column + column + 2 * term);
  }
};

template <int resident, class Kernel>
void launch(const Context& context, const Kernel& kernel) {
  for_each_block<resident>("knode::matrix_product", context,
                           ceil_div(kernel.groups * kernel.tiles(), Kernel::warps), 0, kernel);
}

}  // namespace

void multiply_small(const Context& context, const Factor& a, const Factor& b, const ArrayRef& out,
                    bool accumulate) {
  Product p{{a, true}, {b, false}, out.data, b.columns(), 1, a.rows(), b.columns(), a.columns()};
  if (p.a.entry == 0 && p.b.entry != 0) {
    std::swap(p.a, p.b);
    std::swap(p.m, p.n);
    std::swap(p.row_step, p.column_step);
  }
  p.groups = p.b.entry == 0 ? 1 : out.batch;
  p.group_rows = p.m * out.batch / p.groups;
  p.accumulate = accumulate;
  constexpr Index fills_the_device = 1024;
  const StagedKernel staged{p};
  if (p.group_rows >= 96 && p.n >= 48 && p.k >= 32 &&
      p.groups * staged.tiles() * 8 >= fills_the_device)
    return for_each_block<2>("knode::matrix_product", context, p.groups * staged.tiles(), 0,
                             staged);
  const ProductKernel<4, 2> wide{p};
  if (std::min(p.group_rows, p.n) >= 24 && p.groups * wide.tiles() >= fills_the_device)
    return launch<2>(context, wide);
  if (p.k <= 16) return launch<4>(context, ProductKernel<1, 2>{p});
  launch<3>(context, ProductKernel<1, 12>{p});
}

}  // namespace knode::detail::linalg
