#pragma once

#include <knode/graph/graph.hpp>

#include <memory>

namespace knode {

/// Returns a graph with the same objective, whose data are the expectation at some values of the
/// parameters, and whose constraints are centred on those values. `at` gives the values that differ
/// from the graph's. Those values decide only the data: the parameters of the new graph keep their
/// settings, except that none of them is blind.
///
/// Fits, scans, toys, intervals and tests all accept the new graph, which `graph` must outlive. The
/// new graph has the names of all values that can be computed without the real data. In it, the
/// name of a statistic's data refers to the Asimov data.
std::unique_ptr<Graph> asimov(const Graph& graph, const std::map<std::string, double>& at = {});

}  // namespace knode
