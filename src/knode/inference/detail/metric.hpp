#pragma once

#include <knode/core/detail/dense.hpp>

#include <deque>
#include <optional>

namespace knode::detail::inference {

/// An estimate of the inverse Hessian, which BFGS updates improve. It is either a whole matrix, or
/// a diagonal with the last few updates (L-BFGS). The rows of pinned variables are 0.
class Metric {
 public:
  Metric() = default;
  explicit Metric(Matrix whole) : whole_(std::move(whole)) {}
  explicit Metric(Vector diagonal) : diagonal_(std::move(diagonal)) {}

  bool empty() const { return !is_whole() && diagonal_.empty(); }
  bool is_whole() const { return whole_.size > 0; }
  /// Returns a diagonal element. For L-BFGS it is that of the initial diagonal, without the
  /// updates.
  double diagonal(Index i) const { return is_whole() ? whole_(i, i) : diagonal_[i]; }

  /// Returns the product with a vector under the condition that the `held` variables do not move,
  /// so that their elements are 0. The result is empty if their block is not positive definite.
  std::optional<Vector> times(const Vector& vector, const std::vector<Index>& held) const;
  /// Applies the update for a step over which the gradient has changed by `change`. The dot product
  /// of the two must be positive.
  void bfgs_update(Vector step, Vector change, const std::vector<Index>& held);

  Matrix to_matrix() &&;

 private:
  struct Update {
    Vector step, change;
    double inverse_product;
  };

  Vector by_two_loops(Vector vector) const;

  Matrix whole_;
  Vector diagonal_;
  double factor_ = 1;  ///< scales the diagonal to match the last update
  std::deque<Update> updates_;
};

/// Returns the inverse Hessian of the other variables when those in `fixed` are held. The rows of
/// the held variables become 0. The result is empty if their block is not positive definite.
std::optional<Matrix> conditioned(Matrix inverse, const std::vector<Index>& fixed);

}  // namespace knode::detail::inference
