#pragma once

// A model as kernels see it: a fixed description, and a table of numbers for each batch entry.

#include <knode/pdf/detail/limits.hpp>
#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf {

/// The first sums of a likelihood. Those for derivatives follow.
enum LikelihoodSlot { log_density_slot, weight_slot, fixed_slots };

/// One number that the model takes: a yield, a mixture's weight or a shape's parameter. The yields
/// come first.
struct Argument {
  int input, element;
  /// The component that it belongs to.
  int owner = -1;
  /// The sum that gives the derivative, if one is needed.
  int slot = -1;
  /// The next argument with the same input and element, and whether there is an earlier one.
  int twin = -1;
  bool is_repeat = false;
};

/// What a pass over the events needs to know of every Component.
struct alignas(16) ComponentHead {
  static constexpr int mixture = -1;

  int kind = 0;
  /// Its arguments or, for a mixture, its components.
  int first = 0, count = 0;
  /// Whether a derivative is wanted for any of them, or for a mixture's weights.
  bool free = false;
  bool positive = false;  ///< a PositiveShape
  bool heavy = true;      ///< a heavy shape or a mixture
};

/// A shape of one observable. Factor o of species j is component j * observables + o; those of
/// mixtures follow.
struct Component : ComponentHead {
  int species = 0, observable = 0;
  /// In a mixture, the argument that is its weight.
  int weight = -1;
  /// Where its integrals lie in the table, and in how many pieces each is found.
  int areas = 0, panels = 1;
  Programs programs;

  /// The numbers of one integral: amplitude, exponent, doubt and the derivatives.
  KNODE_INLINE int area_size() const { return 3 + (free ? count : 0); }
};

/// Region 0 is the observables' ranges, and the others are the sub-ranges.
struct ModelView {
  const Component* components;
  const Argument* arguments;
  const expression::Instruction* code;
  const Limits* limits;  ///< [region, observable]
  int observables, species, component_count, argument_count, regions;
  bool extended;

  /// The regions from this one on make up the part that is fitted.
  KNODE_INLINE int first_fitted() const { return regions > 1 ? 1 : 0; }
  KNODE_INLINE Limits interval(int region, int observable) const {
    return limits[region * observables + observable];
  }

  /// Calls use(c) for factor f itself or, if it is a mixture, for each of its components.
  template <class Use>
  KNODE_INLINE void for_each_part(int f, Use use) const {
    const bool mixed = components[f].kind == Component::mixture;
    const int first = mixed ? components[f].first : f;
    const int end = first + (mixed ? components[f].count : 1);
    KNODE_NO_UNROLL
    for (int c = first; c < end; ++c) use(c);
  }
};

/// What is computed once for each evaluation. T is double or const double.
template <class T>
class BasicTable {
 public:
  static constexpr int shape_size = 8, record_size = shape_size + 2;

  KNODE_INLINE BasicTable(const ModelView& model, T* data)
      : model_(model), data_(data), arguments_(shape(model.component_count)) {}

  /// The part that a pass over the events reads. The integrals follow it.
  KNODE_INLINE static int head_size(const ModelView& model) {
    return record_size * model.component_count + model.argument_count + model.species + 1;
  }

  /// The constructed object of a PositiveShape.
  KNODE_INLINE T* shape(int c) const { return data_ + c * record_size; }
  /// Minus the logarithm of the integral over the range.
  KNODE_INLINE T& log_norm(int c) const { return shape(c)[shape_size]; }
  /// Its weight in a mixture, or 1.
  KNODE_INLINE T& weight(int c) const { return shape(c)[shape_size + 1]; }
  KNODE_INLINE T* arguments() const { return arguments_; }
  KNODE_INLINE T& yield(int j) const { return arguments()[j]; }
  /// The sum of log_norm over the factors that are no mixtures.
  KNODE_INLINE T& species_log_norm(int j) const { return arguments()[model_.argument_count + j]; }
  /// The number of events that the fitted regions should hold.
  KNODE_INLINE T& expected() const { return species_log_norm(model_.species); }

  /// In the end, the first number is the share of the integral over the range that lies in this
  /// region, and the derivatives too are in units of that integral.
  KNODE_INLINE T* area(int c, int region, int panel = 0) const {
    const Component& component = model_.components[c];
    return data_ + component.areas + (region * component.panels + panel) * component.area_size();
  }

  KNODE_INLINE T* area_slopes(int c, int region, int panel = 0) const {
    return area(c, region, panel) + 3;
  }

  KNODE_INLINE Setup setup(int c) const { return setup(c, model_.components[c]); }
  KNODE_INLINE Setup setup(int c, const ComponentHead& head) const {
    const Component& component = model_.components[c];
    const Limits range = model_.interval(0, component.observable);
    return {arguments() + head.first, head.count, range.low, range.high, model_.code,
            component.programs};
  }

  /// The probability that an event of species j lies in a region, in all observables but one.
  KNODE_INLINE double coverage(int j, int region, int but = -1) const {
    double product = 1;
    for (int o = 0; region > 0 && o < model_.observables; ++o) {
      if (o == but) continue;
      double sum = 0;
      model_.for_each_part(j * model_.observables + o,
                           [&](int c) { sum += weight(c) * *area(c, region); });
      product *= sum;
    }
    return product;
  }

  /// The probability that it lies in any of the fitted regions.
  KNODE_INLINE double acceptance(int j) const {
    double sum = 0;
    for (int r = model_.first_fitted(); r < model_.regions; ++r) sum += coverage(j, r);
    return sum;
  }

 private:
  const ModelView& model_;
  T *data_, *arguments_;
};

using Table = BasicTable<const double>;

/// A model's kernels record a fault's place and cause as its element, for Plan::explain.
struct ModelFault {
  enum Cause {
    not_finite,    ///< at an argument
    bad_settings,  ///< at a component, as are the next three
    bad_integral,
    rough_integral,
    negative_shape,
    bad_total,
    negative_sum,  ///< at a `sum_place`
    cancelling_yields,
    empty_sub_ranges,
    zero_density,  ///< at an event, as is the next
    undefined_density
  };
  static constexpr int place_bits = 34;
  static constexpr const char* messages[] = {"{0}"};

  /// A species, and one of so many equal steps along the first observable's range.
  static constexpr int sum_steps = 1 << 20;
  KNODE_INLINE static Index sum_place(int species, Limits range, double x) {
    const double step = std::floor((x - range.low) / (range.high - range.low) * sum_steps + 0.5);
    return static_cast<Index>(step) * ModelLimits::species + species;
  }

  KNODE_INLINE static Index code(Cause cause, Index place = 0) {
    return Index{cause} << place_bits | place;
  }
};

}  // namespace knode::detail::pdf
