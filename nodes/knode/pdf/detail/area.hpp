#pragma once

// The integral of any shape, in closed form or by quadrature.

#include <knode/pdf/detail/layout.hpp>
#include <knode/pdf/detail/quadrature.hpp>
#include <knode/pdf/detail/shape_list.hpp>

namespace knode::detail {

/// The rough cost of an integral on a CPU, in additions.
inline constexpr Index area_cost = 500;

/// amplitude * e^exponent. A quadrature's exponent is 0.
struct Area {
  double amplitude, exponent = 0, doubt = 0;
};

template <class Shape>
KNODE_INLINE Density density_at(const Shape& shape, double x) {
  if constexpr (Shape::positive) {
    return shape.at(x);
  } else {
    Density density;
    shape.template at<1>(&x, [&](int, double value) { density.amplitude = value; });
    return density;
  }
}

template <class Shape>
KNODE_OUTLINE Area area_by_quadrature(const Setup& setup, double a, double b, double* slopes) {
  const Shape shape(setup);
  const auto value = [&](double x) {
    const Density density = density_at(shape, x);
    return density.amplitude * std::exp(density.exponent);
  };
  for (int i = 0; slopes && i < setup.count; ++i) slopes[i] = 0;
  const Quadrature result = integrate(a, b, value, [&](double x, double weight) {
    if (!slopes) return;
    if constexpr (Shape::positive) {
      double log_slopes[parameter_count<Shape>];
      shape.log_slopes(x, log_slopes);
      const double mass = weight * value(x);
      for (int i = 0; mass != 0 && i < parameter_count<Shape>; ++i)
        slopes[i] += mass * log_slopes[i];
    } else {
      shape.template slopes<1>(&x, [&](int i, auto slope) { slopes[i] += weight * slope(0); });
    }
  });
  return {result.sum, 0, result.doubt};
}

template <class Shape>
KNODE_OUTLINE Area closed_area(const Setup& setup, double a, double b, double* slopes) {
  if constexpr (Shape::positive) {
    constexpr int count = parameter_count<Shape>;
    Dual<count> p[count];
    for (int i = 0; i < count; ++i) p[i].value = setup.p[i], p[i].slope[i] = 1;
    const Scaled<Dual<count>> area = Shape(setup).area(p, a, b);
    for (int i = 0; slopes && i < count; ++i) slopes[i] = area.amplitude.slope[i];
    return {area.amplitude.value, area.exponent};
  } else {
    return {Shape(setup).area(a, b, slopes)};
  }
}

/// From a to b, which must be above it. Unless `slopes` is null, it gets the amplitude's
/// derivatives.
KNODE_INLINE Area area_of(int kind, const Setup& setup, double a, double b, double* slopes) {
  Area area{0};
  shapes::All::with(kind, [&](auto type) {
    using Shape = typename decltype(type)::type;
    if constexpr (has_closed_area<Shape>) {
      area = closed_area<Shape>(setup, a, b, slopes);
    } else {
      area = area_by_quadrature<Shape>(setup, a, b, slopes);
    }
  });
  return area;
}

/// The probability that the normalised factor f gives to the values from a to b.
KNODE_OUTLINE double probability(const ModelView& model, const Table& table, int f, double a,
                                 double b) {
  double sum = 0;
  if (!(a < b)) return sum;
  model.for_each_part(f, [&](int c) {
    const Area area = area_of(model.components[c].kind, table.setup(c), a, b, nullptr);
    sum += table.weight(c) * area.amplitude * std::exp(area.exponent + table.log_norm(c));
  });
  return sum;
}

}  // namespace knode::detail
