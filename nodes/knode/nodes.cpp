#include <knode/nodes.hpp>

namespace knode {

Registry builtin_ops() {
  Registry registry;
  detail::add_arithmetic_ops(registry);
  detail::add_axis_ops(registry);
  detail::add_formula_op(registry);
  detail::add_function_ops(registry);
  detail::add_normalize_op(registry);

  detail::add_cholesky_op(registry);
  detail::add_log_determinant_op(registry);
  detail::add_matrix_product_op(registry);
  detail::add_renormalize_op(registry);
  detail::add_transpose_op(registry);

  detail::add_histogram_ops(registry);
  detail::add_interpolate_op(registry);
  detail::add_quadrature_ops(registry);
  detail::add_rebin_op(registry);
  detail::add_response_ops(registry);

  detail::add_inverse_beta_decay_op(registry);
  detail::add_oscillation_ops(registry);

  detail::add_chi2_op(registry);
  detail::add_covariance_op(registry);
  detail::add_poisson_op(registry);

  detail::add_pdf_ops(registry);
  detail::add_tracking_ops(registry);

  detail::add_bit_ops(registry);
  detail::add_neighbour_ops(registry);
  detail::add_selection_ops(registry);
  return registry;
}

}  // namespace knode
