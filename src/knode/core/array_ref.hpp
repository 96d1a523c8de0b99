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

/// The array type that kernels take. It refers to `batch` row-major arrays of one shape, which lie
/// back to back in the memory of the execution space. It does not own that memory. An input with a
/// batch of 1 is shared by all batch entries.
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
  /// Returns the distance from one batch entry to the next, which is 0 for a shared array.
  Index stride() const { return batch > 1 ? size() : 0; }
  BasicArrayRef entry(Index b) const { return {data + b * stride(), shape}; }
  /// Returns false for a null array, such as an adjoint that is not needed.
  explicit operator bool() const { return data != nullptr; }
};

using ArrayRef = BasicArrayRef<double>;
using ConstArrayRef = BasicArrayRef<const double>;

/// Returns an ArrayRef to a View whose first axis is the batch.
template <class View>
auto batched(const View& view) {
  static_assert(View::rank() > 0, "knode::batched: the View has no axis for the batch");
  const BasicArrayRef<typename View::value_type> whole(view);
  const Shape shape(std::span(whole.shape.begin() + 1, whole.shape.end()));
  return BasicArrayRef<typename View::value_type>(whole.data, shape, whole.shape[0]);
}

namespace detail {

/// Throws an InputError unless each input has the batch of `result` or a batch of 1.
void check_batches(std::string_view function, const ConstArrayRef& result,
                   std::span<const ConstArrayRef> inputs);

/// Does what check_batches does, and also throws unless `result` has this shape. Axes of extent 1
/// are ignored.
void check_result(std::string_view function, const ConstArrayRef& result, const Shape& shape,
                  std::initializer_list<ConstArrayRef> inputs);

/// Throws an InputError if the result starts at the same address as an input. Kernels that cannot
/// work in place call this.
void check_distinct(std::string_view function, const ConstArrayRef& result,
                    std::initializer_list<ConstArrayRef> inputs);

/// Returns the shape that all of these ArrayRefs or Values broadcast to. There must be at least
/// one.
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
