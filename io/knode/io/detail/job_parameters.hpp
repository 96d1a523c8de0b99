#pragma once

#include <knode/graph/graph.hpp>
#include <knode/graph/setting.hpp>

namespace knode::io::detail {

/// Gives the numbers of a literal, or those of the input that a setting names.
using ReadNumbers = std::function<HostArray(const Setting&)>;

/// One entry of a job's `parameters`.
void add_parameter(Graph& graph, const Setting& entry, const ReadNumbers& read);

/// One item of a job's `correlations`.
void add_correlation(Graph& graph, const Setting& item);

}  // namespace knode::io::detail
