#include <knode/arrays/axes.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/expression/functions.hpp>
#include <knode/linalg/cholesky.hpp>
#include <knode/linalg/log_determinant.hpp>

namespace knode {

Value detail::linalg::diagonal(const Value& matrix) {
  return slice(reshape(matrix, {-1}), {.step = matrix.shape()[0] + 1});
}

Value log_determinant(const Value& in) {
  const Shape shape = in.shape();
  const Expression logarithm = log(Expression::input(0));
  if (shape.rank() < 2) {
    return elementwise_sum("log_determinant", {in},
                           check(logarithm, isfinite(logarithm),
                                 "element {0}: the variance is not positive and finite"));
  }
  detail::require(shape == Shape{shape[0], shape[0]},
                  "log_determinant: it needs a square matrix or a vector, not the shape ", shape);
  return elementwise_sum("log_determinant", {detail::linalg::diagonal(cholesky(in))},
                         2 * logarithm);
}

void detail::linalg::add_log_determinant_op(Registry& registry) {
  registry.add({"log_determinant",
                "ln det of a covariance",
                {{"in", "a positive definite matrix, or a vector of variances"}},
                [](const Arguments& a) { return log_determinant(a.value("in")); }});
}

}  // namespace knode
