#pragma once

// What each kind of pass adds up for the events in hand.

#include <knode/pdf/detail/densities.hpp>
#include <knode/spectra/detail/binning.hpp>

#include <variant>

namespace knode::detail {

/// Counts the events, and complains of a NaN: its code is the event times `places` plus the column.
struct CensusTerms {
  enum Slot { inside, outside, dropped, sum_of_weights, slots };
  /// Behind the observables' columns come a NaN weight and an infinite one.
  static constexpr int nan_weight = ModelLimits::observables, places = nan_weight + 2;

  ModelView model;
  bool drop_nan;

  template <class Lanes>
  KNODE_INLINE void operator()(Lanes& lanes, const Events<Lanes>& events) const {
    constexpr int width = Lanes::width;
    const double* weight = events.weight();
    double is_inside[width], is_dropped[width];
    events.find_inside(model, is_inside);
    for (int k = 0; k < width; ++k) {
      int place = std::isnan(weight[k]) ? nan_weight : places;
      for (int o = model.observables - 1; o >= 0; --o)
        place = std::isnan(events.x(o)[k]) ? o : place;
      is_dropped[k] = events.exists(k) && place < places ? 1 : 0;
      if (place == places && std::isinf(weight[k])) place = nan_weight + 1;
      if (events.exists(k) && place < places && !(drop_nan && is_dropped[k] != 0)) {
        lanes.complain(events.number(k) * places + place);
      }
    }
    lanes.add(inside, [&](int k) { return is_inside[k]; });
    lanes.add(dropped, [&](int k) { return is_dropped[k]; });
    lanes.add(outside,
              [&](int k) { return kept_if(events.exists(k), 1 - is_inside[k] - is_dropped[k]); });
    lanes.add(sum_of_weights, [&](int k) { return kept_if(is_inside[k] != 0, weight[k]); });
  }
};

/// The sum of w ln f and, with `gradient`, of its derivatives.
///
/// With an `anchor`, the table of a point 0, it is minus half the sum of (w ln(f / f0))^2 instead.
/// The Hessian of that at point 0 is minus the sum of w^2 (grad ln f) (grad ln f)^T.
struct LikelihoodTerms {
  ModelView model;
  Source tables;
  const double* anchor;
  /// The sums of CensusTerms, if they are at hand: often no event needs to be tested.
  Source census;
  bool gradient, is_heavy;

  template <class Lanes>
  KNODE_INLINE void operator()(Lanes& lanes, const Events<Lanes>& events) const {
    constexpr int width = Lanes::width, quarter = width / 4;
    const double* counts = census[events.entry()];
    if (!census || !events.are_all_there() ||
        counts[CensusTerms::outside] + counts[CensusTerms::dropped] > 0)
      events.select(model);
    double* weight = events.weight();
    typename Densities<Lanes>::Memory memory;
    Densities<Lanes> densities(memory, lanes, events, model);
    double total[width];
    KNODE_NO_UNROLL
    for (bool at_anchor = anchor != nullptr;; at_anchor = false) {
      const Table table(model, at_anchor ? anchor : tables[events.entry()]);
      densities.evaluate(table, gradient, total);
      if (!anchor && !events.is_weighted() && !densities.is_shifted()) {
        lanes.template add<quarter>(log_density_slot, [&](int k) {
          return std::log((total[k] * total[k + quarter]) *
                          (total[k + 2 * quarter] * total[k + 3 * quarter]));
        });
        break;
      }
      double log[width];
      each<width>([&](int k) { log[k] = std::log(total[k]); });
      if (densities.is_shifted()) each<width>([&](int k) { log[k] += densities.shift(k); });
      if (anchor) {
        double* at_0 = memory.scale;
        const double log_norm = model.extended ? 0 : std::log(table.expected());
        each<width>([&](int k) { log[k] -= log_norm; });
        if (at_anchor) {
          each<width>([&](int k) { at_0[k] = log[k]; });
          continue;
        }
        each<width>([&](int k) {
          const double change = log[k] - at_0[k];
          weight[k] *= -weight[k] * change;
          log[k] = change / 2;
        });
      }
      lanes.add(log_density_slot, [&](int k) { return weight[k] * log[k]; });
      break;
    }
    if (!model.extended) lanes.add(weight_slot, [&](int k) { return weight[k]; });
    if (gradient) densities.add_derivatives(Table(model, tables[events.entry()]), total);
  }
};

/// For each bin of one observable the sum of the weights, and behind those the sums of their
/// squares.
struct HistogramTerms {
  ModelView model;
  int observable, bins;
  const double* edges;

  template <class Lanes>
  KNODE_INLINE void operator()(Lanes& lanes, const Events<Lanes>& events) const {
    events.select(model);
    const double* weight = events.weight();
    const Binning binning(edges, bins);
    Index found[Lanes::width];
    each<Lanes::width>([&](int k) { found[k] = binning.find(events.x(observable)[k]); });
    for (int bin = 0; bin < bins; ++bin) {
      lanes.add(bin, [&](int k) { return kept_if(found[k] == bin, weight[k]); });
      lanes.add(bins + bin, [&](int k) { return kept_if(found[k] == bin, weight[k] * weight[k]); });
    }
  }
};

/// With r_j a species' PDF, normalised on the fitted regions, over the whole density: writes w r_j
/// for each event, and adds up the matrix w r_i r_j.
struct RatioTerms {
  ModelView model;
  Source tables;
  Target ratios;  ///< [row, species]

  template <class Lanes>
  KNODE_INLINE void operator()(Lanes& lanes, const Events<Lanes>& events) const {
    constexpr int width = Lanes::width;
    events.select(model);
    const double* weight = events.weight();
    const Table table(model, tables[events.entry()]);
    typename Densities<Lanes>::Memory memory;
    double total[width];
    Densities<Lanes>(memory, lanes, events, model).evaluate(table, true, total);
    for (int i = 0; i < model.species; ++i) {
      double* r = memory.pdf[i];
      each<width>([&, acceptance = table.acceptance(i)](int k) {
        r[k] = kept_if(weight[k] != 0, r[k] / (acceptance * total[k]));
      });
      for (int k = 0; k < width; ++k) {
        if (events.exists(k))
          ratios[events.entry()][events.row(k) * model.species + i] = weight[k] * r[k];
      }
      for (int j = 0; j <= i; ++j) {
        lanes.add(i * model.species + j,
                  [&](int k) { return weight[k] * r[k] * memory.pdf[j][k]; });
      }
    }
  }
};

using Terms = std::variant<LikelihoodTerms, CensusTerms, HistogramTerms, RatioTerms>;

}  // namespace knode::detail
