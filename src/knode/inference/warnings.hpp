#pragma once

// Reasons why a result may mislead although it was computed as asked. Each warning is one sentence
// that names its node. The results of fit, scan, toys and interval hold those that apply to them.

#include <knode/graph/evaluator.hpp>

#include <string>
#include <vector>

namespace knode {

/// For anything that reads errors from the objective: an unbinned_nll that does not count twice,
/// or weights that no correction covers.
std::vector<std::string> objective_warnings(const Graph& graph);

/// For a scan: those of the objective, and that with weighted events a rise of 1 is not one sigma.
std::vector<std::string> scan_warnings(const Graph& graph);

/// For toys and intervals: those of the objective, and the terms whose data is not drawn, or not
/// drawn as the real data fluctuates.
std::vector<std::string> toy_warnings(const Graph& graph);

/// For Asimov data: the terms that keep their real data.
std::vector<std::string> asimov_warnings(const Graph& graph);

/// For toys and Asimov data at given values of the parameters, and not at a fit of the real data:
/// the parts of the model that follow the real data all the same.
std::vector<std::string> truth_warnings(const Graph& graph);

/// For tests by the asymptotic formulas: those of the objective and of Asimov data, and weighted
/// events.
std::vector<std::string> asymptotic_warnings(const Graph& graph);

/// For what `values` are at the current point of an Evaluator with one entry: PDFs that are
/// negative there.
std::vector<std::string> point_warnings(Evaluator& evaluator, const std::vector<Value>& values);

}  // namespace knode
