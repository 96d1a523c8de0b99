#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/linalg/transpose.hpp>

namespace knode {
namespace {

using namespace detail;

// A square patch goes through fast memory, so that both matrices are walked along their rows.
struct TransposeKernel {
  static constexpr int side = on_gpu ? 64 : 128;
  static constexpr int pitch = side + (on_gpu ? 1 : 8);  // a column then spreads over banks or sets

  Source in;
  Target out;
  Index rows, columns;
  Triangle triangle;
  bool accumulate;

  KOKKOS_FUNCTION bool is_read(Index i, Index j) const {
    return triangle == Triangle::both || (triangle == Triangle::lower ? j <= i : j >= i);
  }

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index across = ceil_div(columns, side), patches = across * ceil_div(rows, side);
    const Index entry = block.rank() / patches, within = block.rank() - entry * patches;
    const Index top = within / across * side, left = within % across * side;
    const int height = static_cast<int>(Kokkos::min<Index>(side, rows - top));
    const int width = static_cast<int>(Kokkos::min<Index>(side, columns - left));
    const double* from = in[entry] + top * columns + left;
    double* to = out[entry] + left * rows + top;
#ifdef KNODE_BACKEND_CUDA
    constexpr int step = Block::lanes / side;
    double* patch = block.shared(side * pitch);
    const int x = block.lane() % side, y = block.lane() / side;
    double loaded[side / step];
#pragma unroll
    for (int k = 0; k < side / step; ++k) {
      const int i = y + k * step;
      loaded[k] = i < height && x < width && is_read(top + i, left + x) ? from[i * columns + x] : 0;
    }
#pragma unroll
    for (int k = 0; k < side / step; ++k) patch[(y + k * step) * pitch + x] = loaded[k];
    block.barrier();
#pragma unroll
    for (int k = 0; k < side / step; ++k) {
      const int j = y + k * step;
      if (j < width && x < height)
        to[j * rows + x] = patch[x * pitch + j] + (accumulate ? to[j * rows + x] : -0.0);
    }
#else
    alignas(64) double patch[side * pitch];
    for (Index i = 0; i < height; ++i) {
      block.for_each(0, width, [&](Index j) { patch[i * pitch + j] = from[i * columns + j]; });
      for (Index j = 0; triangle != Triangle::both && j < width; ++j) {
        if (!is_read(top + i, left + j)) patch[i * pitch + j] = 0;
      }
    }
    for (Index j = 0; j < width; ++j) {
      if (accumulate) {
        block.for_each(0, height, [&](Index i) { to[j * rows + i] += patch[i * pitch + j]; });
      } else {
        block.for_each(0, height, [&](Index i) { to[j * rows + i] = patch[i * pitch + j]; });
      }
    }
#endif
  }
};

Shape reversed(const Shape& shape) {
  Shape result;
  for (int d = shape.rank() - 1; d >= 0; --d) result.push_back(shape[d]);
  return result;
}

void reverse_axes(const Context& context, const ConstArrayRef& in, const ArrayRef& out,
                  bool accumulate) {
  if (in.size() == 0) return;
  if (in.shape.rank() == 2) return transpose_matrix(context, in, out, Triangle::both, accumulate);
  Contraction copy{in, {}, out, accumulate};
  Index in_stride = 1, out_stride = in.size();
  for (const Index extent : reversed(in.shape)) {
    out_stride /= extent;
    copy.over({extent, in_stride, 0, out_stride});
    in_stride *= extent;
  }
  contract("knode::transpose", context, copy);
}

}  // namespace

void detail::transpose_matrix(const Context& context, const ConstArrayRef& in, const ArrayRef& out,
                              Triangle triangle, bool accumulate) {
  using Kernel = TransposeKernel;
  const Index rows = in.shape[0], columns = in.shape[1];
  for_each_block("knode::transpose", context,
                 out.batch * ceil_div(rows, Kernel::side) * ceil_div(columns, Kernel::side),
                 out.batch * in.size(), Kernel{in, out, rows, columns, triangle, accumulate},
                 Kernel::side * Kernel::pitch);
}

void transpose(const Context& context, const ConstArrayRef& in, const ArrayRef& out) {
  check_result("knode::transpose", out, reversed(in.shape), {in});
  check_distinct("knode::transpose", out, {in});
  reverse_axes(context, in, out, false);
}

Value transpose(const Value& in) {
  return in.graph().add(
      {.op = "transpose",
       .inputs = {in},
       .outputs = {reversed(in.shape())},
       .forward = [](const Context& c, const Frame& f) { transpose(c, f.in[0], f.out[0]); },
       .backward =
           [](const Context& c, const Frame& f) {
             reverse_axes(c, f.out_adjoint[0], f.in_adjoint[0], true);
           }});
}

void detail::add_transpose_op(Registry& registry) {
  registry.add({"transpose",
                "An array with its axes in reverse order",
                {{"in", "an array"}},
                [](const Arguments& a) { return transpose(a.value("in")); }});
}

}  // namespace knode
