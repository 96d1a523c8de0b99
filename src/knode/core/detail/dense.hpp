#pragma once

// Vectors and small symmetric matrices on the host, for constraints and the minimiser. They need no
// device, and round in the same way on every machine.

#include <knode/core/shape.hpp>

#include <array>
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
  std::span<double> row(Index i) { return std::span(values).subspan(i * size, size); }

  /// Returns the submatrix of the rows and columns at these positions.
  Matrix block(std::span<const Index> positions) const;
};

/// Returns the sum of term(i) for i in [first, end). It keeps eight partial sums, so that the loop
/// can be vectorised and still gives the same bits everywhere.
template <class Term>
double sum_of(Index first, Index end, Term term) {
  constexpr Index width = 8;
  double sum = 0;
  if (end - first >= width) {
    std::array<double, width> parts{};
    for (; first + width <= end; first += width) {
      for (Index k = 0; k < width; ++k) parts[k] += term(first + k);
    }
    for (const double part : parts) sum += part;
  }
  for (; first < end; ++first) sum += term(first);
  return sum;
}

inline bool all_finite(std::span<const double> numbers) {
  return sum_of(0, std::ssize(numbers), [&](Index i) { return 0 * numbers[i]; }) == 0;
}

/// Returns 0, 1, ..., count - 1.
std::vector<Index> first_indices(Index count);

/// Computes y += factor * x.
void add_multiple(std::span<double> y, double factor, std::span<const double> x);
double dot(std::span<const double> a, std::span<const double> b);
Vector multiply(const Matrix& matrix, std::span<const double> vector);

/// The factorisation A = L L^T. If A is not positive definite, it stops at the first pivot that
/// fails, and converts to false.
class Cholesky {
 public:
  /// A pivot fails unless it is above `tolerance` times its diagonal element.
  explicit Cholesky(Matrix matrix, double tolerance = 0);

  explicit operator bool() const { return rank_ == factor_.size; }
  Index failed_pivot() const { return rank_; }
  /// After a failure, returns a direction d for which d^T A d equals the pivot that failed.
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
