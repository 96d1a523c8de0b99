// A product is a tree of nodes, each of which multiplies a few neighbouring factors. The derivative
// with respect to a factor is the product of the other factors. That needs no division, and so is
// right even if factors are 0.

#include <knode/arrays/detail/around_axis.hpp>
#include <knode/arrays/product_axis.hpp>

#include <numeric>
#include <utility>

namespace knode {
namespace {

using namespace detail;
using namespace detail::arrays;

constexpr Index most_factors = 16;

AroundAxis products_of(const AroundAxis& factors) {
  return factors.with(std::max<Index>(ceil_div(factors.extent, most_factors), 1));
}

Tiling tiling_of(const AroundAxis& factors, Index batch) {
  return {batch, products_of(factors).size(), std::min(factors.extent, most_factors), 256};
}

KOKKOS_INLINE_FUNCTION Index count_factors(const AroundAxis& factors, Index product) {
  return Kokkos::min(factors.extent - product * most_factors, Index{most_factors});
}

void multiply(const Context& context, const Frame& frame, const AroundAxis& factors) {
  const AroundAxis products = products_of(factors);
  const Source in = frame.in[0];
  const Target out = frame.out[0];
  for_each_tile(
      "knode::product_axis", context, tiling_of(factors, frame.out[0].batch),
      KOKKOS_LAMBDA(const Tile& tile) {
        products.for_each(tile, [&](Index o, Index p, Index j) {
          const double* x = in[tile.entry] + factors.at(o, p * most_factors, j);
          const Index count = count_factors(factors, p);
          double product = 1;
          for (Index k = 0; k < count; ++k) product *= x[k * factors.inner];
          out[tile.entry][products.at(o, p, j)] = product;
        });
      });
}

void multiply_backward(const Context& context, const Frame& frame, const AroundAxis& factors) {
  const AroundAxis products = products_of(factors);
  const Source in = frame.in[0], seed = frame.out_adjoint[0];
  const Target adjoint = frame.in_adjoint[0];
  for_each_tile(
      "knode::product_axis::backward", context, tiling_of(factors, frame.out[0].batch),
      KOKKOS_LAMBDA(const Tile& tile) {
        products.for_each(tile, [&](Index o, Index p, Index j) {
          const Index first = factors.at(o, p * most_factors, j), step = factors.inner;
          const Index count = count_factors(factors, p);
          const double* x = in[tile.entry] + first;
          double* slope = adjoint[tile.entry] + first;
          double before[most_factors], product = 1;
          for (Index k = 0; k < count; ++k) {
            before[k] = product;
            product *= x[k * step];
          }
          double after = seed[tile.entry][products.at(o, p, j)];
          for (Index k = count - 1; k >= 0; --k) {
            slope[k * step] += before[k] * after;
            after *= x[k * step];
          }
        });
      });
}

}  // namespace

Value product_axis(const Value& in, const std::vector<Index>& axes) {
  Shape shape = in.shape(), result;
  std::array<bool, Shape::max_rank> is_multiplied{};
  for (const Index axis : axes) {
    require(!std::exchange(is_multiplied[shape.axis("product_axis", axis)], true),
            "product_axis: axis ", axis, " is given twice");
  }

  // Neighbouring axes count as one.
  std::vector<AroundAxis> levels;
  for (int first = 0, last = 1; first < shape.rank(); first = last++) {
    if (!is_multiplied[first]) {
      result.push_back(shape[first]);
      continue;
    }
    while (last < shape.rank() && is_multiplied[last]) ++last;
    for (auto level = AroundAxis::of(shape, first, last); level.extent != 1;
         level = products_of(level)) {
      levels.push_back(level);
    }
    for (int d = first; d < last; ++d) shape = shape.with(d, 1);
  }
  if (levels.empty()) return in.graph().view(in, result);

  Value product = in;
  for (const AroundAxis& level : levels) {
    product = in.graph().add(
        {.op = "product_axis",
         .inputs = {product},
         .outputs = {&level == &levels.back() ? result : Shape{products_of(level).size()}},
         .forward = [=](const Context& c, const Frame& f) { multiply(c, f, level); },
         .backward = [=](const Context& c, const Frame& f) { multiply_backward(c, f, level); }});
  }
  return product;
}

Value product_axis(const Value& in, Index axis) { return product_axis(in, std::vector{axis}); }

Value product_all(const Value& in) {
  std::vector<Index> axes(in.shape().rank());
  std::iota(axes.begin(), axes.end(), 0);
  return product_axis(in, axes);
}

void detail::arrays::add_product_axis_op(Registry& registry) {
  registry.add({"product_axis",
                "The product along axes",
                {{"in", "an array"}, {"axis", "an axis or a list of them (all)"}},
                [](const Arguments& a) {
                  return a.has("axis") ? product_axis(a.value("in"), a["axis"].integers())
                                       : product_all(a.value("in"));
                }});
}

}  // namespace knode
