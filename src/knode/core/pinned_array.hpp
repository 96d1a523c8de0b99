#pragma once

#include <knode/core/array_ref.hpp>
#include <knode/core/detail/memory.hpp>

namespace knode {

/// An uninitialised array in pinned host memory, which kernels read and write in place across the
/// bus. For a small array that is used once, that is faster than a copy. After a launch, the host
/// must not touch the array until it has waited for the launch's instance. The array must not
/// outlive the Runtime.
class PinnedArray {
 public:
  explicit PinnedArray(const Shape& shape)
      : shape_(shape),
        memory_("knode::pinned_array", shape.size(), detail::Buffer::Place::pinned) {}

  const Shape& shape() const { return shape_; }
  double* data() const { return memory_.data(); }

  /// Returns the array in the form that kernels and Graph::external take.
  ArrayRef ref() const { return {data(), shape_}; }
  /// Returns only the first `count` rows, as for an event that is smaller than the largest one.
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
