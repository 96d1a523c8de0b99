#pragma once

#include <knode/inference/detail/hints.hpp>

namespace knode::detail::inference {

/// The inverse of a block of a symmetric matrix, if that block is positive definite.
struct Inversion {
  /// The inverse has the size of the whole matrix, with zeros outside the block.
  Matrix inverse;
  /// The row whose pivot has failed, or -1.
  Index failed = -1;
  /// After a failure, a direction d for which d^T A d equals the failed pivot. Its element in the
  /// failed row is 1.
  Vector direction;

  explicit operator bool() const { return failed < 0; }
};

/// Inverts the block of these rows, which must be in increasing order. A pivot fails unless it is
/// above `tolerance` times its diagonal element. A large matrix is inverted by LAPACK or cuSOLVER.
Inversion invert(Matrix matrix, std::span<const Index> rows, double tolerance,
                 const Hints* hints = nullptr);
/// Inverts the whole matrix, with a tolerance of 0.
Inversion invert(Matrix matrix);

/// Throws an InputError unless there is enough memory to hold and to invert a Hessian with this
/// number of variables.
void require_room_for_hessian(Index variables);

}  // namespace knode::detail::inference
