// The Hypatia distribution of Martínez Santos and Dupertuis, Nucl. Instrum. Meth. A 764 (2014) 150,
// with the settings of RooFit's RooHypatia2.

#include <knode/density/detail/shape.hpp>
#include <knode/density/detail/tables.hpp>

namespace knode::detail::density {
namespace {

// Returns ln K(z) + z for the Bessel function K of this order, from the integral of
// exp(-z cosh t) cosh(order t). The integrand is divided by its largest value, and is cut off where
// it has fallen to about e^-45.
Expression log_scaled_bessel_k(Calculus& calculus, const Expression& order, const Expression& z) {
  const Expression nu = abs(order), top = asinh(nu / z);
  const auto exponent = [&](const Expression& t) { return nu * t - 2 * z * pow(sinh(t / 2), 2); };
  Expression end = top + 6;
  for (int round = 0; round < 2; ++round) end = acosh(cosh(top) + (45 + nu * (end - top)) / z);
  const Variable t = calculus.add_variable();
  const Expression largest = with_derivatives(exponent(top), {});
  const Expression integrand =
      flushed_exp(exponent(calculus[t]) - largest) * (1 + flushed_exp(-2 * nu * calculus[t]));
  return largest +
         log(calculus.integral(integrand, t, 0, end, {}, {16, calculus.refined(6), 0, false}) / 2);
}

// The core without its factor exp(beta d), as a function of v = ln sqrt(1 + (d / delta)^2).
struct Core {
  Expression sigma_in_deltas = 1;
  std::function<Expression(const Expression&v)> log_value, log_slope;
};

Core power_core(const Expression& lambda) {
  return {1, [=](const Expression& v) { return (2 * lambda - 1) * v; },
          [=](const Expression&) { return 2 * lambda - 1; }};
}

// `reach` is the largest distance from the mean, in sigmas, at which the core is needed.
Core bessel_core(Calculus& calculus, const Expression& lambda, const Expression& zeta,
                 const Expression& reach) {
  const auto log_k = [&calculus](const Expression& order, const Expression& z) {
    return log_scaled_bessel_k(calculus, order, z);
  };
  const Expression nu = lambda - 0.5;
  const Expression ratio =
      calculus.precomputed(exp((log_k(lambda + 1, zeta) - log_k(lambda, zeta)) / 2) / sqrt(zeta));
  const Expression longest = calculus.precomputed(log1p(pow(reach * ratio, 2)) / 2),
                   at_mean = log_k(nu, zeta);
  const auto exact = [=](const Expression& v) {
    return nu * v + log_k(nu, zeta * exp(v)) - at_mean - zeta * expm1(v);
  };
  const Variable share = calculus.add_variable(), place = calculus.add_variable();
  const Expression table = tabulate(calculus, exact(calculus[share] * longest), share, {0, 1},
                                    {24, 8}, calculus[place] / longest);
  return {ratio,
          [=, &calculus](const Expression& v) {
            return calculus.substitute(table, {{place, v}});
          },
          [=](const Expression& v) {
            const Expression z = zeta * exp(v);
            return -z * exp(log_k(nu - 1, z) - log_k(nu, z));
          }};
}

}  // namespace

Part hypatia_shape(const ShapeInput& input) {
  Calculus& calculus = input.calculus;
  const Expression mean = input.number("mean"), sigma = input.number("sigma"),
                   lambda = input.number("lambda");
  const Expression zeta = input.number_or("zeta", 0), beta = input.number_or("beta", 0);
  const Expression left = input.number("alpha_left"), right = input.number("alpha_right");
  const Expression n_left = input.number("n_left"), n_right = input.number("n_right");

  const Expression has_bessel = zeta > 0, s = (input.x() - mean) * (1 / sigma);
  const Core power = power_core(lambda);
  const Core bessel =
      known(has_bessel) == 0
          ? power
          : bessel_core(calculus, lambda, where(has_bessel, zeta, 1), max(left, right));
  const Expression ratio = where(has_bessel, bessel.sigma_in_deltas, 1);
  const auto v_at = [&](const Expression& t) { return log1p(pow(ratio * t, 2)) / 2; };
  // The derivative of the core's logarithm with respect to s.
  const auto slope_at = [&](const Expression& t) {
    const Expression by_v = where(has_bessel, bessel.log_slope(v_at(t)), power.log_slope(v_at(t)));
    return calculus.precomputed(beta * sigma + by_v * ratio * ratio * t / (1 + pow(ratio * t, 2)));
  };
  const Expression rise = slope_at(-left), fall = slope_at(right);
  const Expression inner = where(s < -left, -left, where(s > right, right, s)), v = v_at(inner);
  const Expression tail = where(s < 0, n_left, n_right) *
                          log1p((inner - s) * where(s < 0, rise / n_left, fall / n_right));
  return {
      .value = flushed_exp(beta * sigma * inner +
                           where(has_bessel, bessel.log_value(v), power.log_value(v)) - tail),
      .sign = Part::Sign::positive,
      .features = {{{mean, sigma}, {mean, sigma / (ratio * sqrt(1 + abs(lambda)))}},
                   {mean - left * sigma, mean + right * sigma}},
      .is_valid = (sigma > 0) & (left > 0) & (right > 0) & (n_left > 0) & (n_right > 0) &
                  (zeta >= 0) & (has_bessel | (lambda < 0)) & (rise >= 0) & (fall <= 0),
      .demand =
          "sigma, the alphas and the ns must be positive, zeta positive or else 0 with a negative "
          "lambda, and beta so small that both tails fall"};
}

}  // namespace knode::detail::density
