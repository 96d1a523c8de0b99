#pragma once

#include <knode/graph/graph.hpp>
#include <knode/graph/setting.hpp>

namespace knode::io::detail {

/// Returns the numbers of a literal, or those of the input that a setting names.
using ReadNumbers = std::function<HostArray(const Setting&)>;

/// Adds one entry of a job's `parameters` to the graph.
void add_parameter(Graph& graph, const Setting& entry, const ReadNumbers& read);

/// Adds one item of a job's `correlations` to the graph.
void add_correlation(Graph& graph, const Setting& item);

}  // namespace knode::io::detail
