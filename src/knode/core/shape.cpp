#include <knode/core/detail/text.hpp>
#include <knode/core/shape.hpp>

#include <algorithm>
#include <ostream>

namespace knode {

using detail::require;

Shape::Shape(std::initializer_list<Index> extents)
    : Shape(std::span(extents.begin(), extents.size())) {}

Shape::Shape(std::span<const Index> extents) {
  for (const Index extent : extents) push_back(extent);
}

void Shape::push_back(Index extent) {
  require(rank_ < max_rank, "an array can have at most ", max_rank, " axes");
  require(extent >= 0, "an extent cannot be negative, but one is ", extent);
  // The limit also applies if another axis is empty, because a sum along that axis would give an
  // array with the product of the other extents.
  Index room = max_size;
  for (const Index earlier : *this) room /= std::max<Index>(earlier, 1);
  require(extent <= room, "an array can have at most ", max_size, " elements");
  extents_[rank_++] = extent;
  size_ *= extent;
}

Shape Shape::with(int axis, Index extent) const {
  Shape changed;
  for (int d = 0; d < rank_; ++d) changed.push_back(d == axis ? extent : extents_[d]);
  return changed;
}

Shape Shape::batched(Index extent) const {
  Shape result{extent};
  for (const Index own : *this) result.push_back(own);
  return result;
}

Shape Shape::squeezed() const {
  Shape result;
  for (const Index extent : *this) {
    if (extent != 1) result.push_back(extent);
  }
  return result;
}

int Shape::axis(std::string_view function, Index axis) const {
  require(-rank_ <= axis && axis < rank_, function, ": an array of shape ", *this, " has no axis ",
          axis);
  return static_cast<int>(axis < 0 ? axis + rank_ : axis);
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  stream << '[';
  for (int d = 0; d < shape.rank(); ++d) stream << (d > 0 ? ", " : "") << shape[d];
  return stream << ']';
}

Shape broadcast(std::string_view function, const Shape& a, const Shape& b) {
  Shape result;
  for (int from_end = std::max(a.rank(), b.rank()); from_end > 0; --from_end) {
    const Index m = from_end <= a.rank() ? a[a.rank() - from_end] : 1;
    const Index n = from_end <= b.rank() ? b[b.rank() - from_end] : 1;
    require(m == n || m == 1 || n == 1, function, ": the shapes ", a, " and ", b,
            " do not broadcast together");
    result.push_back(m == 1 ? n : m);
  }
  return result;
}

}  // namespace knode
