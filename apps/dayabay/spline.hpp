#pragma once

#include <span>
#include <vector>

namespace knode::dayabay {

/// The cubic spline through at least 4 points whose first two and last two pieces are one cubic
/// ("not a knot"), at points between its ends.
std::vector<double> cubic_spline(std::span<const double> x, std::span<const double> y,
                                 std::span<const double> at);

}  // namespace knode::dayabay
