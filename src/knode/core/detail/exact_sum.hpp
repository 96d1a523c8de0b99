#pragma once

// Sums that have the same bits in any order. A term is cut at fixed binary places into at most
// three pieces, and each piece is added to the bin for its place. A piece has 32 bits, so a bin can
// add up 2^21 pieces without rounding. Threads, devices and ranks may therefore add to a bin in any
// order.

#include <knode/core/detail/portable.hpp>

#include <cstdint>
#include <cstring>

namespace knode::detail {

struct ExactSum {
  static constexpr int bin_bits = 32, bins = 2048 / bin_bits;
  static constexpr std::int64_t most_terms = std::int64_t{1} << (53 - bin_bits);

  /// Calls add(bin, piece) for each piece of the term. NaN and infinity go to the last bin uncut.
  template <class Add>
  KNODE_INLINE static void cut(double term, Add add) {
    while (term != 0) {
      std::uint64_t word = 0;
      std::memcpy(&word, &term, sizeof(word));
      const int exponent = static_cast<int>(word >> 52 & 0x7ff), bin = exponent / bin_bits;
      if (exponent == 0x7ff) return add(bin, term);
      // Subnormal numbers are dropped.
      if (exponent == 0) return;
      word &= ~std::uint64_t{0} << (52 - exponent % bin_bits);
      double piece = 0;
      std::memcpy(&piece, &word, sizeof(word));
      add(bin, piece);
      term -= piece;
    }
  }

  /// Returns the sum in these bins, and empties them.
  KNODE_INLINE static double take(double* bin) {
    double total = 0;
    for (int k = bins - 1; k >= 0; --k) total += bin[k];
    for (int k = 0; k < bins; ++k) bin[k] = 0;
    return total;
  }
};

}  // namespace knode::detail
