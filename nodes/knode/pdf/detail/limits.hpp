#pragma once

#include <knode/core/detail/portable.hpp>
#include <knode/core/shape.hpp>

namespace knode::detail::pdf {

struct ModelLimits {
  static constexpr int observables = 12, species = 24, components = 64, sub_ranges = 64;
  /// The most categories of one discrete observable.
  static constexpr int categories = 512;
  /// The most sums that one pass over the events computes.
  static constexpr int slots = 1024;
  /// A kernel's arguments have room for this many arrays.
  static constexpr int inputs = 192;
  static constexpr Index arguments = 1 << 20, events = Index{1} << 33;
};

struct Limits {
  double low, high;

  /// Divides the interval into `parts` equal parts, and returns the lower end of part k.
  KNODE_INLINE double edge(int k, int parts) const {
    return k == parts ? high : low + (high - low) * k / parts;
  }
};

}  // namespace knode::detail::pdf
