#pragma once

// The model's density at the events in hand, and its derivatives.

#include <knode/core/numbers.hpp>
#include <knode/pdf/detail/events.hpp>
#include <knode/pdf/detail/shape_list.hpp>

namespace knode::detail {

template <class Lanes>
class Densities {
 public:
  static constexpr int width = Lanes::width;

  struct Memory {
    /// For each species, its PDF over e^shift.
    alignas(Lanes::alignment) double pdf[ModelLimits::species][width];
    double shift[width], scale[width];
  };

  KNODE_INLINE Densities(Memory& memory, Lanes& lanes, const Events<Lanes>& events,
                         const ModelView& model)
      : memory_(memory), lanes_(lanes), events_(events), model_(model) {}

  /// Whether the last evaluation had to take a factor of e^shift out of every event's density.
  KNODE_INLINE bool is_shifted() const { return shifted_; }
  KNODE_INLINE double shift(int k) const { return memory_.shift[k]; }
  KNODE_INLINE const double* pdf(int j) const { return memory_.pdf[j]; }

  /// Sets total[k] to the sum of yield times PDF, or to 1 for an event of weight 0. Unless it is
  /// shifted, any four totals can be multiplied. With `keep`, the PDFs are kept.
  KNODE_INLINE void evaluate(const Table& table, bool keep, double* total) {
    // The usual events are done after the first stage. If one lies in a far tail, the second finds
    // the logarithm of each event's largest term, and the third takes that out before the exp.
    enum Stage { plain, peak, shifted };
    KNODE_NO_UNROLL
    for (int stage = plain;; ++stage) {
      shifted_ = stage == shifted;
      each<width>([&, start = stage == peak ? -infinity : 0](int k) { total[k] = start; });
      KNODE_NO_UNROLL
      for (int j = 0; j < model_.species; ++j) {
        double amplitude[width], exponent[width];
        multiply_factors(table, j, -1, amplitude, exponent);
        const double yield = table.yield(j);
        if (stage == peak) {
          each<width>([&](int k) {
            const double size = exponent[k] + std::log(std::abs(yield * amplitude[k]));
            total[k] = larger(size, total[k]);
          });
          continue;
        }
        exponentiate(amplitude, exponent);
        each<width>([&](int k) { total[k] += yield * amplitude[k]; });
        if (keep) each<width>([&](int k) { memory_.pdf[j][k] = amplitude[k]; });
      }
      const double* weight = events_.weight();
      if (stage == peak) {
        each<width>([&](int k) {
          memory_.shift[k] = kept_if((weight[k] != 0) & (total[k] > -infinity), total[k]);
        });
        continue;
      }
      each<width>([&](int k) { total[k] = chosen(weight[k] != 0, total[k], 1); });
      if (stage == shifted) return check(total);
      if (!lanes_.any([&](int k) { return !((total[k] > 0x1p-250) & (total[k] < 0x1p250)); }))
        return;
    }
  }

  /// After `evaluate` with `keep`: adds to each argument's slot the derivative of the sum of
  /// weight * ln(total), with the normalisations held fixed.
  KNODE_INLINE void add_derivatives(const Table& table, const double* total) {
    double* scale = memory_.scale;
    each<width>([&](int k) { scale[k] = events_.weight()[k] / total[k]; });
    KNODE_NO_UNROLL
    for (int j = 0; j < model_.species; ++j) {
      if (model_.arguments[j].slot < 0) continue;
      double* share = memory_.pdf[j];
      each<width>([&](int k) { share[k] = times(scale[k], share[k]); });
      lanes_.add(model_.arguments[j].slot, [&](int k) { return share[k]; });
      KNODE_NO_UNROLL
      for (int o = 0; o < model_.observables; ++o) {
        if (model_.components[j * model_.observables + o].free) add_factor_derivatives(table, j, o);
      }
    }
  }

 private:
  static constexpr bool heavy = Lanes::heavy;
  static constexpr double negligible = -1e300;  // an exponent

  KNODE_INLINE static double larger(double a, double b) { return a > b ? a : b; }
  /// An event that does not count may have any value, even NaN.
  KNODE_INLINE static double times(double weight, double value) {
    return kept_if(weight != 0, weight * value);
  }

  KNODE_INLINE void check(const double* total) {
    for (int k = 0; k < width; ++k) {
      if (total[k] > 0 && total[k] < infinity) continue;
      const auto cause = total[k] <= 0 ? ModelFault::zero_density : ModelFault::undefined_density;
      lanes_.complain(ModelFault::code(cause, events_.number(k)));
    }
  }

  /// Multiplies the amplitudes by e^(exponent - shift). The exponents are used up.
  KNODE_INLINE void exponentiate(double* amplitude, double* exponent) const {
    if (shifted_) {
      // Only a species whose yield or amplitude is 0 can lie far above the peak.
      each<width>([&](int k) { exponent[k] = -larger(-700, memory_.shift[k] - exponent[k]); });
    }
    Lanes::multiply_by_exp(amplitude, exponent);
  }

  /// Calls use(shape) for component c.
  template <class Use>
  KNODE_INLINE static void with_shape(const Table& table, int c, int kind, Use use) {
    shapes::All::with<heavy>(kind, [&](auto type) {
      using Shape = typename decltype(type)::type;
      if constexpr (Shape::positive) {
        use(Shape(*reinterpret_cast<const Shape*>(table.shape(c))));
      } else {
        use(Shape(table.setup(c)));
      }
    });
  }

  /// Multiplies by component c, without its normalisation. A negative value counts as NaN.
  KNODE_INLINE void multiply(const Table& table, int c, int o, double* amplitude,
                             double* exponent) const {
    const double* x = events_.x(o);
    with_shape(table, c, model_.components[c].kind, [&](const auto& shape) {
      if constexpr (std::decay_t<decltype(shape)>::positive) {
        each<width>([&](int k) {
          const Density density = shape.at(x[k]);
          amplitude[k] *= density.amplitude;
          exponent[k] += density.exponent;
        });
      } else {
        shape.template at<width>(x, [&](int k, double value) {
          amplitude[k] *= chosen(value < 0, not_a_number, value);
        });
      }
    });
  }

  /// The components are added relative to the largest exponent so far.
  KNODE_INLINE void multiply_mixture(const Table& table, int f, int o, double* amplitude,
                                     double* exponent) const {
    double sum[width], top[width];
    each<width>([&](int k) { sum[k] = 0, top[k] = negligible; });
    model_.for_each_part(f, [&](int c) {
      double part[width], power[width];
      each<width>(
          [&, a = table.weight(c), e = table.log_norm(c)](int k) { part[k] = a, power[k] = e; });
      multiply(table, c, o, part, power);
      each<width>([&](int k) {
        const double own = chosen(part[k] == 0, negligible, power[k]), before = sum[k];
        const bool leads = own > top[k];
        sum[k] = chosen(leads, part[k], before);
        part[k] = chosen(leads, before, part[k]);
        power[k] = -std::abs(own - top[k]);
        top[k] = larger(own, top[k]);
      });
      if (c > model_.components[f].first) Lanes::multiply_by_exp(part, power);
      each<width>([&](int k) { sum[k] += part[k]; });
    });
    each<width>([&](int k) {
      amplitude[k] *= chosen(sum[k] < 0, not_a_number, sum[k]);
      exponent[k] += top[k];
    });
  }

  /// The product of the factors of species j, with all normalisations, but for one observable's.
  KNODE_INLINE void multiply_factors(const Table& table, int j, int but, double* amplitude,
                                     double* exponent) const {
    each<width>([&, e = table.species_log_norm(j)](int k) { amplitude[k] = 1, exponent[k] = e; });
    KNODE_NO_UNROLL
    for (int o = 0, f = j * model_.observables; o < model_.observables; ++o, ++f) {
      if (o == but) continue;
      if (heavy && model_.components[f].kind == Component::mixture) {
        multiply_mixture(table, f, o, amplitude, exponent);
      } else {
        multiply(table, f, o, amplitude, exponent);
      }
    }
  }

  /// A factor that can be 0 where its derivative is not gets the product of the others afresh.
  KNODE_INLINE void add_factor_derivatives(const Table& table, int j, int o) {
    const int f = j * model_.observables + o;
    const double yield = table.yield(j);
    double amplitude[width], exponent[width];
    if (model_.components[f].positive) {
      each<width>([&](int k) { amplitude[k] = yield * memory_.pdf[j][k]; });
    } else {
      multiply_factors(table, j, o, amplitude, exponent);
      if (heavy && model_.components[f].kind == Component::mixture) {
        each<width>([&](int k) { amplitude[k] *= yield; });
        return model_.for_each_part(
            f, [&](int c) { add_part_derivatives(table, c, o, amplitude, exponent); });
      }
      exponentiate(amplitude, exponent);
      each<width>([&](int k) { amplitude[k] = times(memory_.scale[k], yield * amplitude[k]); });
    }
    add_slopes(table, f, o, amplitude);
  }

  /// For a component of a mixture, given the product of the yield and the other factors.
  KNODE_INLINE void add_part_derivatives(const Table& table, int c, int o, const double* amplitude,
                                         const double* exponent) {
    const Component& component = model_.components[c];
    const int slot = model_.arguments[component.weight].slot;
    if (slot < 0) return;
    double own[width], weight[width], power[width];
    each<width>([&, e = table.log_norm(c)](int k) {
      own[k] = 1, weight[k] = amplitude[k], power[k] = exponent[k] + e;
    });
    multiply(table, c, o, own, power);
    exponentiate(weight, power);
    each<width>([&](int k) { weight[k] = times(memory_.scale[k], weight[k]); });
    lanes_.add(slot, [&](int k) { return times(weight[k], own[k]); });
    if (!component.free) return;
    if (component.positive) each<width>([&](int k) { weight[k] = times(weight[k], own[k]); });
    each<width>([&, a = table.weight(c)](int k) { weight[k] *= a; });
    add_slopes(table, c, o, weight);
  }

  /// Adds the weighted slopes of component c: those of its logarithm, if it is a PositiveShape.
  KNODE_INLINE void add_slopes(const Table& table, int c, int o, const double* weight) {
    const double* x = events_.x(o);
    const Argument* arguments = model_.arguments + model_.components[c].first;
    const auto emit = [&](int i, auto slope) {
      if (arguments[i].slot < 0) return;
      lanes_.add(arguments[i].slot, [&](int k) { return times(weight[k], slope(k)); });
    };
    with_shape(table, c, model_.components[c].kind, [&](const auto& shape) {
      using Shape = std::decay_t<decltype(shape)>;
      if constexpr (!Shape::positive) {
        shape.template slopes<width>(x, emit);
      } else if constexpr (constexpr int count = parameter_count<Shape>; Shape::heavy) {
        double all[count][width];
        each<width>([&](int k) {
          double slopes[count];
          shape.log_slopes(x[k], slopes);
          unrolled<count>([&](int i) { all[i][k] = slopes[i]; });
        });
        unrolled<count>([&](int i) { emit(i, [&](int k) { return all[i][k]; }); });
      } else {
        // The compiler keeps only what slope i needs, so a fixed parameter costs nothing.
        unrolled<count>([&](auto i) {
          emit(i, [&](int k) {
            double slopes[count];
            shape.log_slopes(x[k], slopes);
            return slopes[i];
          });
        });
      }
    });
  }

  Memory& memory_;
  Lanes& lanes_;
  const Events<Lanes>& events_;
  const ModelView& model_;
  bool shifted_ = false;
};

}  // namespace knode::detail
