#pragma once

#include <knode/core/context.hpp>

#include <cstdint>
#include <utility>

namespace knode::detail::search {

/// Keys of 64 bits, each with an index, in Scratch memory that has the room to sort them.
class KeyedIndices {
 public:
  KeyedIndices(const Context& context, Index size)
      : memory_(context, 3 * padded(size)),
        size_(size),
        keys_{memory_.data<std::uint64_t>(), memory_.data<std::uint64_t>() + padded(size)},
        indices_{reinterpret_cast<std::uint32_t*>(keys_[1] + padded(size)),
                 reinterpret_cast<std::uint32_t*>(keys_[1] + padded(size)) + padded(size)} {}

  /// These addresses may change with a sort.
  std::uint64_t* keys() const { return keys_[current_]; }
  std::uint32_t* indices() const { return indices_[current_]; }

  /// A stable radix sort by keys that have no more than `bits` bits.
  void sort(const Context& context, int bits);

 private:
  Scratch memory_;
  Index size_;
  std::uint64_t* keys_[2];
  std::uint32_t* indices_[2];
  int current_ = 0;
};

}  // namespace knode::detail::search
