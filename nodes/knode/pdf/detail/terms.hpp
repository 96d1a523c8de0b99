#pragma once

// The kinds of sweep. Each struct says what the sweep adds up for a group of events, and `rows()`
// returns the number of rows of working memory that it needs.

#include <knode/pdf/detail/densities.hpp>
#include <knode/spectra/detail/binning.hpp>

#include <variant>

namespace knode::detail::pdf {

/// Counts the events, and records a fault for a NaN. The fault's code is the event's number times
/// `places`, plus the column.
struct CountTerms {
  enum Slot { inside, outside, dropped, sum_of_weights, slots };
  /// The two places after the observables' columns stand for a NaN weight and an infinite weight.
  static constexpr int nan_weight = ModelLimits::observables, places = nan_weight + 2;

  ModelView model;
  bool drop_nan;

  int rows() const { return model.observables + 1; }

  template <class Lanes>
  KNODE_INLINE void operator()(Lanes& lanes, Events<Lanes> events) const {
    constexpr int width = Lanes::width;
    const auto weight = events.weight();
    double is_inside[width], is_dropped[width];
    events.find_inside(model, is_inside);
    for (int k = 0; k < width; ++k) {
      int place = std::isnan(weight[k]) ? nan_weight : places;
      for (int o = model.observables - 1; o >= 0; --o)
        place = std::isnan(events.x(o)[k]) ? o : place;
      is_dropped[k] = events.exists(k) && place < places ? 1 : 0;
      if (place == places && std::isinf(weight[k])) place = nan_weight + 1;
      if (events.exists(k) && place < places && !(drop_nan && is_dropped[k] != 0)) {
        lanes.record_fault(events.number(k) * places + place);
      }
    }
    lanes.add(inside, [&](int k) { return is_inside[k]; });
    lanes.add(dropped, [&](int k) { return is_dropped[k]; });
    lanes.add(outside,
              [&](int k) { return kept_if(events.exists(k), 1 - is_inside[k] - is_dropped[k]); });
    lanes.add(sum_of_weights, [&](int k) { return kept_if(is_inside[k] != 0, weight[k]); });
  }
};

/// Adds up w ln f and, with `gradient`, its derivatives.
///
/// The `anchor` is the table of a reference point, at which the density is f0. If there is an
/// anchor, the terms are -(w ln(f / f0))^2 / 2 instead. At the anchor, the Hessian of their sum is
/// minus the sum of w^2 (grad ln f) (grad ln f)^T.
struct LikelihoodTerms {
  ModelView model;
  Source tables;
  const double* anchor;
  /// The sums of CountTerms; they may be null. If they show that all events are fitted, no event
  /// needs to be tested.
  Source event_counts;
  bool gradient, is_heavy;
  /// The sums that a FusedDensity has computed, as an array [slot, chunk]; they may be null.
  Source chunk_sums;

  int rows() const { return model.observables + 1 + (gradient ? model.species : 0); }

  /// Returns how many of the sweep's slots `chunk_sums` has.
  KNODE_INLINE int known_slots(int slots) const { return gradient ? slots : fixed_slots; }

  KNODE_INLINE double known_sum(const Sample& sample, Index entry, int slot, Index chunk) const {
    return chunk_sums[entry][slot * ((sample.size + sample.chunk - 1) / sample.chunk) + chunk];
  }

  /// Returns whether `chunk_sums` has finite sums for the chunk, whose events then need no pass.
  KNODE_INLINE bool is_known(const Sample& sample, Index entry, Index chunk, int slots) const {
    if (!chunk_sums || chunk * sample.chunk >= sample.size) return false;
    bool are_finite = true;
    for (int slot = 0; slot < known_slots(slots); ++slot)
      are_finite &= std::isfinite(known_sum(sample, entry, slot, chunk));
    return are_finite;
  }

  /// Returns false, and adds nothing, if an event is beyond the Reach of the lanes.
  template <class Lanes>
  KNODE_INLINE bool operator()(Lanes& lanes, Events<Lanes> events) const {
    constexpr int width = Lanes::width;
    const double* counts = event_counts[events.entry()];
    if (!event_counts || !events.are_all_there() ||
        counts[CountTerms::outside] + counts[CountTerms::dropped] > 0) {
      events.select(model);
    }
    const auto weight = events.weight();
    const double* numbers = kept(tables[events.entry()]);
    typename Lanes::Rare shift[width], at_anchor[width];
    Densities<Lanes> densities(lanes, events, model, shift);
    double total[width] = {}, log[width];
    const auto take_logs = [&](double log_norm) {
      each<width>([&](int k) { log[k] = std::log(total[k]) - log_norm; });
      if (densities.is_shifted()) each<width>([&](int k) { log[k] += shift[k]; });
    };

    // This loop has one or two rounds. It exists so that `evaluate` is inlined only once.
    const bool scores = Lanes::reach == Reach::everything && anchor;
    KNODE_NO_UNROLL
    for (int round = scores ? 0 : 1; round < 2; ++round) {
      const Table own(model, round == 0 ? anchor : numbers);
      if (!densities.evaluate(own, gradient, total)) return false;
      if (scores) take_logs(model.extended ? 0 : std::log(own.expected()));
      if (round == 0) each<width>([&](int k) { at_anchor[k] = log[k]; });
    }

    if (!events.is_weighted() && !densities.is_shifted()) {
      constexpr int factors = width < 8 ? width : 8, products = width / factors;
      lanes.template add<products>(log_density_slot, [&](int k) {
        double product = 1;
        unrolled<factors>([&](int i) { product *= total[k + i * products]; });
        return std::log(product);
      });
    } else {
      if (scores) {
        each<width>([&](int k) {
          const double change = log[k] - at_anchor[k];
          weight[k] *= -weight[k] * change;
          log[k] = change / 2;
        });
      } else {
        take_logs(0);
      }
      lanes.add(log_density_slot, [&](int k) { return weight[k] * log[k]; });
    }
    if (!model.extended) lanes.add(weight_slot, [&](int k) { return weight[k]; });
    if (gradient) densities.add_derivatives(Table(model, numbers), total);
    return true;
  }
};

/// Adds up the weights in each bin of one observable. The sums of the squared weights follow in the
/// next `bins` slots.
struct HistogramTerms {
  ModelView model;
  int observable, bins;
  const double* edges;

  int rows() const { return model.observables + 1; }

  template <class Lanes>
  KNODE_INLINE void operator()(Lanes& lanes, Events<Lanes> events) const {
    events.select(model);
    const auto weight = events.weight();
    const spectra::Binning binning(edges, bins);
    Index found[Lanes::width];
    each<Lanes::width>([&](int k) { found[k] = binning.find(events.x(observable)[k]); });
    for (int bin = 0; bin < bins; ++bin) {
      lanes.add(bin, [&](int k) { return kept_if(found[k] == bin, weight[k]); });
      lanes.add(bins + bin, [&](int k) { return kept_if(found[k] == bin, weight[k] * weight[k]); });
    }
  }
};

/// Computes the ingredients of sWeights. Let r_j be the PDF of species j, normalised on the fitted
/// regions, divided by the whole density. The sweep writes w r_j for each event, and adds up the
/// matrix w r_i r_j.
struct RatioTerms {
  ModelView model;
  Source tables;
  Target ratios;  ///< [row, species]

  int rows() const { return model.observables + 1 + model.species; }

  template <class Lanes>
  KNODE_INLINE void operator()(Lanes& lanes, Events<Lanes> events) const {
    constexpr int width = Lanes::width;
    events.select(model);
    const auto weight = events.weight();
    const Table table(model, tables[events.entry()]);
    typename Lanes::Rare shift[width];
    Densities<Lanes> densities(lanes, events, model, shift);
    double total[width];
    densities.evaluate(table, true, total);
    for (int i = 0; i < model.species; ++i) {
      const auto r = densities.pdf(i);
      each<width>([&, acceptance = table.acceptance(i)](int k) {
        r[k] = kept_if(weight[k] != 0, r[k] / (acceptance * total[k]));
      });
      for (int k = 0; k < width; ++k) {
        if (events.exists(k))
          ratios[events.entry()][events.row(k) * model.species + i] = weight[k] * r[k];
      }
      for (int j = 0; j <= i; ++j) {
        lanes.add(i * model.species + j,
                  [&](int k) { return weight[k] * r[k] * densities.pdf(j)[k]; });
      }
    }
  }
};

using Terms = std::variant<LikelihoodTerms, CountTerms, HistogramTerms, RatioTerms>;

}  // namespace knode::detail::pdf
