#pragma once

// Computes the integral of any shape, in closed form or by quadrature.

#include <knode/expression/detail/parser.hpp>
#include <knode/pdf/detail/layout.hpp>
#include <knode/pdf/detail/quadrature.hpp>
#include <knode/pdf/detail/shape_list.hpp>

namespace knode::detail::pdf {

/// The rough cost of an integral on a CPU, in additions.
inline constexpr Index area_cost = 500;

/// An integral, whose value is amplitude * e^exponent. The exponent of a quadrature is 0.
struct Area {
  double amplitude, exponent = 0, error_estimate = 0;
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

/// Integrates a shape from a to b by quadrature. Unless they are null, `slopes` receives the
/// derivatives of the integral, and `errors` the estimates of their errors. Each lane of the team
/// passes its own arrays.
template <class Shape, class Team>
KNODE_OUTLINE Quadrature quadrature_of(Team team, const Setup& setup, double a, double b,
                                       double tolerance, double* slopes, double* errors) {
  const Shape shape(setup);
  const auto value = [&](double x) {
    const Density density = density_at(shape, x);
    return density.amplitude * std::exp(density.exponent);
  };
  for (int i = 0; slopes && i < setup.count; ++i) slopes[i] = errors[i] = 0;
  const auto accept = [&](double x, double weight, double excess) {
    if (!slopes) return;
    const auto add = [&](int i, double slope) {
      slopes[i] += weight * slope, errors[i] += excess * slope;
    };
    if constexpr (Shape::positive) {
      double log_slopes[parameter_count<Shape>];
      shape.log_slopes(x, log_slopes);
      const double here = value(x);
      for (int i = 0; i < parameter_count<Shape>; ++i) add(i, times(here, log_slopes[i]));
    } else {
      shape.template slopes<1>(&x, [&](int i, auto slope) { add(i, slope(0)); });
    }
  };
  const Quadrature result = integrate(team, a, b, tolerance, value, accept);
  for (int i = 0; slopes && i < setup.count; ++i)
    slopes[i] = team.sum(slopes[i]), errors[i] = team.sum(errors[i]);
  return result;
}

/// Integrates a shape by quadrature, with accurate derivatives. A derivative can be too singular
/// for the nodes that suit the function, such as the derivative of (x - t)^0.1 with respect to t. A
/// finite difference of two integrals is then used instead, if its expected error is smaller.
template <class Shape, class Team>
KNODE_INLINE Area area_by_quadrature(Team team, const Setup& setup, double a, double b,
                                     double* slopes) {
  constexpr int most = expression::FormulaLimits::names;
  double own[most], errors[most], moved[most];
  const Quadrature area =
      quadrature_of<Shape>(team, setup, a, b, 1e-11, slopes ? own : nullptr, errors);
  for (int i = 0; slopes && i < setup.count; ++i) {
    constexpr double tolerance = 1e-14;
    const double step = 1e-9 * std::fmax(std::abs(setup.p[i]), 1e-3 * (setup.high - setup.low));
    if (!(std::abs(errors[i]) * step > 10 * tolerance * std::abs(area.sum))) continue;
    for (int k = 0; k < setup.count; ++k) moved[k] = setup.p[k];
    Setup other = setup;
    other.p = moved;
    const auto area_at = [&](double p) {
      moved[i] = p;
      return quadrature_of<Shape>(team, other, a, b, tolerance, nullptr, nullptr).sum;
    };
    const double above = setup.p[i] + step, below = setup.p[i] - step;
    const double slope = (area_at(above) - area_at(below)) / (above - below);
    if (std::isfinite(slope)) own[i] = slope;
  }
  for (int i = team.rank(); slopes && i < setup.count; i += Team::size) slopes[i] = own[i];
  return {area.sum, 0, area.error_estimate};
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

/// Returns the integral of a shape from a to b, where a < b. Unless `slopes` is null, it receives
/// the derivatives of the amplitude.
template <class Team = NodeTeam<1>>
KNODE_INLINE Area area_of(int kind, const Setup& setup, double a, double b, double* slopes,
                          Team team = {}) {
  Area area{0};
  shapes::All::with(kind, [&](auto type) {
    using Shape = typename decltype(type)::type;
    if constexpr (has_closed_area<Shape>) {
      area = closed_area<Shape>(setup, a, b, slopes);
    } else {
      area = area_by_quadrature<Shape>(team, setup, a, b, slopes);
    }
  });
  return area;
}

/// Returns the value of the normalised factor f at x. The index f may also be that of one component
/// of a mixture. The component is then multiplied by its weight, unless `alone` is true.
KNODE_INLINE double factor_density(const ModelView& model, const Table& table, int f, double x,
                                   bool alone = false) {
  double sum = 0;
  model.for_each_part(f, [&](int c) {
    shapes::All::with(model.components[c].kind, [&](auto type) {
      const Density at = density_at(typename decltype(type)::type(table.setup(c)), x);
      sum +=
          (alone ? 1 : table.weight(c)) * at.amplitude * std::exp(at.exponent + table.log_norm(c));
    });
  });
  return sum;
}

/// Returns the integral of the normalised factor f from a to b. `alone` is as in factor_density.
KNODE_OUTLINE double probability(const ModelView& model, const Table& table, int f, double a,
                                 double b, bool alone = false) {
  double sum = 0;
  if (!(a < b)) return sum;
  model.for_each_part(f, [&](int c) {
    // The pieces are no wider than those of the normalisation, so both integrals see the same
    // peaks.
    const Setup setup = table.setup(c);
    const int pieces =
        1 + static_cast<int>((model.components[c].panels - 1) * (b - a) / (setup.high - setup.low));
    for (int k = 0; k < pieces; ++k) {
      const Area area = area_of(model.components[c].kind, setup, Limits{a, b}.edge(k, pieces),
                                Limits{a, b}.edge(k + 1, pieces), nullptr);
      sum += (alone ? 1 : table.weight(c)) * area.amplitude *
             std::exp(area.exponent + table.log_norm(c));
    }
  });
  return sum;
}

}  // namespace knode::detail::pdf
