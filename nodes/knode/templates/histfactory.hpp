#pragma once

#include <knode/graph/registry.hpp>
#include <knode/workspace/model.hpp>

namespace knode {

struct HistFactoryOptions {
  /// Solves for one per-bin factor in each bin, which is then no parameter. The minimum over the
  /// other parameters stays the same.
  bool barlow_beeston = false;
  /// Values that take the places of the workspace's parameters with these names. A Gaussian
  /// constraint belongs to its parameter, and so is replaced too.
  std::map<std::string, Value> parameters;
};

/// The vectors have the channels in the alphabetical order of their names.
struct HistFactory {
  /// With the Gaussian constraints that the parameters carry, it is -2 ln L with every constant.
  Value statistic;
  /// For each bin.
  Value expected, data;
  /// The yields of each channel's samples, one sample after another.
  Value samples;
};

/// Adds a workspace's parameters and its likelihood to the graph. A parameter that the graph has
/// already is shared, unless it is a staterror or a shapesys.
HistFactory histfactory(Graph& graph, const HistFactoryModel& model,
                        const HistFactoryOptions& options = {});

namespace detail::templates {
void add_histfactory_op(Registry& registry);
}

}  // namespace knode
