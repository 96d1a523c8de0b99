#pragma once

#include <knode/pdf/detail/layout.hpp>

namespace knode::detail::pdf {

/// The density of a model at one point, for generating data. Some yields may be negative. The
/// density is in events per volume of the whole range.
struct SpeciesSum {
  /// The sum over all species, and the sum over the species with a positive yield.
  double value = 0, positive = 0;

  /// density(f, o) must return the value at the point of the normalised factor f, whose observable
  /// is o.
  template <class FactorDensity>
  KNODE_INLINE SpeciesSum(const ModelView& model, const Table& table, FactorDensity density) {
    double lowest = 0;
    KNODE_NO_UNROLL
    for (int j = 0; j < model.species; ++j) {
      double term = table.yield(j);
      KNODE_NO_UNROLL
      for (int o = 0; o < model.observables; ++o) {
        const Limits range = model.interval(0, o);
        term *= density(j * model.observables + o, o) * (range.high - range.low);
      }
      value += term;
      yields_ += std::abs(table.yield(j));
      if (table.yield(j) > 0) positive += term;
      if (table.yield(j) < 0 && term < lowest) lowest = term, most_negative_ = j;
    }
  }

  /// Returns whether negative yields take the sum below 0 by more than a rounding error.
  KNODE_INLINE bool is_negative() const {
    return most_negative_ >= 0 && value < -1e-9 * std::fmax(yields_, positive);
  }

  /// Returns the fault code of a negative sum. x is the point's value of the first observable.
  KNODE_INLINE Index fault(const ModelView& model, double x) const {
    return ModelFault::code(ModelFault::negative_sum,
                            ModelFault::sum_place(most_negative_, model.interval(0, 0), x));
  }

 private:
  double yields_ = 0;
  int most_negative_ = -1;
};

}  // namespace knode::detail::pdf
