#pragma once

// A pass over the events works on one small group of events at a time. The type `Lanes` stands for
// the hardware that does so. On a GPU it is a warp, whose lanes hold `width` events each. On a CPU
// it is one thread with vector loops. It has these members:
//   place(k)                     the position of the lane's event k in the group of `size` events
//   row(r)[k]                    working memory: the observables, the weights, and spare rows
//   Rare                         the type of numbers that are seldom read, and may be slow to read
//   fetch(r, from, count)        starts to fill row r
//   synchronize()                waits for the fetches, and for the other lanes
//   add(slot, term)              adds term(k) for all events to one of the pass's sums
//   add_weighted(slot, w, term)  does the same for times(w[k], term(k))
//   any(test)                    returns whether test(k) holds for any event
//   multiply_by_exp(a, e)        multiplies a[k] by exp(e[k]); a factor below exp(-600) may be
//                                replaced by any factor up to exp(-600)
//   record_fault(code)           records a fault; the one with the lowest code is kept
//   reach                        the Reach, which says what events and models the lanes can handle

#include <knode/core/detail/batched.hpp>
#include <knode/pdf/detail/layout.hpp>

namespace knode::detail::pdf {

/// The events and models that a pass can handle. Each level handles more than the one before, and
/// needs more registers on a GPU.
enum class Reach {
  usual,  ///< no far tails, anchors, mixtures or heavy shapes
  far_tails,
  everything
};

/// The events of one pass.
struct Sample {
  Source columns[ModelLimits::observables];
  Source weights;  ///< null if there are none
  int observables;
  Index size, batch;
  /// The number of its first row among the events of all ranks.
  Index first;
  /// The number of events that make one term of the exact sums. It depends only on the number of
  /// events on all ranks.
  Index chunk;
  static constexpr int shortest_chunk = 512;
};

/// The group of events that the lanes work on. Places beyond the end of the sample repeat the
/// sample's last event.
template <class Lanes>
class Events {
 public:
  static constexpr int width = Lanes::width;
  using Row = typename Lanes::Row;

  KNODE_INLINE Events(const Lanes& lanes, const Sample& sample, Index entry, Index row)
      : lanes_(lanes),
        sample_(sample),
        entry_(entry),
        row_(row),
        count_(static_cast<int>(sample.size - row < Lanes::size ? sample.size - row : Lanes::size)),
        all_count_(!sample.weights) {
    Lanes::synchronize();
    KNODE_NO_UNROLL
    for (int o = 0; o < sample.observables; ++o)
      lanes.fetch(o, sample.columns[o][entry] + row, count_);
    if (sample.weights) {
      lanes.fetch(sample.observables, sample.weights[entry] + row, count_);
    } else {
      each<width>([ones = weight()](int k) { ones[k] = 1; });
    }
    Lanes::synchronize();
  }

  KNODE_INLINE Index entry() const { return entry_; }
  KNODE_INLINE bool exists(int k) const { return lanes_.place(k) < count_; }
  KNODE_INLINE bool are_all_there() const { return count_ == Lanes::size; }
  /// Returns true if no weight can be 0.
  KNODE_INLINE bool all_count() const { return all_count_; }
  /// Returns the row of event k in the sample.
  KNODE_INLINE Index row(int k) const { return row_ + lanes_.place(k); }
  /// Returns the number of event k among the events of all ranks.
  KNODE_INLINE Index number(int k) const { return sample_.first + row(k); }
  KNODE_INLINE Row x(int observable) const { return lanes_.row(observable); }
  KNODE_INLINE bool is_weighted() const { return static_cast<bool>(sample_.weights); }
  KNODE_INLINE Row weight() const { return x(sample_.observables); }
  KNODE_INLINE Row spare_row(int r) const { return x(sample_.observables + 1 + r); }

  /// Sets inside[k] to 1 for an event in one of the fitted regions and without a NaN, or else to 0.
  KNODE_INLINE void find_inside(const ModelView& model, double* inside) const {
    each<width>([&](int k) { inside[k] = 0; });
    KNODE_NO_UNROLL
    for (int region = model.first_fitted(); region < model.regions; ++region) {
      double here[width];
      each<width>([&](int k) { here[k] = kept_if(exists(k), std::isnan(weight()[k]) ? 0 : 1); });
      KNODE_NO_UNROLL
      for (int o = 0; o < model.observables; ++o) {
        each<width>([&, in = model.interval(region, o), x = x(o)](int k) {
          here[k] = kept_if((x[k] >= in.low) & (x[k] <= in.high), here[k]);
        });
      }
      each<width>([&](int k) { inside[k] = chosen(here[k] != 0, 1, inside[k]); });
    }
  }

  /// Sets the weight to 0 for each event that is not fitted.
  KNODE_INLINE void select(const ModelView& model) {
    all_count_ = false;
    double inside[width];
    find_inside(model, inside);
    each<width>([&](int k) { weight()[k] = kept_if(inside[k] != 0, weight()[k]); });
  }

 private:
  const Lanes& lanes_;
  const Sample& sample_;
  Index entry_, row_;
  int count_;
  bool all_count_;
};

}  // namespace knode::detail::pdf
