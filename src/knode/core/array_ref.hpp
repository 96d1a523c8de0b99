#pragma once

#include <knode/config.hpp>
#include <knode/core/error.hpp>
#include <knode/core/shape.hpp>

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace knode {
namespace detail {

// Delays the look-up of ExecutionSpace's members until the caller has included Kokkos.
template <class>
struct Deferred {
  using Space = ExecutionSpace;
};

template <class View, class T>
concept ViewOf = requires(const View& view) {
  typename View::memory_space;
  { view.data() } -> std::convertible_to<T*>;
};

}  // namespace detail

/// What a kernel takes: `batch` row-major arrays of one shape, back to back in the memory of the
/// execution space. It owns nothing. An input with a batch of 1 is shared by every entry.
template <class T>
struct BasicArrayRef {
  T* data = nullptr;
  Shape shape;
  Index batch = 1;

  BasicArrayRef() = default;
  BasicArrayRef(T* data, const Shape& shape, Index batch = 1)
      : data(data), shape(shape), batch(batch) {}

  template <class U>
  requires std::convertible_to<U*, T*> BasicArrayRef(const BasicArrayRef<U>& other)
      : BasicArrayRef(other.data, other.shape, other.batch) {}

  /// Refers to a Kokkos View, which must be contiguous and row-major.
  template <detail::ViewOf<T> View>
  BasicArrayRef(const View& view) : data(view.data()) {
    using Space = typename detail::Deferred<View>::Space;
    static_assert(std::is_same_v<typename View::memory_space, typename Space::memory_space>,
                  "knode: the View is not in the memory space of knode::ExecutionSpace");
    constexpr int rank = static_cast<int>(View::rank());
    for (int d = 0; d < rank; ++d) shape.push_back(static_cast<Index>(view.extent(d)));
    Index stride = 1;
    for (int d = rank - 1; d >= 0 && shape.size() > 0; stride *= shape[d--]) {
      if constexpr (rank > 0) {
        if (shape[d] > 1 && static_cast<Index>(view.stride(d)) != stride) {
          throw InputError("knode takes only contiguous, row-major Views: use Kokkos::LayoutRight");
        }
      }
    }
  }

  Index size() const { return shape.size(); }
  /// The distance from one batch entry to the next.
  Index stride() const { return batch > 1 ? size() : 0; }
  BasicArrayRef entry(Index b) const { return {data + b * stride(), shape}; }
  /// False for an adjoint that nobody wants.
  explicit operator bool() const { return data != nullptr; }
};

using ArrayRef = BasicArrayRef<double>;
using ConstArrayRef = BasicArrayRef<const double>;

/// Refers to a View whose first axis is the batch.
template <class View>
auto batched(const View& view) {
  static_assert(View::rank() > 0, "knode::batched: the View has no axis for the batch");
  const BasicArrayRef<typename View::value_type> whole(view);
  const Shape shape(std::span(whole.shape.begin() + 1, whole.shape.end()));
  return BasicArrayRef<typename View::value_type>(whole.data, shape, whole.shape[0]);
}

namespace detail {

/// Throws unless every input has the batch of `result` or is shared.
void check_batches(std::string_view function, const ConstArrayRef& result,
                   std::span<const ConstArrayRef> inputs);

/// Also unless `result` has the shape, give or take axes of extent 1.
void check_result(std::string_view function, const ConstArrayRef& result, const Shape& shape,
                  std::initializer_list<ConstArrayRef> inputs);

/// For kernels that cannot work in place.
void check_distinct(std::string_view function, const ConstArrayRef& result,
                    std::initializer_list<ConstArrayRef> inputs);

/// The shape that all of these ArrayRefs or Values, at least one, broadcast to.
template <class Arrays>
Shape broadcast_all(std::string_view function, const Arrays& arrays) {
  if (arrays.empty()) throw InputError(std::string(function) + ": it needs at least one input");
  Shape shape;
  for (const auto& array : arrays) {
    if constexpr (requires { array.shape(); }) {
      shape = broadcast(function, shape, array.shape());
    } else {
      shape = broadcast(function, shape, array.shape);
    }
  }
  return shape;
}

}  // namespace detail
}  // namespace knode
