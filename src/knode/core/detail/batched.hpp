#pragma once

#include <knode/core/array_ref.hpp>
#include <knode/core/detail/portable.hpp>

namespace knode::detail {

/// The part of an ArrayRef that a kernel captures. It is indexed as `array[entry][element]`.
template <class T>
class Batched {
 public:
  Batched() = default;
  template <class U>
  Batched(const BasicArrayRef<U>& array) : data_(array.data), stride_(array.stride()) {}

  KNODE_INLINE T* operator[](Index entry) const { return data_ + entry * stride_; }
  KNODE_INLINE explicit operator bool() const { return data_ != nullptr; }

 private:
  T* data_ = nullptr;
  Index stride_ = 0;
};

using Source = Batched<const double>;
using Target = Batched<double>;

}  // namespace knode::detail
