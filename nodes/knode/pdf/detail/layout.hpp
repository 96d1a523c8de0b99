#pragma once

// A model as kernels see it: a fixed description, and a table of numbers for each batch entry.

#include <knode/pdf/detail/limits.hpp>
#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf {

/// A slot is the index of one sum of a pass over the events. These are the first slots of a
/// likelihood, and the slots of the derivatives follow them.
enum LikelihoodSlot { log_density_slot, weight_slot, fixed_slots };

/// One number that the model takes: a yield, a mixture's weight or a shape's parameter. The yields
/// come first.
struct Argument {
  int input, element;
  /// The component that the argument belongs to, or -1 for a yield.
  int owner = -1;
  /// The slot of the sum that gives the derivative, or -1 if no derivative is needed.
  int slot = -1;
  /// The next argument with the same input and element, or -1, and whether an earlier argument has
  /// the same input and element.
  int next_repeat = -1;
  bool is_repeat = false;
};

/// What a pass over the events needs to know of every Component.
struct alignas(16) ComponentHead {
  static constexpr int mixture = -1;

  int kind = 0;
  /// The range of its arguments or, for a mixture, the range of its components.
  int first = 0, count = 0;
  /// Whether a derivative is needed for any of those, or for a mixture's weights.
  bool free = false;
  bool positive = false;  ///< a PositiveShape
  bool heavy = true;      ///< a heavy shape or a mixture
};

/// A shape of one observable. The factor of observable o in species j is the component
/// j * observables + o. The components of mixtures follow those of all factors.
struct Component : ComponentHead {
  int species = 0, observable = 0;
  /// In a mixture, the argument that is its weight.
  int weight = -1;
  /// The position of its integrals in the table, and the number of pieces in which each integral is
  /// computed.
  int areas = 0, panels = 1;
  Programs programs;

  /// Returns how many numbers one integral takes: the amplitude, the exponent, the error estimate
  /// and the derivatives.
  KNODE_INLINE int area_size() const { return 3 + (free ? count : 0); }
};

/// The fixed description of a model. Region 0 is the observables' whole ranges, and the other
/// regions are the sub-ranges.
struct ModelView {
  const Component* components;
  const Argument* arguments;
  const expression::Instruction* code;
  const Limits* limits;  ///< [region, observable]
  int observables, species, component_count, argument_count, regions;
  bool extended;

  /// Returns the first of the fitted regions. All later regions are fitted too.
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

/// The numbers that are computed once for each evaluation of a model. T is double or const double.
template <class T>
class BasicTable {
 public:
  static constexpr int shape_size = 8, record_size = shape_size + 2;

  KNODE_INLINE BasicTable(const ModelView& model, T* data)
      : model_(model), data_(data), arguments_(shape(model.component_count)) {}

  /// Returns the size of the part that a pass over the events reads. The integrals follow that
  /// part.
  KNODE_INLINE static int head_size(const ModelView& model) {
    return record_size * model.component_count + model.argument_count + model.species + 1;
  }

  /// Returns the memory that holds the constructed object of a PositiveShape.
  KNODE_INLINE T* shape(int c) const { return data_ + c * record_size; }
  /// Returns minus the logarithm of the component's integral over the range.
  KNODE_INLINE T& log_norm(int c) const { return shape(c)[shape_size]; }
  /// Returns the component's weight in a mixture, or 1 outside a mixture.
  KNODE_INLINE T& weight(int c) const { return shape(c)[shape_size + 1]; }
  KNODE_INLINE T* arguments() const { return arguments_; }
  KNODE_INLINE T& yield(int j) const { return arguments()[j]; }
  /// Returns the sum of log_norm over those factors of species j that are not mixtures.
  KNODE_INLINE T& species_log_norm(int j) const { return arguments()[model_.argument_count + j]; }
  /// Returns the expected number of events in the fitted regions.
  KNODE_INLINE T& expected() const { return species_log_norm(model_.species); }

  /// Returns the numbers of one integral. Once the table is complete, the first number is the
  /// integral over this region divided by the integral over the range. The derivatives are divided
  /// by the integral over the range too.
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

  /// Returns the probability that an event of species j lies in a region. The observable `skipped`
  /// is ignored, unless `skipped` is negative.
  KNODE_INLINE double coverage(int j, int region, int skipped = -1) const {
    double product = 1;
    for (int o = 0; region > 0 && o < model_.observables; ++o) {
      if (o == skipped) continue;
      double sum = 0;
      model_.for_each_part(j * model_.observables + o,
                           [&](int c) { sum += weight(c) * *area(c, region); });
      product *= sum;
    }
    return product;
  }

  /// Returns the probability that an event of species j lies in any of the fitted regions.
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

/// A model's kernels encode the cause and the place of a fault in the fault's element.
/// Plan::explain turns that code into a message.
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

  /// A `sum_place` encodes a species and one of `sum_steps` equal steps along the range of the
  /// first observable.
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
