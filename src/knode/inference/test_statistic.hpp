#pragma once

namespace knode {

/// The statistics of Cowan, Cranmer, Gross and Vitells (arXiv:1007.1727). Each measures how far the
/// profile of the objective at the tested value of a parameter lies above its minimum.
enum class TestStatistic {
  t,        ///< two-sided: that rise itself
  q,        ///< for upper limits: 0 if the best value is above the tested one
  q_tilde,  ///< like q, but the best value cannot be below the null value
  q0        ///< for discoveries and lower limits: 0 if the best value is below the tested one
};

namespace detail::inference {

/// The names of the statistics, in the order of the enumeration.
inline constexpr const char* statistic_names[] = {"t", "q", "qtilde", "q0"};

inline const char* name_of(TestStatistic statistic) {
  return statistic_names[static_cast<int>(statistic)];
}

/// Returns the value of the statistic. `rise` is how far the profile rises between the parameter's
/// best value and its tested value.
inline double statistic_of(TestStatistic statistic, double rise, double best, double tested) {
  const bool is_other_side = statistic == TestStatistic::q0 ? best < tested : best > tested;
  return rise < 0 || (is_other_side && statistic != TestStatistic::t && rise > 0) ? 0 : rise;
}

}  // namespace detail::inference
}  // namespace knode
