// A threaded BLAS cuts a matrix by its thread count, which changes the rounding. So knode cuts it
// into tiles by its shape alone, and has the BLAS work on each with one thread. The BLAS is
// column-major, and so sees every matrix transposed.

#include <knode/blas/detail/blas.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/scratch_array.hpp>

// NOLINTBEGIN(readability-identifier-naming): Fortran's names, with the lengths of its strings last
extern "C" {
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*,
            const double*, const int*, const double*, const int*, const double*, double*,
            const int*, std::size_t, std::size_t);
void dsyrk_(const char*, const char*, const int*, const int*, const double*, const double*,
            const int*, const double*, double*, const int*, std::size_t, std::size_t);
void dtrsm_(const char*, const char*, const char*, const char*, const int*, const int*,
            const double*, const double*, const int*, double*, const int*, std::size_t, std::size_t,
            std::size_t, std::size_t);
void dpotrf_(const char*, const int*, double*, const int*, int*, std::size_t);
int openblas_get_num_threads() __attribute__((weak));
void openblas_set_num_threads(int) __attribute__((weak));
int MKL_Set_Num_Threads_Local(int) __attribute__((weak));
}
// NOLINTEND(readability-identifier-naming)

namespace knode::detail::blas {
namespace {

constexpr double zero = 0, one = 1, minus_one = -1;

// OpenBLAS built on pthreads does not notice that it is called from a parallel region.
class SingleThreadedBlas {
 public:
  SingleThreadedBlas() : threads_(openblas_get_num_threads ? openblas_get_num_threads() : 1) {
    if (threads_ > 1) openblas_set_num_threads(1);
  }
  ~SingleThreadedBlas() {
    if (threads_ > 1) openblas_set_num_threads(threads_);
  }
  SingleThreadedBlas(const SingleThreadedBlas&) = delete;
  SingleThreadedBlas& operator=(const SingleThreadedBlas&) = delete;

 private:
  int threads_;
};

// An axis cut into tiles.
struct Cut {
  Index extent, tile;

  Index count() const { return ceil_div(extent, tile); }
  Index start(Index t) const { return t * tile; }
  int size(Index t) const { return static_cast<int>(std::min(tile, extent - start(t))); }
};

// Returns the row and the column of element t of a lower triangle.
std::pair<Index, Index> place_in_triangle(Index t) {
  Index row = 0;
  while (t > row) t -= ++row;
  return {row, t};
}

// Calls body(entry, t) for `count` tiles of every entry. A BLAS does about 16 multiplications in
// the time that a plain loop takes for one.
template <class Body>
void for_each_call(const char* label, const Context& context, Index batch, Index count,
                   Index multiplications, Body body) {
  const SingleThreadedBlas guard;
  for_each_block(label, context, batch * count, batch * (multiplications / 16),
                 [&](const Block& block) {
                   // MKL has a thread count for each calling thread, and returns the one before.
                   const int before = MKL_Set_Num_Threads_Local ? MKL_Set_Num_Threads_Local(1) : 0;
                   body(block.rank() / count, block.rank() % count);
                   if (MKL_Set_Num_Threads_Local) MKL_Set_Num_Threads_Local(before);
                 });
}

}  // namespace

bool is_available() { return Kokkos::is_initialized(); }

void multiply(const Context& context, const Factor& a, const Factor& b, const ArrayRef& out,
              bool accumulate) {
  const Index tile = out.size() >= Index{2048} * 2048 ? 512 : 256;
  const Cut rows{a.rows(), tile}, columns{b.columns(), tile};
  const int k = static_cast<int>(a.columns()), lda = static_cast<int>(a.matrix.shape[1]);
  const int ldb = static_cast<int>(b.matrix.shape[1]), ldc = static_cast<int>(b.columns());
  const double beta = accumulate ? 1 : 0;
  for_each_call(
      "knode::matrix_product", context, out.batch, rows.count() * columns.count(), out.size() * k,
      [&](Index entry, Index t) {
        const Index i = t / columns.count(), j = t % columns.count();
        const int m = rows.size(i), n = columns.size(j);
        dgemm_(b.transposed ? "T" : "N", a.transposed ? "T" : "N", &n, &m, &k, &one,
               b.matrix.entry(entry).data + columns.start(j) * (b.transposed ? ldb : 1), &ldb,
               a.matrix.entry(entry).data + rows.start(i) * (a.transposed ? 1 : lda), &lda, &beta,
               out.entry(entry).data + rows.start(i) * ldc + columns.start(j), &ldc, 1, 1);
      });
}

// The right-looking algorithm factors a diagonal tile, solves the tiles below it, and then updates
// all tiles to their right.
void cholesky(const Context& context, const ArrayRef& out) {
  const char* label = "knode::cholesky";
  const int n = static_cast<int>(out.shape[0]);
  const Cut cut{n, n >= 2048 ? 256 : 128};
  const auto at = [&](Index entry, Index i, Index j) {
    return out.entry(entry).data + cut.start(i) * n + cut.start(j);
  };
  const Index cube = cut.tile * cut.tile * cut.tile;
  for (Index k = 0; k < cut.count(); ++k) {
    const int width = cut.size(k);
    const Index rest = cut.count() - k - 1, updates = rest * (rest + 1) / 2;
    for_each_call(label, context, out.batch, 1, cube, [&](Index entry, Index) {
      int info = 0;
      dpotrf_("U", &width, at(entry, k, k), &n, &info, 1);
      if (info > 0) at(entry, k, k)[(info - 1) * (Index{n} + 1)] = not_a_number;
    });
    for_each_call(label, context, out.batch, rest, rest * cube, [&](Index entry, Index t) {
      const int height = cut.size(k + 1 + t);
      dtrsm_("L", "U", "T", "N", &width, &height, &one, at(entry, k, k), &n,
             at(entry, k + 1 + t, k), &n, 1, 1, 1, 1);
    });
    for_each_call(label, context, out.batch, updates, updates * cube, [&](Index entry, Index t) {
      const auto [row, column] = place_in_triangle(t);
      const Index i = k + 1 + row, j = k + 1 + column;
      const int height = cut.size(i), length = cut.size(j);
      if (i == j) {
        dsyrk_("U", "T", &height, &width, &minus_one, at(entry, i, k), &n, &one, at(entry, i, i),
               &n, 1, 1);
      } else {
        dgemm_("T", "N", &length, &height, &width, &minus_one, at(entry, j, k), &n, at(entry, i, k),
               &n, &one, at(entry, i, j), &n, 1, 1);
      }
    });
  }
}

// A panel of columns is 0 above its diagonal tile, so its solve starts there.
void invert_lower(const Context& context, const ConstArrayRef& lower, const ArrayRef& inverse) {
  const int n = static_cast<int>(lower.shape[0]);
  const Cut cut{n, 128};
  for_each_call("knode::cholesky::invert", context, inverse.batch, cut.count(), inverse.size() * n,
                [&](Index entry, Index t) {
                  const Index corner = cut.start(t) * (n + 1);
                  const int width = cut.size(t), height = n - static_cast<int>(cut.start(t));
                  dtrsm_("R", "U", "N", "N", &width, &height, &one,
                         lower.entry(entry).data + corner, &n, inverse.entry(entry).data + corner,
                         &n, 1, 1, 1, 1);
                });
}

// With W the inverse of L, it is W^T W, whose tile (i, j) takes only the rows of W from i on.
void invert_from_factor(const Context& context, const ArrayRef& matrix) {
  const char* label = "knode::cholesky::invert";
  const int n = static_cast<int>(matrix.shape[0]);
  const ScratchArray inverse(context, matrix.shape, 1);
  double* w = inverse.ref.data;
  for_each_block(label, context, n, matrix.size(), [&](const Block& block) {
    const Index i = block.rank();
    block.for_each(0, n, [&](Index j) { w[i * n + j] = i == j ? 1 : 0; });
  });
  invert_lower(context, matrix, inverse.ref);
  const Cut cut{n, n >= 2048 ? 256 : 128};
  const Index tiles = cut.count() * (cut.count() + 1) / 2;
  for_each_call(label, context, 1, tiles, matrix.size() * n / 6, [&](Index, Index t) {
    const auto [i, j] = place_in_triangle(t);
    const Index top = cut.start(i), left = cut.start(j);
    const int height = cut.size(i), width = cut.size(j), depth = n - static_cast<int>(top);
    dgemm_("N", "T", &width, &height, &depth, &one, w + top * n + left, &n, w + top * n + top, &n,
           &zero, matrix.data + top * n + left, &n, 1, 1);
    for (Index c = left; c < left + width; ++c) {
      for (Index r = std::max(top, c + 1); r < top + height; ++r)
        matrix.data[c * n + r] = matrix.data[r * n + c];
    }
  });
}

}  // namespace knode::detail::blas
