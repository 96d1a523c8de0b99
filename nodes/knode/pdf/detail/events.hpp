#pragma once

// A pass over the events takes them a few at a time. `Lanes` stands for who does that: a warp on a
// GPU, whose lanes hold `width` events each, and one thread with vector loops on a CPU. It has
//   place(k)               the position of its event k among the `size` that are in hand
//   add(slot, term)        adds term(k) for all of them to one of the pass's sums
//   any(test)              whether test(k) holds for any of them
//   multiply_by_exp(a, e)  multiplies a[k] by exp(e[k]), and may change e
//   complain(code)         records a fault, of which the lowest code is kept
//   heavy                  whether it can meet mixtures and heavy shapes

#include <knode/core/detail/batched.hpp>
#include <knode/pdf/detail/layout.hpp>

namespace knode::detail {

/// The events of one pass.
struct Sample {
  Source columns[ModelLimits::observables];
  Source weights;  ///< null if there are none
  int observables;
  Index size, batch;
  /// The number of its first row among the events of all ranks.
  Index first;
  /// This many events make one term of the exact sums. It depends only on the number of all events.
  Index chunk;
};

/// The events in hand. Those beyond the end of the sample repeat its last one.
template <class Lanes>
class Events {
 public:
  static constexpr int width = Lanes::width;

  struct Memory {
    alignas(Lanes::alignment) double x[ModelLimits::observables][width], weight[width];
  };

  KNODE_INLINE Events(Memory& memory, const Lanes& lanes, const Sample& sample, Index entry,
                      Index row)
      : memory_(memory),
        lanes_(lanes),
        sample_(sample),
        entry_(entry),
        row_(row),
        count_(
            static_cast<int>(sample.size - row < Lanes::size ? sample.size - row : Lanes::size)) {
    KNODE_NO_UNROLL
    for (int o = 0; o < sample.observables; ++o) load(sample.columns[o], memory.x[o]);
    if (sample.weights) {
      load(sample.weights, memory.weight);
    } else {
      each<width>([&](int k) { memory.weight[k] = 1; });
    }
  }

  KNODE_INLINE Index entry() const { return entry_; }
  KNODE_INLINE bool exists(int k) const { return lanes_.place(k) < count_; }
  KNODE_INLINE bool are_all_there() const { return count_ == Lanes::size; }
  /// In the sample, and among the events of all ranks.
  KNODE_INLINE Index row(int k) const { return row_ + lanes_.place(k); }
  KNODE_INLINE Index number(int k) const { return sample_.first + row(k); }
  KNODE_INLINE const double* x(int observable) const { return memory_.x[observable]; }
  KNODE_INLINE bool is_weighted() const { return static_cast<bool>(sample_.weights); }
  KNODE_INLINE double* weight() const { return memory_.weight; }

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

  /// Gives the others the weight 0.
  KNODE_INLINE void select(const ModelView& model) const {
    double inside[width];
    find_inside(model, inside);
    each<width>([&](int k) { weight()[k] = kept_if(inside[k] != 0, weight()[k]); });
  }

 private:
  KNODE_INLINE void load(const Source& column, double* values) const {
    const double* first = column[entry_] + row_;
    if (are_all_there()) return each<width>([&](int k) { values[k] = first[lanes_.place(k)]; });
    each<width>([&](int k) { values[k] = first[exists(k) ? lanes_.place(k) : count_ - 1]; });
  }

  Memory& memory_;
  const Lanes& lanes_;
  const Sample& sample_;
  Index entry_, row_;
  int count_;
};

}  // namespace knode::detail
