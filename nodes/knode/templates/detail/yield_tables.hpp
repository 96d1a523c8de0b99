#pragma once

// A workspace's modifiers as sparse tables. A cell is one bin of one sample, and the cells are
// numbered by channel, then by sample, then by bin. A cell's yield is
//
//   (nominal + its shifts) x its sample's factors x its own factors.

#include <knode/templates/detail/curves.hpp>
#include <knode/workspace/detail/specification.hpp>

namespace knode::detail::templates {

/// Rows of items, one after another. Row r is [starts[r], starts[r + 1]).
template <class Item>
struct SparseRows {
  std::vector<int> starts{0};
  std::vector<Item> items;

  void end_row() { starts.push_back(static_cast<int>(items.size())); }
};

/// A histosys in one cell adds odd x alpha + even x smooth_abs(alpha).
struct Shift {
  double odd, even;
  /// The parameter in a cell's row, and the cell in a parameter's row.
  int partner;
};

/// A factor on all bins of a sample: a normsys, or else the parameter itself.
struct SampleFactor {
  Code4Polynomial<double> polynomial;
  double log_low, log_high;
  /// The parameter in a sample's row, and the sample in a parameter's row.
  int partner;
  bool is_normsys;
};

struct YieldTables {
  /// In the vector of all parameters, set k starts at first_parameters[k]. If that is -1, the set's
  /// factors are left out. Modifiers that change nothing are left out too.
  YieldTables(const workspace::Specification& specification,
              const std::vector<Index>& first_parameters, Index parameters);

  // For each cell.
  std::vector<double> nominal;
  std::vector<int> samples;
  SparseRows<Shift> shifts;
  SparseRows<int> cell_factors;  ///< their parameters

  // For each sample.
  SparseRows<SampleFactor> sample_factors;
  std::vector<int> first_cells{0};

  // The same items, with a row for each parameter, so that each derivative is a sum in a fixed
  // order.
  SparseRows<Shift> shifts_of_parameter;
  SparseRows<SampleFactor> factors_of_parameter;
  SparseRows<int> cells_of_parameter;

 private:
  void add_sample(const workspace::Sample& sample, const std::vector<Index>& first_parameters);
};

/// Returns a table of `count` rows, in which row r lists the positions i with rows[i] == r.
SparseRows<int> inverse_of(const std::vector<int>& rows, Index count);

}  // namespace knode::detail::templates
