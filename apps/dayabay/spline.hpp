#pragma once

#include <span>
#include <vector>

namespace knode::dayabay {

/// Evaluates the cubic spline through (x, y) at the points `at`, which must lie between its ends.
/// It needs at least 4 knots. Its end condition is "not a knot": the first two pieces are one
/// cubic, and so are the last two.
std::vector<double> cubic_spline(std::span<const double> x, std::span<const double> y,
                                 std::span<const double> at);

}  // namespace knode::dayabay
