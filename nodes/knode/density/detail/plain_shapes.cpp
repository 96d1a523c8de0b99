// The shapes that are short expressions.

#include <knode/core/detail/text.hpp>
#include <knode/density/detail/plain_shapes.hpp>
#include <knode/density/detail/shape.hpp>
#include <knode/expression/detail/macros.hpp>
#include <knode/spectra/detail/legendre.hpp>

#include <numbers>
#include <utility>

namespace knode::detail::density {
namespace {

using Area = decltype(Part::area);
using Settings = std::vector<Expression>;

constexpr std::size_t most_coefficients = 40;

Expression power_tail(const Expression& s, const Expression& alpha, const Expression& n) {
  const Expression core = where(s < alpha, s, alpha);
  return -0.5 * core * core - n * log(1 + (s - core) * (alpha / n));
}

// Returns (exp(x) - 1) / x.
Expression relative_exp(const Expression& x) {
  const Expression is_small = abs(x) < 1e-3, safe = where(is_small, 1, x);
  return where(is_small, 1 + x / 2 * (1 + x / 3 * (1 + x / 4 * (1 + x / 5))), expm1(safe) / safe);
}

// Returns the integral of exp(power_tail) from a to b.
Expression tail_area(const Expression& a, const Expression& b, const Expression& alpha,
                     const Expression& n) {
  const Expression ratio = alpha / n, start = max(a, alpha), rise = (start - alpha) * ratio;
  const Expression length = log1p((max(b, alpha) - start) * ratio / (1 + rise));
  return gaussian_area(min(a, alpha), min(b, alpha)) +
         length * relative_exp((1 - n) * length) / ratio *
             exp((1 - n) * log1p(rise) - alpha * alpha / 2);
}

// A Gauss-Legendre rule with enough points integrates a polynomial exactly.
Area polynomial_area(const ShapeInput& input, const Expression& value, std::size_t degree) {
  require(degree <= most_coefficients, "in a general density its degree can be at most ",
          most_coefficients);
  return [&calculus = input.calculus, x = input.variable(), value, degree](const Expression& a,
                                                                           const Expression& b) {
    const auto [nodes, weights] = spectra::legendre_rule(static_cast<Index>(degree) / 2 + 1);
    Expression sum = 0;
    for (Index k = 0; k < nodes.size(); ++k)
      sum = sum +
            weights[k] * calculus.substitute(value, {{x, (a + b) / 2 + (b - a) / 2 * nodes[k]}});
    return sum * ((b - a) / 2);
  };
}

// Sets the integral, the features and the conditions of a peak whose first two settings are a mean
// and a width.
void describe_peak(Part& part, std::string_view name, const Settings& p) {
  const Expression &mean = p[0], &width = p[1];
  const auto in_widths = [=](const Area& area) -> Area {
    return [=](const Expression& a, const Expression& b) {
      return width * area((a - mean) / width, (b - mean) / width);
    };
  };
  part.features.peaks = {{mean, name == "breit_wigner" ? width / 2 : width}};
  part.is_valid = width > 0;
  if (name == "gauss") {
    part.demand = "sigma must be positive";
    part.area = in_widths(gaussian_area);
  } else if (name == "breit_wigner") {
    part.demand = "the width must be positive";
    part.area = in_widths([=](const Expression& a, const Expression& b) {
      return 2 / (width * width) * atan2(2 * (b - a), 1 + 4 * a * b);
    });
  } else if (name == "bifurcated_gauss") {
    part.demand = "both sigmas must be positive";
    part.is_valid = part.is_valid & (p[2] > 0);
    part.features = {{{mean, min(width, p[2])}}, {mean}};
    part.area = in_widths([ratio = p[2] / width](const Expression& a, const Expression& b) {
      return gaussian_area(min(a, 0), min(b, 0)) +
             ratio * gaussian_area(max(a, 0) / ratio, max(b, 0) / ratio);
    });
  } else if (name == "crystal_ball") {
    part.demand = "sigma and n must be positive, and alpha not 0";
    part.is_valid = part.is_valid & not_equal(p[2], 0) & (p[3] > 0);
    part.features.kinks = {mean - p[2] * width};
    part.area = in_widths([p](const Expression& a, const Expression& b) {
      return tail_area(where(p[2] < 0, a, -b), where(p[2] < 0, b, -a), abs(p[2]), p[3]);
    });
  } else {
    part.demand = "sigma, the alphas and the ns must be positive";
    for (const Expression& setting : std::span(p).subspan(2))
      part.is_valid = part.is_valid & (setting > 0);
    part.features.kinks = {mean - p[2] * width, mean + p[4] * width};
    part.area = in_widths([p](const Expression& a, const Expression& b) {
      return tail_area(max(-b, 0), max(-a, 0), p[2], p[3]) +
             tail_area(max(a, 0), max(b, 0), p[4], p[5]);
    });
  }
}

}  // namespace

std::optional<Factors> plain_shape(std::string_view name, const Expression& x,
                                   const std::vector<Expression>& p, const Interval& range) {
  const auto exponential = [](const Expression& exponent) { return Factors{1, exponent}; };
  if (name == "gauss") return exponential(-0.5 / (p[1] * p[1]) * pow(x - p[0], 2));
  if (name == "exponential")
    return exponential(p[0] * (x - where(p[0] > 0, range.high, range.low)));
  if (name == "bifurcated_gauss")
    return exponential(-0.5 * pow((x - p[0]) * where(x < p[0], 1 / p[1], 1 / p[2]), 2));
  if (name == "crystal_ball") {
    const Expression side = where(p[2] < 0, 1, -1);
    return exponential(power_tail((x - p[0]) * (side / p[1]), -side * p[2], p[3]));
  }
  if (name == "double_crystal_ball") {
    const Expression left = x < p[0];
    return exponential(
        power_tail(abs(x - p[0]) * (1 / p[1]), where(left, p[2], p[4]), where(left, p[3], p[5])));
  }
  if (name == "breit_wigner") return Factors{1 / (pow(x - p[0], 2) + pow(p[1] / 2, 2))};
  if (name == "argus") {
    const Expression u = where(x < p[0], (p[0] - x) * (p[0] + x) * (1 / (p[0] * p[0])), 0);
    return Factors{x * sqrt(u), p[1] * u};
  }
  if (name == "polynomial" || name == "flat") {
    Expression sum = 0;
    for (Index k = std::ssize(p) - 1; k >= 0; --k) sum = (sum + p[k]) * x;
    return Factors{1 + sum};
  }
  if (name == "chebyshev") {
    const Expression z = (x - (range.low + range.high) / 2) * (2 / (range.high - range.low));
    Expression sum = 1, last = 1, current = z;
    for (const Expression& a : p) {
      sum = sum + a * current;
      last = std::exchange(current, 2 * z * current - last);
    }
    return Factors{sum};
  }
  return std::nullopt;
}

Part basic_shape(const ShapeInput& input) {
  const std::string& name = input.factor.pdf;
  const bool is_polynomial = shape_named(name).keys[0] == "coefficients";
  Settings p = is_polynomial ? input.list("coefficients") : Settings();
  for (const std::string& key : shape_named(name).keys) {
    if (!is_polynomial) p.push_back(input.number(key));
  }
  const Interval range = input.range();
  const Factors factors = plain_shape(name, input.x(), p, range).value();
  Part part{factors.amplitude * flushed_exp(factors.exponent.value_or(0)), Part::Sign::positive};
  if (known(factors.amplitude) == 1) part.log_value = factors.exponent;
  if (is_polynomial) {
    part.sign = Part::Sign::any;
    part.area = polynomial_area(input, part.value, p.size());
  } else if (name == "exponential") {
    const Expression rises = p[0] > 0, top = where(rises, range.high, range.low);
    part.features.peaks = {{top, 1 / (abs(p[0]) + 1 / (range.high - range.low))}};
    part.area = [=](const Expression& a, const Expression& b) {
      return exp(p[0] * (where(rises, b, a) - top)) * (b - a) *
             relative_exp(p[0] * where(rises, a - b, b - a));
    };
  } else if (name == "argus") {
    part.sign = Part::Sign::not_negative;
    part.demand = "the range must start at 0 or above, and below the endpoint";
    part.is_valid = (p[0] > range.low) & (range.low >= 0 ? 1 : 0);
    part.value = where(input.x() > 0, part.value, 0);
    part.features = {.kinks = {0}, .roots = {p[0]}};
  } else {
    describe_peak(part, name, p);
  }
  return part;
}

Part voigt_shape(const ShapeInput& input) {
  const Expression mean = input.number("mean"), width = input.number("width"),
                   sigma = input.number("sigma");
  const Expression rate = 1 / (std::numbers::sqrt2 * sigma), t = (input.x() - mean) * rate;
  // Without a width, the tails are smaller than the error of Faddeeva's function.
  const Expression is_gaussian = equal(width, 0) & (abs(t) > 4);
  return {.value = where(is_gaussian, flushed_exp(-t * t),
                         expression::upper_wofz(t, width / 2 * rate).real),
          .sign = Part::Sign::positive,
          .features = {{{mean, hypot(sigma, width / 2)}}},
          .is_valid = (sigma > 0) & (width >= 0),
          .demand = "sigma must be positive, and the width not negative"};
}

Part bernstein_shape(const ShapeInput& input) {
  const Settings coefficients = input.list("coefficients");
  require(!coefficients.empty(), "it needs at least one coefficient");
  const auto [low, high] = input.range();
  const Expression u = (input.x() - low) * (1 / (high - low));
  const std::size_t degree = coefficients.size() - 1;
  Settings rising{1}, falling{1};
  for (std::size_t k = 0; k < degree; ++k) {
    rising.push_back(rising.back() * u);
    falling.push_back(falling.back() * (1 - u));
  }
  Expression sum = 0;
  double binomial = 1;
  for (std::size_t k = 0; k <= degree; ++k) {
    sum = sum + coefficients[k] * (binomial * rising[k] * falling[degree - k]);
    binomial = binomial * static_cast<double>(degree - k) / static_cast<double>(k + 1);
  }
  return {sum, Part::Sign::any, polynomial_area(input, sum, degree)};
}

Part johnson_su_shape(const ShapeInput& input) {
  const Expression mu = input.number("mu"), scale = input.number("scale");
  const Expression gamma = input.number("gamma"), delta = input.number("delta");
  const auto normal = [=](const Expression& x) {
    return gamma + delta * asinh((x - mu) * (1 / scale));
  };
  const Expression z = (input.x() - mu) * (1 / scale), shift = gamma / delta;
  return {.value = flushed_exp(-0.5 * pow(normal(input.x()), 2)) / sqrt(1 + z * z),
          .sign = Part::Sign::positive,
          .area =
              [=](const Expression& a, const Expression& b) {
                return scale / delta * gaussian_area(normal(a), normal(b));
              },
          .features = {{{mu - scale * sinh(shift), scale * cosh(shift) / delta}, {mu, scale}}},
          .is_valid = (scale > 0) & (delta > 0),
          .demand = "the scale and delta must be positive"};
}

}  // namespace knode::detail::density
