#pragma once

// Every built-in node and kernel.

#include <knode/arrays/arithmetic.hpp>
#include <knode/arrays/axes.hpp>
#include <knode/arrays/conversion.hpp>
#include <knode/arrays/formula.hpp>
#include <knode/arrays/functions.hpp>
#include <knode/arrays/indexing.hpp>
#include <knode/arrays/normalize.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/arrays/product_axis.hpp>
#include <knode/bits/cooccurrence.hpp>
#include <knode/bits/tiles.hpp>
#include <knode/linalg/cholesky.hpp>
#include <knode/linalg/log_determinant.hpp>
#include <knode/linalg/matrix_product.hpp>
#include <knode/linalg/renormalize.hpp>
#include <knode/linalg/transpose.hpp>
#include <knode/neutrino/inverse_beta_decay.hpp>
#include <knode/neutrino/oscillation.hpp>
#include <knode/neutrino/oscillation_probability.hpp>
#include <knode/pdf/fit_fractions.hpp>
#include <knode/pdf/generate.hpp>
#include <knode/pdf/unbinned.hpp>
#include <knode/search/across_ranks.hpp>
#include <knode/search/neighbours.hpp>
#include <knode/search/top_k.hpp>
#include <knode/spectra/histogram.hpp>
#include <knode/spectra/interpolate.hpp>
#include <knode/spectra/quadrature.hpp>
#include <knode/spectra/rebin.hpp>
#include <knode/spectra/response.hpp>
#include <knode/statistics/chi2.hpp>
#include <knode/statistics/covariance.hpp>
#include <knode/statistics/observe.hpp>
#include <knode/statistics/poisson.hpp>
#include <knode/templates/histfactory.hpp>
#include <knode/templates/interpolation.hpp>
#include <knode/tracking/fit_tracks.hpp>
#include <knode/tracking/fit_vertices.hpp>
#include <knode/tracking/propagate.hpp>
#include <knode/tracking/simulate.hpp>
#include <knode/tracking/tables.hpp>

namespace knode {

/// The ops of all built-in nodes. A program can add its own to the result.
Registry builtin_ops();

}  // namespace knode
