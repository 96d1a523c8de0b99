#include "spline.hpp"

#include <algorithm>

namespace knode::dayabay {

std::vector<double> cubic_spline(std::span<const double> x, std::span<const double> y,
                                 std::span<const double> at) {
  const std::size_t last = x.size() - 1;
  const auto h = [&](std::size_t i) { return x[i + 1] - x[i]; };
  const auto slope = [&](std::size_t i) { return (y[i + 1] - y[i]) / h(i); };

  // A tridiagonal system for the second derivatives m at the inner points. Those at the ends lie
  // on the line through their two neighbours'.
  std::vector<double> below(last), middle(last), above(last), m(last + 1);
  for (std::size_t i = 1; i < last; ++i) {
    below[i] = h(i - 1);
    middle[i] = 2 * (h(i - 1) + h(i));
    above[i] = h(i);
    m[i] = 6 * (slope(i) - slope(i - 1));
  }
  const double first_ratio = h(0) / h(1), last_ratio = h(last - 1) / h(last - 2);
  middle[1] += h(0) * (1 + first_ratio);
  above[1] -= h(0) * first_ratio;
  middle[last - 1] += h(last - 1) * (1 + last_ratio);
  below[last - 1] -= h(last - 1) * last_ratio;
  for (std::size_t i = 2; i < last; ++i) {
    middle[i] -= below[i] / middle[i - 1] * above[i - 1];
    m[i] -= below[i] / middle[i - 1] * m[i - 1];
  }
  for (std::size_t i = last - 1; i > 0; --i) m[i] = (m[i] - above[i] * m[i + 1]) / middle[i];
  m[0] = m[1] + first_ratio * (m[1] - m[2]);
  m[last] = m[last - 1] + last_ratio * (m[last - 1] - m[last - 2]);

  std::vector<double> values(at.size());
  std::ranges::transform(at, values.begin(), [&](double where) {
    const std::size_t i = std::upper_bound(x.begin() + 1, x.end() - 1, where) - x.begin() - 1;
    const double t = (where - x[i]) / h(i), u = 1 - t;
    return u * y[i] + t * y[i + 1] -
           h(i) * h(i) / 6 * t * u * ((1 + u) * m[i] + (1 + t) * m[i + 1]);
  });
  return values;
}

}  // namespace knode::dayabay
