#pragma once

// The events of a general density.

#include <knode/density/detail/calculus.hpp>
#include <knode/pdf/unbinned.hpp>

namespace knode::detail::density {

/// Points that are events, each with a weight.
struct Events {
  Points points;
  Expression weight;
};

/// Returns this rank's events, with observable o as the variable o. A row that is not fitted gets
/// the weight 0 and the values of a fitted row, so that the density can be computed in every row.
Events select_events(Calculus& calculus, const pdf::Dataset& data);

/// Rows that stand for the events of all ranks.
struct Subsample {
  Rows rows;
  Expression weight;  ///< These add up to about the events' sum of weights.
};

/// Picks `size` rows that represent the events. If there is room for all fitted events, those come
/// first, in their order. Otherwise the events are picked by systematic sampling, at equal steps of
/// the sum of their weights' magnitudes.
Subsample subsample(Calculus& calculus, const Events& events, const Variables& variables,
                    Index size);

/// Adds a node that computes `count` minus the sum of w ln f over weighted events. The node reads
/// Frame::weighting to choose what it computes.
Value add_weighted_nll(const Value& count, const Value& log_density, const Value& weights,
                       const EventAxis& events);

}  // namespace knode::detail::density
