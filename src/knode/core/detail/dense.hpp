#pragma once

// Small symmetric matrices on the host, for constraints and the minimiser.

#include <knode/core/shape.hpp>

#include <span>
#include <vector>

namespace knode::detail {

using Vector = std::vector<double>;

struct Matrix {
  Index size = 0;
  Vector values;  ///< row-major

  Matrix() = default;
  explicit Matrix(Index size) : size(size), values(size * size) {}
  Matrix(Index size, Vector values) : size(size), values(std::move(values)) {}

  double& operator()(Index i, Index j) { return values[i * size + j]; }
  double operator()(Index i, Index j) const { return values[i * size + j]; }
  std::span<const double> row(Index i) const { return std::span(values).subspan(i * size, size); }

  /// The rows and columns at these positions.
  Matrix block(std::span<const Index> positions) const;
};

double dot(std::span<const double> a, std::span<const double> b);
Vector multiply(const Matrix& matrix, std::span<const double> vector);

/// A = L L^T, as far as A is positive definite.
class Cholesky {
 public:
  /// A pivot fails unless it is above `tolerance` times its diagonal element.
  explicit Cholesky(Matrix matrix, double tolerance = 0);

  explicit operator bool() const { return rank_ == factor_.size; }
  Index failed_pivot() const { return rank_; }
  /// After a failure: a direction d with d^T A d equal to the pivot that failed.
  Vector failed_direction() const;

  double lower(Index i, Index j) const { return j <= i ? factor_(i, j) : 0; }
  Vector solve(Vector b) const;
  Matrix inverse() const;

 private:
  void solve_transposed(Vector& x) const;

  Matrix factor_;
  Index rank_ = 0;
};

}  // namespace knode::detail
