#pragma once

// Tools for reading operands that broadcast to the shape of a result.

#include <knode/core/detail/block.hpp>

#include <algorithm>
#include <span>

namespace knode::detail {

/// The shape of a result. Neighbouring axes are merged if each operand varies along both of them or
/// along neither.
class Broadcast {
 public:
  struct Operand {
    Source source;
    unsigned axes = 0;  ///< bit d is set if it varies along merged axis d, innermost first
  };

  Broadcast() = default;

  /// The constructor also fills `operands`, with one element for each array.
  Broadcast(const Shape& shape, std::span<const ConstArrayRef> arrays, Operand* operands) {
    for (std::size_t k = 0; k < arrays.size(); ++k) operands[k] = {arrays[k]};
    for (int from_end = 1; from_end <= shape.rank(); ++from_end) {
      const Index extent = shape[shape.rank() - from_end];
      if (extent == 1) continue;
      const auto varies = [&](std::size_t k) {
        const Shape& own = arrays[k].shape;
        return from_end <= own.rank() && own[own.rank() - from_end] != 1;
      };
      bool merges = rank_ > 0;
      for (std::size_t k = 0; merges && k < arrays.size(); ++k) {
        merges = varies(k) == has(operands[k], rank_ - 1);
      }
      if (merges) {
        extents_[rank_ - 1] *= extent;
        continue;
      }
      for (std::size_t k = 0; k < arrays.size(); ++k)
        operands[k].axes |= varies(k) ? 1U << rank_ : 0;
      extents_[rank_++] = extent;
    }
  }

  /// Returns whether every operand is either a scalar or has the result's shape.
  KOKKOS_FUNCTION bool is_flat() const { return rank_ <= 1; }

  /// Returns the position in the operand that belongs to element i of the result.
  KOKKOS_FUNCTION Index offset(const Operand& operand, Index i) const {
    Index offset = 0, stride = 1;
    KNODE_NO_UNROLL
    for (int d = 0; operand.axes >> d != 0; ++d) {
      const Index outer = d + 1 < rank_ ? i / extents_[d] : 0;
      if (has(operand, d)) {
        offset += (i - outer * extents_[d]) * stride;
        stride *= extents_[d];
      }
      i = outer;
    }
    return offset;
  }

  /// Returns true if the result's elements [begin, begin + count) are certain to read the same
  /// element of the operand.
  bool is_uniform(const Operand& operand, Index begin, Index count) const {
    return operand.axes == 0 || (!has(operand, 0) && begin % extents_[0] + count <= extents_[0]);
  }

  /// Returns the operand's values for the result's elements [begin, begin + count), for a CPU loop.
  /// If those values are adjacent in the operand, the pointer points there. Otherwise they are
  /// gathered into `buffer`.
  const double* strip(const Operand& operand, Index entry, Index begin, Index count,
                      double* buffer) const {
    const double* data = operand.source[entry];
    if (operand.axes == (1U << rank_) - 1) return data + begin;
    const Index inner = extents_[0];
    for (Index done = 0, run = inner - begin % inner; done < count; done += run, run = inner) {
      const double* first = data + offset(operand, begin + done);
      if (!has(operand, 0)) {
        std::fill_n(buffer + done, std::min(run, count - done), *first);
      } else if (done == 0 && run >= count) {
        return first;
      } else {
        std::copy_n(first, std::min(run, count - done), buffer + done);
      }
    }
    return buffer;
  }

 private:
  KOKKOS_FUNCTION static bool has(const Operand& operand, int axis) {
    return (operand.axes >> axis & 1) != 0;
  }

  Index extents_[Shape::max_rank] = {};
  int rank_ = 0;
};

}  // namespace knode::detail
