#pragma once

// Complex numbers in expressions, as pairs of real ones. The names are those of std::complex.

#include <knode/expression/functions.hpp>

namespace knode {

struct ComplexExpression {
  Expression real, imag;
};

ComplexExpression operator-(const ComplexExpression& a);
ComplexExpression operator+(const ComplexExpression& a, const ComplexExpression& b);
ComplexExpression operator-(const ComplexExpression& a, const ComplexExpression& b);
ComplexExpression operator*(const ComplexExpression& a, const ComplexExpression& b);
ComplexExpression operator/(const ComplexExpression& a, const ComplexExpression& b);

ComplexExpression operator+(const ComplexExpression& a, const Expression& b);
ComplexExpression operator-(const ComplexExpression& a, const Expression& b);
ComplexExpression operator*(const ComplexExpression& a, const Expression& b);
ComplexExpression operator/(const ComplexExpression& a, const Expression& b);

ComplexExpression operator+(const Expression& a, const ComplexExpression& b);
ComplexExpression operator-(const Expression& a, const ComplexExpression& b);
ComplexExpression operator*(const Expression& a, const ComplexExpression& b);
ComplexExpression operator/(const Expression& a, const ComplexExpression& b);

/// Returns magnitude * exp(i phase).
ComplexExpression polar(const Expression& magnitude, const Expression& phase);
ComplexExpression conj(const ComplexExpression& z);
/// Returns the square of the magnitude.
Expression norm(const ComplexExpression& z);
Expression abs(const ComplexExpression& z);
/// Returns the phase, from -pi to pi.
Expression arg(const ComplexExpression& z);

/// The square root, the logarithm and the power have their branch cut along the negative real axis.
/// On the cut itself, they take the value from above it.
ComplexExpression exp(const ComplexExpression& z);
ComplexExpression log(const ComplexExpression& z);
ComplexExpression sqrt(const ComplexExpression& z);
ComplexExpression pow(const ComplexExpression& z, const ComplexExpression& exponent);

/// Returns Faddeeva's function exp(-z^2) erfc(-i z). On the real axis and above it, the error is
/// below 1e-13 of the function's magnitude.
ComplexExpression wofz(const ComplexExpression& z);

}  // namespace knode
