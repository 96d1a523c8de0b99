#pragma once

#include <knode/core/host_array.hpp>

#include <utility>

namespace knode::detail::spectra {

/// Returns the nodes of the Gauss-Legendre rule on [-1, 1] in rising order, and their weights. Both
/// have the shape [order, 1].
std::pair<HostArray, HostArray> legendre_rule(Index order);

}  // namespace knode::detail::spectra
