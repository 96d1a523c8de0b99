#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/scratch_array.hpp>
#include <knode/linalg/cholesky.hpp>
#include <knode/linalg/detail/products.hpp>
#include <knode/linalg/transpose.hpp>

#include <KokkosBatched_Trsv_Decl.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::linalg;

void check_square(const Shape& shape) {
  require(shape.rank() == 2 && shape[0] == shape[1],
          "cholesky: it needs a square matrix, not an array of shape ", shape);
}

// Calls body(entry, row, column, position) for each element of a batch of square matrices.
template <class Body>
struct ElementKernel {
  Index n;
  Body body;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index entry = tile.entry / n, i = tile.entry - entry * n;
    tile.for_each([&](Index j) { body(entry, i, j, i * n + j); });
  }
};

template <class Body>
void for_each_element(const char* label, const Context& context, const ConstArrayRef& matrices,
                      const Body& body) {
  const Index n = matrices.shape[0];
  for_each_tile(label, context, {matrices.batch * n, n}, ElementKernel<Body>{n, body});
}

// Factors each matrix column by column, with a lane for each row.
void small_cholesky(const Context& context, const ConstArrayRef& in, const ArrayRef& out) {
  const Index n = in.shape[0];
  const Source matrices = in;
  const Target factors = out;
  for_each_block(
      "knode::cholesky", context, out.batch, out.batch * n * n * n / 4,
      KOKKOS_LAMBDA(const Block& block) {
        const double* a = matrices[block.rank()];
        double* l = factors[block.rank()];
        for (Index j = 0; j < n; ++j) {
          const auto reduced = [&](Index i) {
            double value = a[i * n + j];
            for (Index k = 0; k < j; ++k) value -= l[i * n + k] * l[j * n + k];
            return value;
          };
          const double pivot = reduced(j), root = pivot > 0 ? Kokkos::sqrt(pivot) : not_a_number;
          for (Index i = block.lane(); i < n; i += Block::lanes) {
            l[i * n + j] = i < j ? 0 : i == j ? root : reduced(i) / root;
          }
          block.barrier();
        }
      });
}

[[maybe_unused]] void copy_lower(const Context& context, const ConstArrayRef& in,
                                 const ArrayRef& out) {
  const Source from = in;
  const Target to = out;
  for_each_element(
      "knode::cholesky", context, out,
      KOKKOS_LAMBDA(Index b, Index i, Index j, Index at) { to[b][at] = j <= i ? from[b][at] : 0; });
}

// On a GPU, each matrix is transposed before and after the factorisation. The matrices are factored
// one at a time, so that little memory is needed.
void large_cholesky(const Context& context, const ConstArrayRef& in, const ArrayRef& out) {
  if constexpr (on_gpu) {
    const ScratchArray factor(context, in.shape, 1);
    for (Index entry = 0; entry < out.batch; ++entry) {
      transpose_matrix(context, in.entry(entry), factor.ref, Triangle::lower);
      blas::cholesky_upper(context, factor.ref);
      transpose_matrix(context, factor.ref, out.entry(entry), Triangle::upper);
    }
  } else {
    copy_lower(context, in, out);
    blas::cholesky(context, out);
  }
}

void invert_lower(const Context& context, const ConstArrayRef& lower, const ArrayRef& inverse) {
  const char* label = "knode::cholesky::invert";
  const Index n = lower.shape[0];
  const Source l = lower;
  const Target w = inverse;
  for_each_element(
      label, context, inverse,
      KOKKOS_LAMBDA(Index b, Index i, Index j, Index at) { w[b][at] = i == j ? 1 : 0; });
  if (n > largest_small_factor) return blas::invert_lower(context, lower, inverse);
  for_each_tile(
      label, context, {inverse.batch, n, n * n}, KOKKOS_LAMBDA(const Tile& tile) {
        using namespace KokkosBatched;
        using Memory = ExecutionSpace::memory_space;
        using Unmanaged = Kokkos::MemoryTraits<Kokkos::Unmanaged>;
        const Kokkos::View<const double**, Kokkos::LayoutRight, Memory, Unmanaged> matrix(
            l[tile.entry], n, n);
        const Kokkos::View<double**, Kokkos::LayoutRight, Memory, Unmanaged> columns(w[tile.entry],
                                                                                     n, n);
        tile.inspect([&](Index j) {
          SerialTrsv<Uplo::Lower, Trans::NoTranspose, Diag::NonUnit, Algo::Trsv::Unblocked>::invoke(
              1.0, matrix, Kokkos::subview(columns, Kokkos::ALL, j));
        });
      });
}

// With W = L^-1 and P the lower triangle of L^T dL with its diagonal halved, dA is W^T P W, folded
// onto the triangle that was read.
void cholesky_backward(const Context& context, const Frame& frame) {
  const char* label = "knode::cholesky::backward";
  const ArrayRef& l = frame.out[0];
  const Index n = l.shape[0];
  const ScratchArray w(context, l.shape, l.batch), product(context, l.shape, l.batch),
      half(context, l.shape, l.batch);
  const Target p = product.ref, adjoint = frame.in_adjoint[0];
  invert_lower(context, l, w.ref);
  linalg::multiply(context, {l, true}, {frame.out_adjoint[0]}, product.ref, false);
  for_each_element(
      label, context, l, KOKKOS_LAMBDA(Index b, Index i, Index j, Index at) {
        p[b][at] = j > i ? 0 : p[b][at] * (i == j ? 0.5 : 1);
      });
  linalg::multiply(context, {w.ref, true}, {product.ref}, half.ref, false);
  linalg::multiply(context, {half.ref}, {w.ref}, product.ref, false);
  for_each_element(
      label, context, l, KOKKOS_LAMBDA(Index b, Index i, Index j, Index at) {
        if (j <= i) adjoint[b][at] += p[b][at] + (j < i ? p[b][j * n + i] : 0);
      });
}

// dL = -W^T dW W^T.
void inverse_backward(const Context& context, const Frame& frame) {
  const ArrayRef& w = frame.out[0];
  const ScratchArray half(context, w.shape, w.batch), product(context, w.shape, w.batch);
  linalg::multiply(context, {w, true}, {frame.out_adjoint[0]}, half.ref, false);
  linalg::multiply(context, {half.ref}, {w, true}, product.ref, false);
  const Target p = product.ref, adjoint = frame.in_adjoint[0];
  for_each_element(
      "knode::cholesky::invert::backward", context, w,
      KOKKOS_LAMBDA(Index b, Index i, Index j, Index at) {
        if (j <= i) adjoint[b][at] -= p[b][at];
      });
}

}  // namespace

void cholesky(const Context& context, const ConstArrayRef& in, const ArrayRef& out) {
  static constexpr const char* messages[] = {
      "the matrix is not positive definite: it fails at pivot {1} (row {0}, counted from 0)"};
  check_square(in.shape);
  check_result("knode::cholesky", out, in.shape, {in});
  check_distinct("knode::cholesky", out, {in});
  const Index n = in.shape[0];
  (n > largest_small_factor ? large_cholesky : small_cholesky)(context, in, out);
  const Source l = out;
  const FaultSink faults = context.faults(out.batch, messages);
  for_each_tile(
      "knode::cholesky::check", context, {out.batch, n}, KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index i) {
          const double root = l[tile.entry][i * (n + 1)];
          if (!(root > 0) || Kokkos::isinf(root)) record(faults, tile.entry, i);
        });
      });
}

Value cholesky(const Value& in) {
  check_square(in.shape());
  return in.graph().add(
      {.op = "cholesky",
       .inputs = {in},
       .outputs = {in.shape()},
       .forward = [](const Context& c, const Frame& f) { cholesky(c, f.in[0], f.out[0]); },
       .backward = cholesky_backward,
       .replayable = in.shape()[0] <= largest_small_factor});
}

Value detail::linalg::whitening_matrix(const Value& covariance) {
  const Value lower = cholesky(covariance);
  return lower.graph().add(
      {.op = "invert_lower",
       .inputs = {lower},
       .outputs = {lower.shape()},
       .forward = [](const Context& c, const Frame& f) { invert_lower(c, f.in[0], f.out[0]); },
       .backward = inverse_backward,
       .replayable = lower.shape()[0] <= largest_small_factor});
}

void detail::linalg::add_cholesky_op(Registry& registry) {
  registry.add({"cholesky",
                "The lower-triangular Cholesky factor",
                {{"in", "a positive definite matrix, of which only the lower triangle is read"}},
                [](const Arguments& a) { return cholesky(a.value("in")); }});
}

}  // namespace knode
