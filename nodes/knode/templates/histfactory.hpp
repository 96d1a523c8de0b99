#pragma once

#include <knode/graph/registry.hpp>
#include <knode/workspace/model.hpp>

namespace knode {

struct HistFactoryOptions {
  /// Whether to solve for one per-bin factor in each bin, instead of fitting it as a parameter. The
  /// minimum over the other parameters stays the same.
  bool barlow_beeston = false;
  /// Values that take the places of the workspace's parameters with these names. A Gaussian
  /// constraint belongs to its parameter, and so is replaced too.
  std::map<std::string, Value> parameters;
};

/// The values of a workspace in a graph. In the vectors, the channels are in the alphabetical order
/// of their names.
struct HistFactory {
  /// The value to minimise. Together with the Gaussian constraints that the parameters carry, it is
  /// -2 ln L with every constant term.
  Value statistic;
  /// The expectation and the data of each bin.
  Value expected, data;
  /// The yields of each channel's samples, one sample after another.
  Value samples;
};

/// Adds a workspace's parameters and its likelihood to the graph. If the graph already has a
/// parameter of the same name, the workspace shares it. For a staterror or a shapesys, that throws
/// an InputError instead.
HistFactory histfactory(Graph& graph, const HistFactoryModel& model,
                        const HistFactoryOptions& options = {});

namespace detail::templates {
void add_histfactory_op(Registry& registry);
}

}  // namespace knode
