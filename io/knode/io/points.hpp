#pragma once

#include <knode/graph/evaluator.hpp>

#include <filesystem>
#include <vector>

namespace knode::io {

/// Points in the space of parameters, read from an HDF5 file. The file has one dataset for each
/// parameter that it sets. The dataset has the parameter's name, and a row for each point.
class Points {
 public:
  Points(const std::filesystem::path& file, const Graph& graph);

  /// Returns the number of points.
  Index rows() const { return rows_; }
  /// Returns the parameters that the file sets.
  const std::vector<Value>& parameters() const { return parameters_; }

  /// Loads `count` points, starting at `first`, as the evaluator's batch. `parameters()` must be
  /// among the evaluator's varying parameters.
  void load(Evaluator& evaluator, Index first, Index count) const;

 private:
  Index rows_ = 0;
  std::vector<Value> parameters_;
  std::vector<HostArray> columns_;
};

}  // namespace knode::io
