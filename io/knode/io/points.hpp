#pragma once

#include <knode/graph/evaluator.hpp>

#include <filesystem>
#include <vector>

namespace knode::io {

/// Parameter values from an HDF5 file that has one dataset for each parameter that it sets, named
/// after it and with a row for each point.
class Points {
 public:
  Points(const std::filesystem::path& file, const Graph& graph);

  Index rows() const { return rows_; }
  const std::vector<Value>& parameters() const { return parameters_; }

  /// Makes these rows the batch of an Evaluator in which the parameters vary.
  void load(Evaluator& evaluator, Index first, Index count) const;

 private:
  Index rows_ = 0;
  std::vector<Value> parameters_;
  std::vector<HostArray> columns_;
};

}  // namespace knode::io
