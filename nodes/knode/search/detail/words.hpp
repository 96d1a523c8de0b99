#pragma once

// Selection works on words: an element's key in the high bits, and its index in the low 32. The
// best element has the least word, and no two words are equal, so there are no ties to handle.

#include <knode/core/detail/portable.hpp>
#include <knode/core/number_array_ref.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace knode::detail::search {

__extension__ using WideWord = unsigned __int128;

/// The type of word for keys of 32 or 64 bits.
template <class Key>
using WordOf = std::conditional_t<sizeof(Key) == 4, std::uint64_t, WideWord>;

/// The most elements that a word's index can tell apart.
inline constexpr Index longest_row = (Index{1} << 32) - 1;

template <class Key>
KNODE_INLINE WordOf<Key> make_word(Key key, std::uint32_t index) {
  return WordOf<Key>{key} << 32 | index;
}

template <class Word>
KNODE_INLINE std::uint32_t index_of(Word word) {
  return static_cast<std::uint32_t>(word);
}

KNODE_INLINE int bit_width(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(word));
#else
  return static_cast<int>(std::bit_width(word));
#endif
}

KNODE_INLINE int bit_width(WideWord word) {
  const auto high = static_cast<std::uint64_t>(word >> 64);
  return high != 0 ? 64 + bit_width(high) : bit_width(static_cast<std::uint64_t>(word));
}

/// Turns a number's bits into a key. Both zeros get the same one, and every NaN the greatest.
template <class Key>
class KeyOrder {
 public:
  KNODE_INLINE constexpr KeyOrder(NumberType type, bool largest)
      : float_sign_(is_floating(type) ? sign : 0),
        infinity_(!is_floating(type) ? ~sign
                  : sizeof(Key) == 4 ? 0x7F800000
                                     : static_cast<Key>(0x7FF0000000000000)),
        flip_((type < NumberType::uint32 ? sign : 0) ^ (largest ? ~Key{0} : 0)) {}

  KNODE_INLINE bool is_nan(Key bits) const { return (bits & ~sign) > infinity_; }

  KNODE_INLINE Key operator()(Key bits) const {
#ifdef __CUDA_ARCH__
    return is_nan(bits) ? ~Key{0} : ((bits & float_sign_) != 0 ? sign - bits : bits) ^ flip_;
#else
    // This uses masks, since GCC would turn conditions into branches, and then not vectorise.
    const Key negative = spread_sign(bits & float_sign_);
    const Key twos_complement = (bits ^ (negative & ~sign)) - negative;
    return (twos_complement ^ flip_) | spread_sign(infinity_ - (bits & ~sign));
#endif
  }

 private:
  static constexpr int sign_place = 8 * sizeof(Key) - 1;
  static constexpr Key sign = Key{1} << sign_place;

  KNODE_INLINE static Key spread_sign(Key bits) {
    return static_cast<std::make_signed_t<Key>>(bits) >> sign_place;
  }

  Key float_sign_, infinity_, flip_;
};

/// Rows of numbers of one length, as `select` takes them.
template <class K>
struct NumberRows {
  using Key = K;

  struct Row {
    const Key* bits;
    Index size;
    KeyOrder<Key> order;

    KNODE_INLINE Key key(Index i) const { return order(bits[i]); }
    KNODE_INLINE std::uint32_t index(Index i) const { return static_cast<std::uint32_t>(i); }
  };

  const Key* bits;
  Index count, longest;
  KeyOrder<Key> order;

  KNODE_INLINE Row operator[](Index row) const { return {bits + row * longest, longest, order}; }
};

template <class Row>
KNODE_INLINE auto words_of(const Row& row) {
  return [row](Index i) { return make_word(row.key(i), row.index(i)); };
}

/// Returns the least key of some elements. With it, a CPU skips a run in which none is good enough.
template <class Row>
auto least_key(const Row row, Index first, Index end) {
  auto least = ~decltype(row.key(0)){0};
  for (Index i = first; i < end; ++i) least = std::min(least, row.key(i));
  return least;
}

}  // namespace knode::detail::search
