#pragma once

// One strided kernel does sums along axes, copies, broadcasts, small matrix products and the
// adjoints of broadcasts. It computes target[j] (+)= sum over r of a[j, r] * b[j, r].

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>

#include <array>
#include <span>

namespace knode::detail {

/// One loop of a contraction, with its stride in each array. If the stride in `target` is 0, the
/// loop is a sum.
struct Axis {
  Index extent;
  Index a, b, target;
};

struct Contraction {
  ConstArrayRef a;
  ConstArrayRef b;  ///< null stands for 1
  ArrayRef target;
  bool accumulate = false;
  std::array<Axis, Shape::max_rank> axes{};
  int rank = 0;

  /// Appends the next inner loop.
  Contraction& over(const Axis& axis) {
    axes.at(rank++) = axis;
    return *this;
  }
};

/// Returns the contraction target (+)= a * b, where all three arrays broadcast to `shape`. The
/// product is summed along the axes that the target lacks.
Contraction broadcast_contraction(const Shape& shape, const ConstArrayRef& a,
                                  const ConstArrayRef& b, const ArrayRef& target, bool accumulate);

/// Runs the contractions, many of them in each launch. Their targets must not overlap.
void contract(const char* label, const Context& context, std::span<const Contraction> contractions);

inline void contract(const char* label, const Context& context, const Contraction& contraction) {
  contract(label, context, std::span(&contraction, 1));
}

}  // namespace knode::detail
