#pragma once

// The functions that a formula can call.

#include <knode/expression/complex.hpp>
#include <knode/expression/detail/tape.hpp>

namespace knode::detail::expression {

/// A part of a formula, which may be real or complex.
struct Number {
  Expression real;
  std::optional<Expression> imag;

  Number(Expression real = 0) : real(std::move(real)) {}
  Number(const ComplexExpression& z) : real(z.real), imag(z.imag) {}
  ComplexExpression complex() const { return {real, imag.value_or(0)}; }
};

struct FormulaFunction {
  int arguments;
  /// It throws an InputError if the arguments do not suit it.
  std::function<Number(std::span<const Number>)> call;
};

const std::map<std::string, FormulaFunction, std::less<>>& formula_functions();

/// The operation of real numbers, or its complex form. It throws an InputError if there is none.
Number apply(Opcode op, const Number& a, const Number& b = {}, const Number& c = {});

}  // namespace knode::detail::expression
