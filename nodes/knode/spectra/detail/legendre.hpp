#pragma once

#include <knode/core/host_array.hpp>

#include <utility>

namespace knode::detail::spectra {

/// The rising nodes of the Gauss-Legendre rule on [-1, 1], and their weights, each as a column.
std::pair<HostArray, HostArray> legendre_rule(Index order);

}  // namespace knode::detail::spectra
