#pragma once

// Counter-based random numbers. Each number is a function of the seed and of its position, so it is
// the same whichever thread, batch or rank draws it.

#include <knode/core/detail/special_functions.hpp>
#include <knode/core/shape.hpp>

#define R123_CUDA_DEVICE KNODE_HOST_DEVICE
#define R123_USE_SSE 0
#include <Random123/philox.h>

namespace knode::detail {

/// Returns an element's random number with the index `draw`. It is uniform in the open interval
/// (0, 1).
KNODE_INLINE double uniform(std::uint64_t seed, Index element, std::uint32_t draw,
                            std::uint32_t toy = 0) {
  const auto low = [](std::uint64_t word) { return static_cast<std::uint32_t>(word); };
  const philox4x32_ctr_t counter{{low(element), low(element >> 32), draw, toy}};
  const philox4x32_ctr_t bits = philox4x32_R(10, counter, {{low(seed), low(seed >> 32)}});
  return (static_cast<double>(std::uint64_t{bits.v[0]} << 20 | bits.v[1] >> 12) + 0.5) * 0x1p-52;
}

/// The random numbers of one element of one toy.
class Draws {
 public:
  KNODE_INLINE Draws(std::uint64_t seed, double toy, Index element)
      : seed_(seed), element_(element), toy_(static_cast<std::uint32_t>(toy)) {}

  KNODE_INLINE double next() { return uniform(seed_, element_, draw_++, toy_); }

  /// Returns a standard normal number, by the Box-Muller method.
  KNODE_INLINE double normal() {
    const double radius = std::sqrt(-2 * std::log(next()));
    return radius * std::cos(2 * std::numbers::pi * next());
  }

  /// Returns a Poisson count. The mean must be finite and not negative.
  KNODE_INLINE double poisson(double mean) {
    if (mean >= 30) return poisson_by_rejection(mean);
    double count = 0, term = std::exp(-mean);
    for (double left = next() - term; left > 0 && term > 0x1p-60; left -= term)
      term *= mean / ++count;
    return count;
  }

 private:
  // Hoermann's transformed rejection with a squeeze, PTRS.
  KNODE_INLINE double poisson_by_rejection(double mean) {
    const double b = 0.931 + 2.53 * std::sqrt(mean), a = -0.059 + 0.02483 * b;
    const double hat = 1.1239 + 1.1328 / (b - 3.4), squeeze = 0.9277 - 3.6224 / (b - 2);
    while (true) {
      const double u = next() - 0.5, v = next(), margin = 0.5 - std::abs(u);
      const double count = std::floor((2 * a / margin + b) * u + mean + 0.43);
      if (margin >= 0.07 && v <= squeeze) return count;
      if (count < 0) continue;
      const double log_probability = count * std::log(mean) - mean - log_gamma(count + 1);
      if (std::log(v * hat / (a / (margin * margin) + b)) <= log_probability) return count;
    }
  }

  std::uint64_t seed_;
  Index element_;
  std::uint32_t toy_, draw_ = 0;
};

}  // namespace knode::detail
