#include <knode/core/detail/text.hpp>
#include <knode/expression/amplitudes.hpp>
#include <knode/expression/detail/formula_functions.hpp>

#include <cmath>

namespace knode::detail::expression {
namespace {

using Numbers = std::span<const Number>;
using Reals = std::vector<Expression>;
using Table = std::map<std::string, FormulaFunction, std::less<>>;

const Expression& real_only(const Number& number) {
  require(
      !number.imag,
      "it needs a real number, but gets a complex one; take real(), imag(), abs() or abs2() of it");
  return number.real;
}

FormulaFunction of_reals(int arguments, Number (*function)(const Reals&)) {
  return {arguments, [function](Numbers given) {
            Reals reals;
            for (const Number& number : given) reals.push_back(real_only(number));
            return function(reals);
          }};
}

// Anything but a small whole number gives a spin that the amplitudes refuse.
int spin_of(const Expression& given) {
  const double spin = known(given).value_or(-1);
  return spin == std::floor(spin) && std::abs(spin) < 100 ? static_cast<int>(spin) : -1;
}

void add_complex_functions(Table& all) {
  all["real"] = {1, [](Numbers x) { return x[0].real; }};
  all["imag"] = {1, [](Numbers x) { return x[0].complex().imag; }};
  all["conj"] = {1, [](Numbers x) { return x[0].imag ? conj(x[0].complex()) : x[0]; }};
  all["abs2"] = {1, [](Numbers x) { return norm(x[0].complex()); }};
  all["arg"] = {1, [](Numbers x) { return arg(x[0].complex()); }};
  all["wofz"] = {1, [](Numbers x) { return wofz(x[0].complex()); }};
  all["complex"] = of_reals(2, [](const Reals& x) -> Number {
    return ComplexExpression{x[0], x[1]};
  });
  all["polar"] = of_reals(2, [](const Reals& x) -> Number { return polar(x[0], x[1]); });
}

void add_amplitudes(Table& all) {
  using namespace amplitude;
  all["breakup_momentum"] =
      of_reals(3, [](const Reals& x) -> Number { return breakup_momentum(x[0], x[1], x[2]); });
  all["barrier_factor"] = of_reals(
      4, [](const Reals& x) -> Number { return barrier_factor(x[0], x[1], spin_of(x[2]), x[3]); });
  all["relativistic_breit_wigner"] = of_reals(7, [](const Reals& x) -> Number {
    return relativistic_breit_wigner(x[0], x[1], x[2], x[3], x[4], spin_of(x[5]), x[6]);
  });
  all["flatte"] = of_reals(8, [](const Reals& x) -> Number {
    return flatte(x[0], x[1], {{x[2], x[3], x[4]}, {x[5], x[6], x[7]}});
  });
  all["spin_factor"] = of_reals(7, [](const Reals& x) -> Number {
    return spin_factor(x[0], x[1], spin_of(x[2]), {x[3], x[4], x[5], x[6]});
  });
  all["in_phase_space"] = of_reals(6, [](const Reals& x) -> Number {
    return in_phase_space(x[0], x[1], {x[2], x[3], x[4], x[5]});
  });
}

Table make_functions() {
  using enum Opcode;
  Table all;
  for (const Opcode op : {abs, sign, floor,  sqrt, exp,   expm1, log,  log1p, log2,  log10, sin,
                          cos, tan,  asin,   acos, atan,  sinh,  cosh, tanh,  asinh, acosh, atanh,
                          erf, erfc, lgamma, pow,  atan2, hypot, min,  max,   where}) {
    all[std::string(operation(op).name)] = {operation(op).operands, [op](Numbers given) {
                                              std::vector x(given.begin(), given.end());
                                              x.resize(3);
                                              return apply(op, x[0], x[1], x[2]);
                                            }};
  }
  all["ln"] = all["log"];
  all["erfcx"] = of_reals(1, [](const Reals& x) -> Number { return knode::erfcx(x[0]); });
  add_complex_functions(all);
  add_amplitudes(all);
  return all;
}

}  // namespace

const Table& formula_functions() {
  static const Table table = make_functions();
  return table;
}

Number apply(Opcode op, const Number& a, const Number& b, const Number& c) {
  const ComplexExpression x = a.complex(), y = b.complex(), z = c.complex();
  switch (a.imag || b.imag || c.imag ? op : Opcode::constant) {
    case Opcode::negate:
      return -x;
    case Opcode::add:
      return x + y;
    case Opcode::subtract:
      return x - y;
    case Opcode::multiply:
      return x * y;
    case Opcode::divide:
      return a.imag ? x / y : a.real / y;
    case Opcode::pow:
      return pow(x, y);
    case Opcode::abs:
      return abs(x);
    case Opcode::sqrt:
      return sqrt(x);
    case Opcode::exp:
      return exp(x);
    case Opcode::log:
      return log(x);
    case Opcode::where:
      return ComplexExpression{where(real_only(a), y.real, z.real), where(a.real, y.imag, z.imag)};
    default:
      return Tape::apply(op, real_only(a), real_only(b), real_only(c));
  }
}

}  // namespace knode::detail::expression
