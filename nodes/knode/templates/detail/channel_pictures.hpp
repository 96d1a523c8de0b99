#pragma once

#include <knode/graph/registry.hpp>
#include <knode/workspace/detail/specification.hpp>

namespace knode::detail::templates {

/// A workspace's yields before or after the fit.
struct ShownYields {
  Value cells, bins;
  /// The variance of each bin beyond that which the parameters cause. It may be empty.
  Value variance;
};

/// Makes a fit write the group /channels/NODE/CHANNEL, from which its pictures are drawn.
void attach_channels(Results& results, const workspace::Specification& specification,
                     const Value& data, const ShownYields& prefit, const ShownYields& postfit);

}  // namespace knode::detail::templates
