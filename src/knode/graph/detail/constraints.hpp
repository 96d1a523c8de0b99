#pragma once

#include <knode/core/detail/memory.hpp>
#include <knode/core/detail/portable.hpp>
#include <knode/graph/parameters.hpp>

namespace knode::detail::graph {

/// A sparse matrix on the device, stored as compressed rows.
class SparseMatrix {
 public:
  struct Element {
    Index column;
    double value;
  };

  struct Ref {
    const Index* starts;
    const Element* elements;

    /// Returns element `row` of the matrix's product with the vector whose elements are x(column).
    template <class Vector>
    KNODE_INLINE double times(Index row, Vector x) const {
      double sum = 0;
      for (Index k = starts[row]; k < starts[row + 1]; ++k)
        sum += elements[k].value * x(elements[k].column);
      return sum;
    }
  };

  using Rows = std::vector<std::vector<Element>>;

  SparseMatrix(const ExecutionSpace& space, const Rows& rows);
  Ref ref() const { return {starts_.data<Index>(), elements_.data<Element>()}; }

 private:
  Buffer starts_, elements_;
};

/// The constraints as a function of some parameters x, with the others held at their values:
/// offset + (x - center)^T precision (x - center).
struct VariableConstraints {
  VariableConstraints(const Parameters& parameters, std::span<const Index> variables);

  double offset = 0;
  std::vector<double> center;
  SparseMatrix::Rows precision;
  /// A factor of the covariance. Its product with independent standard normal numbers gives the
  /// fluctuation of the centres.
  SparseMatrix::Rows spread;
};

}  // namespace knode::detail::graph
