#pragma once

// Computes the model's density and its derivatives at one group of events (see events.hpp).

#include <knode/core/detail/gpu_loads.hpp>
#include <knode/core/detail/gpu_math.hpp>
#include <knode/pdf/detail/events.hpp>
#include <knode/pdf/detail/shape_list.hpp>

namespace knode::detail::pdf {

template <class Lanes>
class Densities {
 public:
  static constexpr int width = Lanes::width;

  using Shifts = typename Lanes::Rare[width];

  KNODE_INLINE Densities(Lanes& lanes, const Events<Lanes>& events, const ModelView& model,
                         Shifts& shift)
      : lanes_(lanes), events_(events), model_(model), shift_(shift) {}

  /// Returns whether the last evaluation had to factor e^shift out of every event's density.
  KNODE_INLINE bool is_shifted() const { return shifted_; }
  /// Returns the spare row of the events that holds the PDF of species j, divided by e^shift.
  KNODE_INLINE auto pdf(int j) const { return events_.spare_row(j); }
  /// Returns the row that holds each event's weight divided by its total, while the derivatives are
  /// computed.
  KNODE_INLINE auto scale() const { return events_.weight(); }

  /// Sets total[k] to the sum of yield times PDF over the species, or to 1 for an event of weight
  /// 0. Unless the totals are shifted, any eight of them can be multiplied without overflow or
  /// underflow. With `keep`, the PDFs are stored for `pdf`. Returns false if an event is beyond the
  /// Reach of the lanes.
  KNODE_INLINE bool evaluate(const Table& table, bool keep, double* total) {
    const auto weight = events_.weight();
    shifted_ = false;
    add_up(table, keep, total);
    if (!lanes_.any([&](int k) { return !((total[k] > 0x1p-125) & (total[k] < 0x1p125)); }))
      return true;
    if constexpr (Lanes::reach == Reach::usual) return false;

    // An event lies in a far tail, so the largest term of each event is factored out first.
    each<width>([&](int k) { total[k] = -infinity; });
    for_each_species(table, [&](int j, const double* amplitude, const double* exponent) {
      each<width>([&, yield = table.yield(j)](int k) {
        total[k] = larger(exponent[k] + std::log(std::abs(yield * amplitude[k])), total[k]);
      });
    });
    each<width>(
        [&](int k) { shift_[k] = kept_if((weight[k] != 0) & (total[k] > -infinity), total[k]); });
    shifted_ = true;
    add_up(table, keep, total);
    check(total);
    return true;
  }

  /// Adds to each argument's slot the derivative of the sum of weight * ln(total), with the
  /// normalisations held fixed. Call `evaluate` with `keep` first. The weights are overwritten.
  KNODE_INLINE void add_derivatives(const Table& table, const double* total) {
    each<width>([&](int k) { scale()[k] = quick_divide(scale()[k], total[k]); });
    KNODE_NO_UNROLL
    for (int j = 0; j < model_.species; ++j) {
      const int slot = model_.arguments[j].slot;
      if (slot < 0) continue;
      double share[width];
      each<width>([&](int k) { share[k] = scale()[k] * pdf(j)[k]; });
      if (!events_.all_count())
        each<width>([&](int k) { share[k] = kept_if(scale()[k] != 0, share[k]); });
      lanes_.add(slot, [&](int k) { return share[k]; });
      each<width>([&, yield = table.yield(j)](int k) { share[k] *= yield; });
      KNODE_NO_UNROLL
      for (int o = 0; o < model_.observables; ++o) {
        const Part factor = part(j * model_.observables + o, o);
        if (factor.free) add_factor_derivatives(table, j, factor, share);
      }
    }
  }

 private:
  static constexpr bool heavy = Lanes::reach == Reach::everything;
  static constexpr double negligible = -1e300;  // an exponent

  /// The component c, which is a shape of the observable o.
  struct Part : ComponentHead {
    int c, o;
  };

  KNODE_INLINE Part part(int c, int o) const {
    return {read_whole<ComponentHead>(model_.components[c]), c, o};
  }

  KNODE_INLINE static double larger(double a, double b) { return a > b ? a : b; }

  KNODE_INLINE void add_up(const Table& table, bool keep, double* total) const {
    const auto weight = events_.weight();
    each<width>([&](int k) { total[k] = 0; });
    for_each_species(table, [&](int j, double* amplitude, double* exponent) {
      exponentiate(amplitude, exponent);
      each<width>([&, yield = table.yield(j)](int k) { total[k] += yield * amplitude[k]; });
      if (keep) each<width>([&](int k) { pdf(j)[k] = amplitude[k]; });
    });
    if (!events_.all_count())
      each<width>([&](int k) { total[k] = chosen(weight[k] != 0, total[k], 1); });
  }

  KNODE_INLINE void check(const double* total) {
    each<width>([&](int k) {
      if (total[k] > 0 && total[k] < infinity) return;
      const auto cause = total[k] <= 0 ? ModelFault::zero_density : ModelFault::undefined_density;
      lanes_.record_fault(ModelFault::code(cause, events_.number(k)));
    });
  }

  /// Multiplies the amplitudes by e^(exponent - shift). The exponents are overwritten.
  KNODE_INLINE void exponentiate(double* amplitude, double* exponent) const {
    if (shifted_) {
      // Only a species whose yield or amplitude is 0 can lie far above the peak.
      each<width>([&](int k) { exponent[k] = -larger(-700, shift_[k] - exponent[k]); });
    }
    lanes_.multiply_by_exp(amplitude, exponent);
  }

  /// Calls use(shape) with the shape object of a component.
  template <class Use>
  KNODE_INLINE static void with_shape(const Table& table, const Part& part, Use use) {
    shapes::All::with<heavy>(part.kind, [&](auto type) {
      using Shape = typename decltype(type)::type;
      if constexpr (Shape::positive) {
        use(Shape(*reinterpret_cast<const Shape*>(table.shape(part.c))));
      } else {
        use(Shape(table.setup(part.c, part)));
      }
    });
  }

  /// Multiplies amplitude * e^exponent by a shape, without the shape's normalisation. A negative
  /// value becomes NaN. If `any_shape` is false, the shape must be a ListShape that is not heavy.
  template <bool any_shape = true>
  KNODE_INLINE void multiply(const Table& table, const Part& part, double* amplitude,
                             double* exponent) const {
    const auto x = events_.x(part.o);
    with_shape(table, part, [&](const auto& shape) {
      using Shape = std::decay_t<decltype(shape)>;
      if constexpr (Shape::positive && any_shape) {
        each<width>([&](int k) {
          const Density density = shape.at(x[k]);
          amplitude[k] *= density.amplitude;
          exponent[k] += density.exponent;
        });
      } else if constexpr (!Shape::positive && (any_shape || !Shape::heavy)) {
        shape.template at<width>(
            x, [&](int k, double value) { amplitude[k] *= unless_negative(value); });
      }
    });
  }

  /// Multiplies by a mixture. Its components are added relative to the largest exponent so far.
  KNODE_INLINE void multiply_mixture(const Table& table, const Part& mixture, double* amplitude,
                                     double* exponent) const {
    double sum[width], top[width];
    each<width>([&](int k) { sum[k] = 0, top[k] = negligible; });
    KNODE_NO_UNROLL
    for (int c = mixture.first; c < mixture.first + mixture.count; ++c) {
      double term[width], power[width];
      each<width>(
          [&, a = table.weight(c), e = table.log_norm(c)](int k) { term[k] = a, power[k] = e; });
      multiply(table, part(c, mixture.o), term, power);
      each<width>([&](int k) {
        const double own = chosen(term[k] == 0, negligible, power[k]), before = sum[k];
        const bool leads = own > top[k];
        sum[k] = chosen(leads, term[k], before);
        term[k] = chosen(leads, before, term[k]);
        power[k] = -std::abs(own - top[k]);
        top[k] = larger(own, top[k]);
      });
      if (c > mixture.first) lanes_.multiply_by_exp(term, power);
      each<width>([&](int k) { sum[k] += term[k]; });
    }
    each<width>([&](int k) {
      amplitude[k] *= unless_negative(sum[k] + 0.0);
      exponent[k] += top[k];
    });
  }

  /// Computes the product of the factors of species j, with all normalisations. The factor of the
  /// observable `skipped` is left out, unless `skipped` is negative.
  KNODE_INLINE void multiply_factors(const Table& table, int j, int skipped, double* amplitude,
                                     double* exponent) const {
    each<width>([&, e = table.species_log_norm(j)](int k) { amplitude[k] = 1, exponent[k] = e; });
    int o = 0, f = j * model_.observables;
    KNODE_NO_UNROLL
    do {
      if (skipped >= 0 && o == skipped) continue;
      if (const Part factor = part(f, o); heavy && factor.kind == Component::mixture) {
        multiply_mixture(table, factor, amplitude, exponent);
      } else {
        multiply(table, factor, amplitude, exponent);
      }
    } while (++f, ++o < model_.observables);
  }

  template <class Use>
  KNODE_INLINE void for_each_species(const Table& table, Use use) const {
    int j = 0;
    KNODE_NO_UNROLL
    do {
      double amplitude[width], exponent[width];
      multiply_factors(table, j, -1, amplitude, exponent);
      use(j, amplitude, exponent);
    } while (++j < model_.species);
  }

  /// Divides the values by a ListShape. Returns false, and changes nothing, if the shape is nearly
  /// 0 at one of the events.
  KNODE_INLINE bool divide(const Table& table, const Part& factor, double* values) const {
    double own[width];
    each<width>([&](int k) { own[k] = 1; });
    multiply<false>(table, factor, own, nullptr);
    if (lanes_.any([&](int k) { return own[k] < 1e-150; })) return false;
    each<width>([&](int k) { values[k] = times(values[k], quick_divide(1, own[k])); });
    return true;
  }

  /// Adds the derivatives with respect to one factor's arguments. `share` is each event's weight
  /// times the fraction of its density that comes from species j. The slopes of a ListShape, or of
  /// a mixture's components, must be multiplied by the product of the other factors instead. That
  /// product is computed again, unless a division is safe and cheaper.
  KNODE_INLINE void add_factor_derivatives(const Table& table, int j, const Part& factor,
                                           const double* share) {
    double amplitude[width], exponent[width];
    each<width>([&](int k) { amplitude[k] = share[k]; });
    if (!factor.positive && (factor.heavy || !divide(table, factor, amplitude))) {
      multiply_factors(table, j, factor.o, amplitude, exponent);
      each<width>([&, yield = table.yield(j)](int k) { amplitude[k] *= yield; });
      if (heavy && factor.kind == Component::mixture) {
        KNODE_NO_UNROLL
        for (int c = factor.first; c < factor.first + factor.count; ++c) {
          add_component_derivatives(table, part(c, factor.o), amplitude, exponent);
        }
        return;
      }
      exponentiate(amplitude, exponent);
      each<width>([&](int k) { amplitude[k] = times(scale()[k], amplitude[k]); });
    }
    add_slopes(table, factor, amplitude);
  }

  /// Adds the derivatives of one component of a mixture. The amplitudes and exponents are the
  /// product of the yield and the other factors.
  KNODE_INLINE void add_component_derivatives(const Table& table, const Part& component,
                                              const double* amplitude, const double* exponent) {
    const int slot = model_.arguments[model_.components[component.c].weight].slot;
    if (slot < 0) return;
    double own[width], weight[width], power[width];
    each<width>([&, e = table.log_norm(component.c)](int k) {
      own[k] = 1, weight[k] = amplitude[k], power[k] = exponent[k] + e;
    });
    multiply(table, component, own, power);
    exponentiate(weight, power);
    each<width>([&](int k) { weight[k] = times(scale()[k], weight[k]); });
    lanes_.add_weighted(slot, weight, [&](int k) { return own[k]; });
    if (!component.free) return;
    if (component.positive) each<width>([&](int k) { weight[k] = times(weight[k], own[k]); });
    each<width>([&, a = table.weight(component.c)](int k) { weight[k] *= a; });
    add_slopes(table, component, weight);
  }

  /// Adds the weighted derivatives of a shape. For a PositiveShape, they are the derivatives of its
  /// logarithm.
  KNODE_INLINE void add_slopes(const Table& table, const Part& part, const double* weight) {
    double x[width];
    each<width>([&](int k) { x[k] = events_.x(part.o)[k]; });
    const Argument* arguments = model_.arguments + part.first;
    const auto add = [&](int slot, auto slope) {
      if (slot >= 0) lanes_.add_weighted(slot, weight, slope);
    };
    with_shape(table, part, [&](const auto& shape) {
      using Shape = std::decay_t<decltype(shape)>;
      if constexpr (!Shape::positive) {
        shape.template slopes<width>(x, [&](int i, auto slope) { add(arguments[i].slot, slope); });
      } else if constexpr (constexpr int count = parameter_count<Shape>; Shape::heavy) {
        double all[count][width];
        each<width>([&](int k) {
          double slopes[count];
          shape.log_slopes(x[k], slopes);
          unrolled<count>([&](int i) { all[i][k] = slopes[i]; });
        });
        unrolled<count>([&](int i) { add(arguments[i].slot, [&](int k) { return all[i][k]; }); });
      } else {
        int slots[count];
        unrolled<count>([&](int i) { slots[i] = kept(arguments[i].slot); });
        // The compiler keeps only what slope i needs, so a fixed parameter costs nothing.
        unrolled<count>([&](auto i) {
          add(slots[i], [&](int k) {
            double slopes[count];
            shape.log_slopes(x[k], slopes);
            return slopes[i];
          });
        });
      }
    });
  }

  Lanes& lanes_;
  const Events<Lanes>& events_;
  const ModelView& model_;
  Shifts& shift_;
  bool shifted_ = false;
};

}  // namespace knode::detail::pdf
