#pragma once

#include <knode/core/detail/portable.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/number_array_ref.hpp>

namespace knode::detail::search {

/// Where a kernel writes indices or counts: as integers, as a graph's doubles, or nowhere.
class IndexTarget {
 public:
  IndexTarget() = default;
  IndexTarget(std::string_view function, const NumberArrayRef& array)
      : data_(array.data), is_double_(array.type == NumberType::float64) {
    require(bytes_of(array.type) == 8, function,
            ": indices and counts must be 64-bit integers or doubles");
  }

  KNODE_INLINE void set(Index position, Index value) const {
    if (!data_) return;
    if (is_double_) {
      static_cast<double*>(data_)[position] = static_cast<double>(value);
    } else {
      static_cast<Index*>(data_)[position] = value;
    }
  }

  KNODE_INLINE Index get(Index position) const {
    return is_double_ ? static_cast<Index>(static_cast<double*>(data_)[position])
                      : static_cast<Index*>(data_)[position];
  }

  /// Returns the part from `position` on as an array.
  NumberArrayRef part(Index position, const Shape& shape) const {
    return {data_ ? static_cast<Index*>(data_) + position : nullptr,
            is_double_ ? NumberType::float64 : NumberType::int64, shape};
  }

 private:
  void* data_ = nullptr;
  bool is_double_ = false;
};

/// Throws unless the result, if it is wanted, has this shape and batch.
inline void check_optional(std::string_view function, const NumberArrayRef& result,
                           const Shape& shape, Index batch) {
  if (!result) return;
  check_result(function, {nullptr, result.shape}, shape, {});
  require(result.batch == batch, function, ": the input has a batch of ", batch,
          " but a result has ", result.batch);
}

}  // namespace knode::detail::search
