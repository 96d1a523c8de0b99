#pragma once

// These functions return the reasons why a result may mislead, although it was computed as asked.
// Each warning is one sentence that names its node. The results of fit, scan, toys and interval
// hold the warnings that apply to them.

#include <knode/graph/evaluator.hpp>

#include <string>
#include <vector>

namespace knode {

/// Returns the warnings for anything that derives errors from the objective. They report an
/// unbinned_nll that does not count twice, and weights that no correction covers.
std::vector<std::string> objective_warnings(const Graph& graph);

/// Returns the warnings for a scan. They are those of the objective, and with weighted events the
/// warning that a rise of 1 is not one sigma.
std::vector<std::string> scan_warnings(const Graph& graph);

/// Returns the warnings for toys and intervals. They are those of the objective, and one for each
/// term whose data is not drawn, or is not drawn as the real data fluctuates.
std::vector<std::string> toy_warnings(const Graph& graph);

/// Returns a warning for each term that keeps its real data when Asimov data is made.
std::vector<std::string> asimov_warnings(const Graph& graph);

/// Returns the warnings for toys and Asimov data that are made at given values of the parameters,
/// and not at a fit of the real data. They name the parts of the model that still follow the real
/// data.
std::vector<std::string> truth_warnings(const Graph& graph);

/// Returns the warnings for tests by the asymptotic formulas. They are those of the objective and
/// of Asimov data, and one for each node with weighted events.
std::vector<std::string> asymptotic_warnings(const Graph& graph);

/// Returns the warnings about `values` at the current point of an Evaluator with one entry, such as
/// the warning that a PDF is negative there.
std::vector<std::string> point_warnings(Evaluator& evaluator, const std::vector<Value>& values);

}  // namespace knode
