#include <knode/expression/detail/macros.hpp>

#include <cmath>
#include <numbers>
#include <utility>

namespace knode::detail::expression {
namespace {

Expression multiply_add(const Expression& a, const Expression& b, const Expression& c) {
  return Tape::apply(Opcode::multiply_add, a, b, c);
}

// The polynomial is a Chebyshev fit of (x + k) erfcx(x) in (x - k) / (x + k), and is good to 2e-16.
Expression scaled_erfc(const Expression& x) {
  constexpr double k = 3.75;
  constexpr double coefficients[] = {
      -2.9462427259082972e-09, 1.5071000399303965e-09,  3.4455363337475826e-08,
      -2.2903415188312586e-08, -2.556582652565054e-07,  2.7459201657560964e-07,
      1.6491604388007545e-06,  -3.2851712599087507e-06, -8.900193613117043e-06,
      3.7469483517529885e-05,  1.0592690116630962e-05,  -0.00034864610976091914,
      0.0007948233790318076,   0.0009863379242282507,   -0.012535880076011962,
      0.04911877863429992,     -0.13195540117629606,    0.2790620490325815,
      -0.49047029120773417,    0.7363189252217814,      -0.9587415766529094,
      1.091922909562789};
  const Expression inverse = 1 / (x + k), t = multiply_add(inverse, -2 * k, 1);
  Expression sum = coefficients[0];
  for (const double next : std::span(coefficients).subspan(1)) sum = multiply_add(sum, t, next);
  return sum * inverse;
}

// The rational series of J. A. C. Weideman, SIAM J. Numer. Anal. 31 (1994) 1497.
struct WeidemanSeries {
  static constexpr int terms = 36;

  double scale = std::sqrt(terms / std::numbers::sqrt2);
  std::array<double, terms> coefficients{};

  WeidemanSeries() {
    constexpr int points = 2 * terms;
    for (int n = 0; n < terms; ++n) {
      long double sum = 0;
      for (int k = 1 - points; k < points; ++k) {
        const long double angle = k * std::numbers::pi_v<long double> / points;
        const long double t = scale * std::tan(angle / 2);
        sum += std::exp(-t * t) * (scale * scale + t * t) * std::cos((n + 1) * angle);
      }
      coefficients[n] = static_cast<double>(sum / points);
    }
  }
};

ComplexExpression faddeeva(const Expression& x, const Expression& y) {
  static const WeidemanSeries series;
  const Expression shifted = series.scale + y, inverse_norm = 1 / (shifted * shifted + x * x);
  const ComplexExpression inverse{shifted * inverse_norm, x * inverse_norm};
  const ComplexExpression z = 2 * series.scale * inverse - 1;
  // The coefficients are real, so Goertzel's recurrence takes two real products for each.
  const Expression trace = 2 * z.real, determinant = -norm(z);
  Expression a = series.coefficients.end()[-1], b = series.coefficients.end()[-2];
  for (int n = WeidemanSeries::terms - 3; n >= 0; --n) {
    const Expression next = multiply_add(trace, a, b);
    b = multiply_add(determinant, std::exchange(a, next), series.coefficients[n]);
  }
  return ((a * z + b) * inverse + std::numbers::inv_sqrtpi) * inverse;
}

}  // namespace

Id expansion(Tape& tape, Opcode op, Id a, Id b) {
  const std::shared_ptr<Tape> borrowed(std::shared_ptr<Tape>(), &tape);
  const Expression x = Tape::handle(borrowed, a);
  if (op == Opcode::erfcx) return tape.copy(scaled_erfc(x));
  const ComplexExpression w = faddeeva(x, Tape::handle(borrowed, b));
  return tape.copy(op == Opcode::wofz_real ? w.real : w.imag);
}

ComplexExpression upper_wofz(const Expression& x, const Expression& y) {
  return {Tape::apply(Opcode::wofz_real, x, y), Tape::apply(Opcode::wofz_imag, x, y)};
}

// For large |z| the two terms of 2 i / sqrt(pi) - 2 z w cancel, so the asymptotic series is used.
ComplexExpression wofz_slope(const Expression& x, const Expression& y) {
  const ComplexExpression z{x, y},
      near = ComplexExpression{0, 2 * std::numbers::inv_sqrtpi} - 2 * (z * upper_wofz(x, y));
  const Expression is_far = norm(z) > 1e4;
  const ComplexExpression inverse = 1 / ComplexExpression{where(is_far, x, 1), y},
                          r = inverse * inverse;
  const ComplexExpression far = ComplexExpression{0, -std::numbers::inv_sqrtpi} * r *
                                (1 + r * (1.5 + r * (3.75 + r * 13.125)));
  return {where(is_far, far.real, near.real), where(is_far, far.imag, near.imag)};
}

}  // namespace knode::detail::expression
