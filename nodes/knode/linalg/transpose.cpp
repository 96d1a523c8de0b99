#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/streaming.hpp>
#include <knode/linalg/transpose.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::linalg;

// Copies each square patch through fast memory, so that both matrices are accessed along their
// rows.
struct TransposeKernel {
  static constexpr int side = on_gpu ? 64 : 128;
  static constexpr int pitch = side + (on_gpu ? 1 : 8);  // a column then spreads over banks or sets

  Source in;
  Target out;
  Index rows, columns;
  Triangle triangle;
  bool accumulate;

  struct Patch {
    const double* from;
    double* to;
    Index top, left;
    int height, width;
  };

  KOKKOS_FUNCTION bool is_read(const Patch& p, Index i, Index j) const {
    const Index above = p.left + j - (p.top + i);
    return triangle == Triangle::both || (triangle == Triangle::lower ? above <= 0 : above >= 0);
  }

#ifdef KNODE_BACKEND_CUDA
  KOKKOS_FUNCTION void move(const Block& block, const Patch& p) const {
    constexpr int step = Block::lanes / side;
    double* buffer = block.shared(side * pitch);
    const int x = block.lane() % side, y = block.lane() / side;
    double loaded[side / step];
#pragma unroll
    for (int k = 0; k < side / step; ++k) {
      const int i = y + k * step;
      loaded[k] = i < p.height && x < p.width && is_read(p, i, x) ? p.from[i * columns + x] : 0;
    }
#pragma unroll
    for (int k = 0; k < side / step; ++k) buffer[(y + k * step) * pitch + x] = loaded[k];
    block.barrier();
#pragma unroll
    for (int k = 0; k < side / step; ++k) {
      const int j = y + k * step;
      if (j >= p.width || x >= p.height) continue;
      double& target = p.to[j * rows + x];
      target = accumulate ? target + buffer[x * pitch + j] : buffer[x * pitch + j];
    }
  }
#else
  static constexpr Index group = 8;  // rows read together, which fill a cache line of the buffer

  void read(const Patch& p, double* buffer) const {
    Index i = 0;
    for (; i + group <= p.height; i += group) {
      const double* next = p.from + (i + 2 * group <= p.height ? i + group : i) * columns;
      for (Index j = 0; j < p.width; ++j) {
        __builtin_prefetch(next + j % group * columns + j);
        for (Index k = i; k < i + group; ++k) buffer[j * pitch + k] = p.from[k * columns + j];
      }
    }
    for (; i < p.height; ++i) {
      for (Index j = 0; j < p.width; ++j) buffer[j * pitch + i] = p.from[i * columns + j];
    }
  }

  void move(const Block& block, const Patch& p) const {
    constexpr Index beyond_cache = 1 << 21;
    alignas(64) double buffer[side * pitch];
    read(p, buffer);
    for (Index j = 0; j < p.width; ++j) {
      double *from = buffer + j * pitch, *to = p.to + j * rows;
      if (triangle != Triangle::both) {
        block.for_each(0, p.height, [&](Index i) { from[i] = is_read(p, i, j) ? from[i] : 0; });
      }
      if (accumulate) {
        block.for_each(0, p.height, [&](Index i) { to[i] += from[i]; });
      } else if (rows * columns < beyond_cache) {
        block.for_each(0, p.height, [&](Index i) { to[i] = from[i]; });
      } else {
        // The ends of a row are partial cache lines, which do go through the cache.
        if (j + group < p.width) {
          __builtin_prefetch(to + group * rows, 1);
          __builtin_prefetch(to + group * rows + p.height - 1, 1);
        }
        stream_copy(from, p.height, to);
      }
    }
    finish_streaming();
  }
#endif

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index across = ceil_div(columns, side), patches = across * ceil_div(rows, side);
    const Index entry = block.rank() / patches, within = block.rank() - entry * patches;
    const Index top = within / across * side, left = within % across * side;
    move(block, {in[entry] + top * columns + left, out[entry] + left * rows + top, top, left,
                 static_cast<int>(Kokkos::min<Index>(+side, rows - top)),
                 static_cast<int>(Kokkos::min<Index>(+side, columns - left))});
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

void detail::linalg::transpose_matrix(const Context& context, const ConstArrayRef& in,
                                      const ArrayRef& out, Triangle triangle, bool accumulate) {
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
       .backward = [](const Context& c,
                      const Frame& f) { reverse_axes(c, f.out_adjoint[0], f.in_adjoint[0], true); },
       .adds_elements = true});
}

void detail::linalg::add_transpose_op(Registry& registry) {
  registry.add({"transpose",
                "An array with its axes in reverse order",
                {{"in", "an array"}},
                [](const Arguments& a) { return transpose(a.value("in")); }});
}

}  // namespace knode
