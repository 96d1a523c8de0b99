#pragma once

// Gauss-Legendre integration over bins: sample a function on a mesh, then integrate it.

#include <knode/graph/registry.hpp>

namespace knode {

/// The points within a bin run along the leading axes and the bins along the last, so that
/// neighbouring threads read neighbouring bins.
struct Mesh {
  Value x;        ///< [order, bins], or in two dimensions [order, 1, bins, 1]
  Value y;        ///< empty, or [1, y order, 1, y bins]
  Value weights;  ///< of the shape that both broadcast to
};

/// `order` points in each bin, from 1 to 256, are exact for polynomials of degree 2 order - 1.
Mesh gauss_legendre(const Value& edges, Index order);
Mesh gauss_legendre(const Value& x_edges, Index x_order, const Value& y_edges, Index y_order);

/// The integral over each bin of a function that broadcasts against a mesh's weights. Further
/// leading axes are kept.
Value integrate(const Value& function, const Value& weights);

namespace detail::spectra {
void add_quadrature_ops(Registry& registry);
}

}  // namespace knode
