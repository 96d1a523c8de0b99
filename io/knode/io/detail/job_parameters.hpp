#pragma once

#include <knode/graph/graph.hpp>
#include <knode/graph/setting.hpp>

namespace knode::io::detail {

/// One entry of a job's `parameters`.
void add_parameter(Graph& graph, const Setting& entry);

/// One item of a job's `correlations`.
void add_correlation(Graph& graph, const Setting& item);

}  // namespace knode::io::detail
