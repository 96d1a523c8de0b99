#pragma once

#include <knode/core/array_ref.hpp>
#include <knode/core/detail/memory.hpp>

namespace knode {

/// An uninitialised array in host memory that kernels read and write in place, across the bus. For
/// a small array that is used once, this is quicker than a copy. The host must leave it alone from
/// a launch until it has waited for that instance. It must not outlive the Runtime.
class PinnedArray {
 public:
  explicit PinnedArray(const Shape& shape)
      : shape_(shape),
        memory_("knode::pinned_array", shape.size(), detail::Buffer::Place::pinned) {}

  const Shape& shape() const { return shape_; }
  double* data() const { return memory_.data(); }

  /// For a kernel, or for Graph::external.
  ArrayRef ref() const { return {data(), shape_}; }
  /// Only its first rows, for an event that is smaller than the largest.
  ArrayRef rows(Index count) const {
    if (shape_.rank() == 0 || count < 0 || count > shape_[0])
      throw InputError("the PinnedArray has no " + std::to_string(count) + " rows");
    return {data(), shape_.with(0, count)};
  }

 private:
  Shape shape_;
  detail::Buffer memory_;
};

}  // namespace knode
