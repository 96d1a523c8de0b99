#pragma once

// Gauss-Legendre integration over bins: sample a function on a mesh, then integrate it.

#include <knode/graph/registry.hpp>

namespace knode {

/// The points and weights of a quadrature. The points within a bin run along the leading axes, and
/// the bins along the last axes, so that neighbouring threads read neighbouring bins.
struct Mesh {
  Value x;        ///< [order, bins], or in two dimensions [order, 1, bins, 1]
  Value y;        ///< empty, or [1, y order, 1, y bins]
  Value weights;  ///< of the shape that both broadcast to
};

/// Returns a mesh with `order` points in each bin, where the order is from 1 to 256. The mesh is
/// exact for polynomials of degree 2 order - 1. The second form makes a mesh in two dimensions.
Mesh gauss_legendre(const Value& edges, Index order);
Mesh gauss_legendre(const Value& x_edges, Index x_order, const Value& y_edges, Index y_order);

/// Returns the integral of a function over each bin. The function's values must broadcast against
/// the mesh's weights. Any further leading axes are kept.
Value integrate(const Value& function, const Value& weights);

namespace detail::spectra {
void add_quadrature_ops(Registry& registry);
}

}  // namespace knode
