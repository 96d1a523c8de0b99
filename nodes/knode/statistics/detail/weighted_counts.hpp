#pragma once

#include <knode/statistics/detail/pseudo_data.hpp>

namespace knode::detail::statistics {

/// For a statistic that takes its data for counts. If the data are sums of weights instead, the
/// result is a node with the statistic's value that lets a fit correct its errors for the weights.
/// Otherwise it is the statistic itself, with a warning if weights reach it in some other way.
Value account_for_weights(const Value& statistic, const BinnedData& data);

}  // namespace knode::detail::statistics
