#pragma once

// Selection on one device and selection across ranks share these helpers.

#include <knode/search/detail/unfused.hpp>
#include <knode/search/top_k.hpp>

#include <cmath>

namespace knode::detail::search {

/// Returns the shape without its last axis. Throws unless k is from `least` to that axis's extent.
Shape rows_shape(std::string_view function, const Shape& in, Index k, Index least);
void check_row_length(std::string_view function, Index size);
void check_k(std::string_view function, Index size, Index k, Index least);
void check_levels(std::string_view function, Index size, const std::vector<double>& levels);

/// A quantile lies this fraction of the way from one rank to the next.
struct QuantilePlace {
  Index rank = 0;
  double fraction = 0;

  QuantilePlace() = default;
  QuantilePlace(Index size, double level) {
    double place = level * static_cast<double>(size - 1);
    // 0.07 * 100 is not quite 7. The rest would give an infinite neighbour a share.
    if (std::abs(place - std::round(place)) <= 0x1p-51 * place) place = std::round(place);
    rank = std::max<Index>(std::min(static_cast<Index>(place), size - 2), 0);
    fraction = place - static_cast<double>(rank);
  }

  KNODE_INLINE double between(double a, double b) const {
    if (fraction == 0 || fraction == 1 || a == b) return fraction == 1 ? b : a;
    const double step = b - a;
    if (!std::isfinite(step))
      return unfused_product(1 - fraction, a) + unfused_product(fraction, b);
    return fraction < 0.5 ? a + unfused_product(fraction, step)
                          : b - unfused_product(1 - fraction, step);
  }
};

/// Records a fault for the first NaN of each batch entry.
void find_nan(const Context& context, const ConstNumberArrayRef& in);

/// Counts the keys from `least` on, in `digit_bins` bins of 2^shift keys each. It waits.
inline constexpr int digit_bits = 11, digit_bins = 1 << digit_bits;
std::vector<double> count_digits(const ExecutionSpace& space, const ConstNumberArrayRef& in,
                                 bool largest, std::uint64_t least, int shift);

}  // namespace knode::detail::search
