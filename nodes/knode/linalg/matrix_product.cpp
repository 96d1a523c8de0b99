#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/linalg/detail/products.hpp>
#include <knode/linalg/matrix_product.hpp>

#include <algorithm>
#include <limits>

namespace knode {
namespace {

using namespace detail;
using namespace detail::linalg;

// The extents of a [rows, inner] by [inner, columns] product.
struct Dimensions {
  Index rows, inner, columns;
  Shape result;

  Dimensions(const Shape& a, const Shape& b) {
    const auto is_factor = [](const Shape& shape) {
      return shape.rank() == 1 || shape.rank() == 2;
    };
    require(is_factor(a) && is_factor(b) && a[a.rank() - 1] == b[0],
            "matrix_product: an array of shape ", a, " cannot multiply one of shape ", b);
    rows = a.rank() == 2 ? a[0] : 1;
    inner = b[0];
    columns = b.rank() == 2 ? b[1] : 1;
    if (a.rank() == 2) result.push_back(rows);
    if (b.rank() == 2) result.push_back(columns);
  }

  template <class Ref>
  Ref left(const Ref& a) const {
    return {a.data, {rows, inner}, a.batch};
  }
  template <class Ref>
  Ref right(const Ref& b) const {
    return {b.data, {inner, columns}, b.batch};
  }
  template <class Ref>
  Ref product(const Ref& c) const {
    return {c.data, {rows, columns}, c.batch};
  }
};

void backward(const Context& context, const Frame& frame) {
  const Dimensions d(frame.in[0].shape, frame.in[1].shape);
  const Factor seed{d.product(frame.out_adjoint[0])};
  if (frame.in_adjoint[0])
    linalg::multiply(context, seed, {d.right(frame.in[1]), true}, d.left(frame.in_adjoint[0]),
                     true);
  if (frame.in_adjoint[1])
    linalg::multiply(context, {d.left(frame.in[0]), true}, seed, d.right(frame.in_adjoint[1]),
                     true);
}

// Finds the cheapest order of a matrix chain by dynamic programming. For the product of the factors
// `first` to `last`, split[first][last] is the last factor of the left part.
std::vector<std::vector<std::size_t>> cheapest_splits(const std::vector<double>& extents) {
  const std::size_t count = extents.size() - 1;
  std::vector cost(count, std::vector<double>(count));
  std::vector split(count, std::vector<std::size_t>(count));
  for (std::size_t last = 1; last < count; ++last) {
    for (std::size_t first = last; first-- > 0;) {
      cost[first][last] = infinity;
      for (std::size_t k = first; k < last; ++k) {
        const double total = cost[first][k] + cost[k + 1][last] +
                             extents[first] * extents[k + 1] * extents[last + 1];
        if (total > cost[first][last]) continue;
        cost[first][last] = total;
        split[first][last] = k;
      }
    }
  }
  return split;
}

Value add_products(const std::vector<Value>& factors,
                   const std::vector<std::vector<std::size_t>>& split, std::size_t first,
                   std::size_t last) {
  if (first == last) return factors[first];
  const Value a = add_products(factors, split, first, split[first][last]);
  const Value b = add_products(factors, split, split[first][last] + 1, last);
  return a.graph().add(
      {.op = "matrix_product",
       .inputs = {a, b},
       .outputs = {Dimensions(a.shape(), b.shape()).result},
       .forward = [](const Context& c,
                     const Frame& f) { matrix_product(c, f.in[0], f.in[1], f.out[0]); },
       .backward = backward});
}

}  // namespace

// Small and thin products take a whole batch in one launch. The choice of the method does not
// depend on the batch, so neither does the rounding.
void detail::linalg::multiply(const Context& context, const Factor& a, const Factor& b,
                              const ArrayRef& out, bool accumulate) {
  const Index m = a.rows(), k = a.columns(), n = b.columns();
  const double multiplications = static_cast<double>(out.size()) * static_cast<double>(k);
  if (std::min({m, k, n}) >= (on_gpu ? 16 : 4) && multiplications >= (on_gpu ? 0x1p21 : 0x1p12) &&
      std::max({m, k, n}) <= std::numeric_limits<int>::max()) {
    return blas::multiply(context, a, b, out, accumulate);
  }
  if constexpr (on_gpu) {
    if (k >= 4 && k <= 600 && std::max(m, n) >= 8 && out.size() > 0)
      return multiply_small(context, a, b, out, accumulate);
  }
  contract("knode::matrix_product", context,
           Contraction{a.matrix, b.matrix, out, accumulate}
               .over({m, a.transposed ? 1 : k, 0, std::max<Index>(n, 1)})
               .over({n, 0, b.transposed ? k : 1, 1})
               .over({k, a.transposed ? m : 1, b.transposed ? 1 : n, 0}));
}

void matrix_product(const Context& context, const ConstArrayRef& a, const ConstArrayRef& b,
                    const ArrayRef& out) {
  const Dimensions d(a.shape, b.shape);
  check_result("knode::matrix_product", out, d.result, {a, b});
  check_distinct("knode::matrix_product", out, {a, b});
  linalg::multiply(context, {d.left(a)}, {d.right(b)}, d.product(out), false);
}

Value matrix_product(const std::vector<Value>& factors) {
  constexpr std::size_t most = 1000;
  require(!factors.empty() && factors.size() <= most, "matrix_product: it takes 1 to ", most,
          " factors, not ", factors.size());
  if (factors.size() == 1) return factors[0].graph().view(factors[0], factors[0].shape());
  std::vector<double> extents;
  for (std::size_t k = 1; k < factors.size(); ++k) {
    require(k + 1 == factors.size() || factors[k].shape().rank() == 2, "matrix_product: factor ",
            k + 1, " of ", factors.size(), " must be a matrix, not of shape ", factors[k].shape());
    const Dimensions d(factors[k - 1].shape(), factors[k].shape());
    if (k == 1) extents = {static_cast<double>(d.rows), static_cast<double>(d.inner)};
    extents.push_back(static_cast<double>(d.columns));
  }
  return add_products(factors, cheapest_splits(extents), 0, factors.size() - 1);
}

void detail::linalg::add_matrix_product_op(Registry& registry) {
  registry.add({"matrix_product",
                "The product of matrices, in the cheapest order",
                {{"in", "a list of matrices; the first and the last may be vectors"}},
                [](const Arguments& a) { return matrix_product(a.values("in")); },
                true});
}

}  // namespace knode
