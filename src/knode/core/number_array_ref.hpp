#pragma once

#include <knode/core/array_ref.hpp>

namespace knode {

enum class NumberType { float32, float64, int32, int64, uint32, uint64 };

template <class T>
consteval NumberType number_type() {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "knode: the elements must be numbers of 32 or 64 bits");
  constexpr int kind = std::is_floating_point_v<T> ? 0 : std::is_signed_v<T> ? 1 : 2;
  return static_cast<NumberType>(2 * kind + (sizeof(T) == 8 ? 1 : 0));
}

constexpr Index bytes_of(NumberType type) { return static_cast<int>(type) % 2 == 0 ? 4 : 8; }
constexpr bool is_floating(NumberType type) { return type <= NumberType::float64; }

/// An ArrayRef whose element type is known only at run time. Any View of one of the NumberTypes
/// converts to it, and so does any BasicArrayRef.
template <class Void>
struct BasicNumberArrayRef {
  Void* data = nullptr;
  NumberType type = NumberType::float64;
  Shape shape;
  Index batch = 1;

  BasicNumberArrayRef() = default;
  BasicNumberArrayRef(Void* data, NumberType type, const Shape& shape, Index batch = 1)
      : data(data), type(type), shape(shape), batch(batch) {}

  template <class T>
  requires std::convertible_to<T*, Void*> BasicNumberArrayRef(const BasicArrayRef<T>& array)
      : BasicNumberArrayRef(array.data, number_type<T>(), array.shape, array.batch) {}

  template <class Other>
  requires std::convertible_to<Other*, Void*> BasicNumberArrayRef(
      const BasicNumberArrayRef<Other>& array)
      : BasicNumberArrayRef(array.data, array.type, array.shape, array.batch) {}

  template <detail::ViewOf<Void> View>
  BasicNumberArrayRef(const View& view)
      : BasicNumberArrayRef(BasicArrayRef<typename View::value_type>(view)) {}

  Index size() const { return shape.size(); }
  Index bytes() const { return batch * size() * bytes_of(type); }
  /// Returns false for a null array, such as a result that is not needed.
  explicit operator bool() const { return data != nullptr; }
};

using NumberArrayRef = BasicNumberArrayRef<void>;
using ConstNumberArrayRef = BasicNumberArrayRef<const void>;

namespace detail {

/// Returns use(T()), where T is the C++ type that `type` stands for.
template <class Use>
auto with_number_type(NumberType type, Use use) {
  switch (type) {
    case NumberType::float32:
      return use(0.0F);
    case NumberType::int32:
      return use(std::int32_t{0});
    case NumberType::int64:
      return use(std::int64_t{0});
    case NumberType::uint32:
      return use(std::uint32_t{0});
    case NumberType::uint64:
      return use(std::uint64_t{0});
    default:
      return use(0.0);
  }
}

}  // namespace detail
}  // namespace knode
