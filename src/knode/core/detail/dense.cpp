#include <knode/core/detail/dense.hpp>

#include <cmath>
#include <numeric>
#include <utility>

namespace knode::detail {

Matrix Matrix::block(std::span<const Index> positions) const {
  Matrix result(std::ssize(positions));
  for (Index i = 0; i < result.size; ++i) {
    for (Index j = 0; j < result.size; ++j) result(i, j) = (*this)(positions[i], positions[j]);
  }
  return result;
}

std::vector<Index> first_indices(Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

void add_multiple(std::span<double> y, double factor, std::span<const double> x) {
  for (std::size_t i = 0; i < x.size(); ++i) y[i] += factor * x[i];
}

double dot(std::span<const double> a, std::span<const double> b) {
  return sum_of(0, std::ssize(a), [&](Index i) { return a[i] * b[i]; });
}

Vector multiply(const Matrix& matrix, std::span<const double> vector) {
  Vector result(matrix.size);
  for (Index i = 0; i < matrix.size; ++i) result[i] = dot(matrix.row(i), vector);
  return result;
}

Cholesky::Cholesky(Matrix matrix, double tolerance) : factor_(std::move(matrix)) {
  Matrix& l = factor_;
  for (; rank_ < l.size; ++rank_) {
    const Index i = rank_;
    for (Index j = 0; j < i; ++j) l(i, j) = (l(i, j) - dot(l.row(i).first(j), l.row(j))) / l(j, j);
    const double pivot = l(i, i) - dot(l.row(i).first(i), l.row(i));
    if (!(pivot > tolerance * std::abs(l(i, i))) || std::isinf(pivot)) return;
    l(i, i) = std::sqrt(pivot);
  }
}

void Cholesky::solve_transposed(Vector& x) const {
  for (Index i = rank_ - 1; i >= 0; --i) {
    x[i] /= factor_(i, i);
    for (Index j = 0; j < i; ++j) x[j] -= factor_(i, j) * x[i];
  }
}

Vector Cholesky::failed_direction() const {
  Vector direction(factor_.size);
  for (Index j = 0; j < rank_; ++j) direction[j] = -factor_(rank_, j);
  solve_transposed(direction);
  direction[rank_] = 1;
  return direction;
}

Vector Cholesky::solve(Vector b) const {
  for (Index i = 0; i < rank_; ++i) b[i] = (b[i] - dot(factor_.row(i).first(i), b)) / factor_(i, i);
  solve_transposed(b);
  return b;
}

// The inverse is W^T W, where W is the inverse of L. The matrix `w` holds the transpose of W.
Matrix Cholesky::inverse() const {
  Matrix w(rank_), result(rank_);
  for (Index j = rank_ - 1; j >= 0; --j) {
    w(j, j) = 1 / factor_(j, j);
    for (Index i = j + 1; i < rank_; ++i)
      w(j, i) = -dot(factor_.row(i).subspan(j, i - j), w.row(j).subspan(j)) / factor_(i, i);
    for (Index i = j; i < rank_; ++i)
      result(i, j) = result(j, i) = dot(w.row(i).subspan(i), w.row(j).subspan(i));
  }
  return result;
}

}  // namespace knode::detail
