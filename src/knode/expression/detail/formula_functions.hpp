#pragma once

// The functions that a formula can call.

#include <knode/expression/complex.hpp>
#include <knode/expression/detail/tape.hpp>

namespace knode::detail::expression {

/// The value of a part of a formula, which may be real or complex.
struct Number {
  Expression real;
  std::optional<Expression> imag;

  Number(Expression real = 0) : real(std::move(real)) {}
  Number(const ComplexExpression& z) : real(z.real), imag(z.imag) {}
  ComplexExpression complex() const { return {real, imag.value_or(0)}; }
};

struct FormulaFunction {
  int arguments;
  /// Throws an InputError if the arguments are not valid for the function.
  std::function<Number(std::span<const Number>)> call;
};

const std::map<std::string, FormulaFunction, std::less<>>& formula_functions();

/// Applies an operation, in its complex form if an operand is complex. Throws an InputError if the
/// operation has no such form.
Number apply(Opcode op, const Number& a, const Number& b = {}, const Number& c = {});

}  // namespace knode::detail::expression
