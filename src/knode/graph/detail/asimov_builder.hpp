#pragma once

#include <knode/graph/detail/toy_builder.hpp>

namespace knode::detail::graph {

/// Fills an empty graph, the target, with the objective of a source graph for Asimov data. The data
/// and the centres of the constraints are those that are expected at some values of the parameters.
/// The source must outlive the target, because toys of the target are drawn from the source's
/// model.
class AsimovBuilder {
 public:
  /// `truth` has a value for each parameter. Throws a ComputeError if the model is invalid there.
  AsimovBuilder(const Graph& source, Graph& target, const std::vector<double>& truth);

  /// Returns the target's counterpart of a value of the source. The result is empty if that value
  /// would still read the real data, as a histogram of the events of an unbinned likelihood does.
  Value operator()(const Value& original);
  /// Gives the target each of the source's names whose value has a counterpart.
  void copy_names();

  /// Returns the inputs of the target that hold the Asimov data, by the names of ToyBuilder::Label.
  const std::map<std::string, Value>& data() const { return data_; }

 private:
  void fill_data(const std::vector<double>& truth);
  void forward_observations();

  const Graph& source_;
  ToyBuilder builder_;
  GraphCopy copy_;  ///< from the builder's second graph to the target
  std::vector<bool> is_real_data_;
  std::map<std::string, Value> data_;
};

}  // namespace knode::detail::graph
