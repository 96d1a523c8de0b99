#include <knode/expression/complex.hpp>
#include <knode/expression/detail/macros.hpp>

#include <cmath>

namespace knode {
namespace {

using Complex = ComplexExpression;
using detail::expression::known;

// These helpers add no terms for a part that is the constant 0, as in the product of 1j and a real
// number.
Expression times(const Expression& a, const Expression& b) {
  return known(a) == 0 || known(b) == 0 ? 0 : a * b;
}

Expression plus(const Expression& a, const Expression& b) {
  return known(a) == 0 ? b : known(b) == 0 ? a : a + b;
}

Expression minus(const Expression& a, const Expression& b) {
  return known(b) == 0 ? a : known(a) == 0 ? -b : a - b;
}

Complex integer_power(const Complex& z, int exponent) {
  if (exponent < 0) return 1 / integer_power(z, -exponent);
  if (exponent <= 1) return exponent == 1 ? z : Complex{1, 0};
  const Complex half = integer_power(z, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * z;
}

}  // namespace

Complex operator-(const Complex& a) { return {-a.real, -a.imag}; }
Complex operator+(const Complex& a, const Complex& b) {
  return {plus(a.real, b.real), plus(a.imag, b.imag)};
}
Complex operator-(const Complex& a, const Complex& b) {
  return {minus(a.real, b.real), minus(a.imag, b.imag)};
}
Complex operator*(const Complex& a, const Complex& b) {
  return {minus(times(a.real, b.real), times(a.imag, b.imag)),
          plus(times(a.real, b.imag), times(a.imag, b.real))};
}
Complex operator/(const Complex& a, const Complex& b) {
  return known(b.imag) == 0 ? a / b.real : a * conj(b) / norm(b);
}

Complex operator+(const Complex& a, const Expression& b) { return a + Complex{b, 0}; }
Complex operator-(const Complex& a, const Expression& b) { return a - Complex{b, 0}; }
Complex operator*(const Complex& a, const Expression& b) { return a * Complex{b, 0}; }
Complex operator/(const Complex& a, const Expression& b) { return a * (1 / b); }

Complex operator+(const Expression& a, const Complex& b) { return Complex{a, 0} + b; }
Complex operator-(const Expression& a, const Complex& b) { return Complex{a, 0} - b; }
Complex operator*(const Expression& a, const Complex& b) { return Complex{a, 0} * b; }
Complex operator/(const Expression& a, const Complex& b) { return a / norm(b) * conj(b); }

Complex polar(const Expression& magnitude, const Expression& phase) {
  return magnitude * Complex{cos(phase), sin(phase)};
}

Complex conj(const Complex& z) { return {z.real, minus(0, z.imag)}; }
Expression norm(const Complex& z) { return plus(z.real * z.real, z.imag * z.imag); }
Expression abs(const Complex& z) { return sqrt(norm(z)); }
// Adding 0 turns -0 into 0, which lies above the cut.
Expression arg(const Complex& z) { return atan2(z.imag + 0.0, z.real); }

Complex exp(const Complex& z) { return polar(exp(z.real), z.imag); }
Complex log(const Complex& z) { return {log(hypot(z.real, z.imag)), arg(z)}; }

// The larger part is a sum without cancellation, and the smaller part follows from it.
Complex sqrt(const Complex& z) {
  const Expression is_left = z.real < 0, side = where(z.imag < 0, -1, 1);
  const Expression larger = sqrt((hypot(z.real, z.imag) + where(is_left, -z.real, z.real)) / 2);
  const Expression smaller = where(larger, z.imag / (2 * larger), 0);
  return {where(is_left, side * smaller, larger), where(is_left, side * larger, smaller)};
}

Complex pow(const Complex& z, const Complex& exponent) {
  const std::optional<double> n = known(exponent.imag) == 0 ? known(exponent.real) : std::nullopt;
  if (n == 0.5) return sqrt(z);
  if (n && *n == std::floor(*n) && std::abs(*n) <= 16)
    return integer_power(z, static_cast<int>(*n));
  return exp(exponent * log(z));
}

// Below the real axis, w(z) is 2 exp(-z^2) - w(-z).
Complex wofz(const Complex& z) {
  const Expression is_below = z.imag < 0, side = where(is_below, -1, 1);
  const Complex mirrored = detail::expression::upper_wofz(side * z.real, side * z.imag);
  const Complex below{where(is_below, z.real, 0), where(is_below, z.imag, 0)};
  return side * mirrored + 2 * is_below * exp(-(below * below));
}

}  // namespace knode
