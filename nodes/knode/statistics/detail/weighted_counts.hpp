#pragma once

#include <knode/statistics/detail/pseudo_data.hpp>

namespace knode::detail::statistics {

/// Handles weighted data in a statistic that assumes counts. If the data are sums of weights, the
/// result is a node that has the statistic's value, and that lets a fit correct its errors for the
/// weights. Otherwise the result is the statistic itself, which gets a warning if weights reach its
/// data in some other way.
Value account_for_weights(const Value& statistic, const BinnedData& data);

}  // namespace knode::detail::statistics
