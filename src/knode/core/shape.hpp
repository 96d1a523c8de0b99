#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string_view>

namespace knode {

using Index = std::int64_t;

/// The extents of a row-major array. The batch axis is never part of a Shape. A scalar has rank 0.
class Shape {
 public:
  static constexpr int max_rank = 8;
  static constexpr Index max_size = Index{1} << 38;

  Shape() = default;
  Shape(std::initializer_list<Index> extents);
  explicit Shape(std::span<const Index> extents);

  int rank() const { return rank_; }
  Index size() const { return size_; }
  Index operator[](int axis) const { return extents_[axis]; }
  const Index* begin() const { return extents_.data(); }
  const Index* end() const { return extents_.data() + rank_; }

  void push_back(Index extent);
  /// Returns this shape with another extent along one axis.
  Shape with(int axis, Index extent) const;
  /// Returns this shape with a new first axis of this extent.
  Shape batched(Index extent) const;
  /// Returns this shape without its axes of extent 1.
  Shape squeezed() const;
  /// Returns the position of an axis, where a negative axis counts from the end as in NumPy. If
  /// there is no such axis, it throws an InputError that names `function`.
  int axis(std::string_view function, Index axis) const;

  bool operator==(const Shape&) const = default;

 private:
  std::array<Index, max_rank> extents_{};
  Index size_ = 1;
  int rank_ = 0;
};

/// Writes a shape in the form "[8, 240]".
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

/// Returns the shape that both broadcast to, by NumPy's rules. If there is none, it throws an
/// InputError that names `function`.
Shape broadcast(std::string_view function, const Shape& a, const Shape& b);

}  // namespace knode
