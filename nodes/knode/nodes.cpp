#include <knode/nodes.hpp>

namespace knode {

Registry builtin_ops() {
  Registry registry;
  detail::arrays::add_arithmetic_ops(registry);
  detail::arrays::add_axis_ops(registry);
  detail::arrays::add_formula_op(registry);
  detail::arrays::add_function_ops(registry);
  detail::arrays::add_indexing_ops(registry);
  detail::arrays::add_normalize_op(registry);
  detail::arrays::add_product_axis_op(registry);

  detail::linalg::add_cholesky_op(registry);
  detail::linalg::add_log_determinant_op(registry);
  detail::linalg::add_matrix_product_op(registry);
  detail::linalg::add_renormalize_op(registry);
  detail::linalg::add_transpose_op(registry);

  detail::spectra::add_histogram_ops(registry);
  detail::spectra::add_interpolate_op(registry);
  detail::spectra::add_quadrature_ops(registry);
  detail::spectra::add_rebin_op(registry);
  detail::spectra::add_response_ops(registry);

  detail::neutrino::add_inverse_beta_decay_op(registry);
  detail::neutrino::add_oscillation_ops(registry);
  detail::neutrino::add_oscillation_probability_op(registry);

  detail::statistics::add_chi2_op(registry);
  detail::statistics::add_covariance_op(registry);
  detail::statistics::add_poisson_ops(registry);

  detail::templates::add_histfactory_op(registry);
  detail::templates::add_interpolation_ops(registry);

  detail::pdf::add_pdf_ops(registry);
  detail::tracking::add_tracking_ops(registry);

  detail::bits::add_bit_ops(registry);
  detail::search::add_neighbour_ops(registry);
  detail::search::add_selection_ops(registry);
  return registry;
}

}  // namespace knode
