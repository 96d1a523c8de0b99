#include <knode/arrays/detail/expression.hpp>

#include <numbers>
#include <optional>

namespace knode::detail::arrays {
namespace {

using Id = Expression::Id;
using enum Opcode;

// The derivative of term `y` with respect to its first or second operand; empty where it is 0.
std::optional<Id> partial(Expression& e, Id y, bool second) {
  const Expression::Term term = e.terms()[y];
  const Id a = term.a, b = term.b;
  const auto n = [&](double value) { return e.number(value); };
  const auto inverse = [&](Id x) { return e.make(divide, n(1), x); };
  const auto square = [&](Id x) { return e.make(multiply, x, x); };
  const auto arc = [&] { return e.make(sqrt, e.make(subtract, n(1), square(a))); };
  const auto bell = [&] { return e.make(exp, e.make(negate, square(a))); };
  switch (term.op) {
    case negate:
      return n(-1);
    case abs:
      return e.make(sign, a);
    case sqrt:
      return e.make(divide, n(0.5), y);
    case exp:
      return y;
    case expm1:
      return e.make(exp, a);
    case log:
      return inverse(a);
    case log1p:
      return inverse(e.make(add, n(1), a));
    case log2:
      return e.make(divide, n(std::numbers::log2e), a);
    case log10:
      return e.make(divide, n(std::numbers::log10e), a);
    case sin:
      return e.make(cos, a);
    case cos:
      return e.make(negate, e.make(sin, a));
    case tan:
      return e.make(add, n(1), square(y));
    case asin:
      return inverse(arc());
    case acos:
      return e.make(divide, n(-1), arc());
    case atan:
      return inverse(e.make(add, n(1), square(a)));
    case sinh:
      return e.make(cosh, a);
    case cosh:
      return e.make(sinh, a);
    case tanh:
      return inverse(square(e.make(cosh, a)));
    case erf:
      return e.make(multiply, n(2 * std::numbers::inv_sqrtpi), bell());
    case erfc:
      return e.make(multiply, n(-2 * std::numbers::inv_sqrtpi), bell());
    case lgamma:
      return e.make(digamma, a);
    case add:
      return n(1);
    case subtract:
      return n(second ? -1 : 1);
    case multiply:
    case gate:
      return second ? a : b;
    case divide:
      return second ? e.make(negate, e.make(multiply, y, inverse(b))) : inverse(b);
    case power:
      return second ? e.make(gate, y, e.make(log, a))
                    : e.make(gate, b, e.make(power, a, e.make(subtract, b, n(1))));
    case atan2:
      return e.make(divide, second ? e.make(negate, a) : b, e.make(add, square(a), square(b)));
    case min:
      return second ? e.make(less, b, a) : e.make(less_equal, a, b);
    case max:
      return second ? e.make(less, a, b) : e.make(less_equal, b, a);
    default:
      return std::nullopt;
  }
}

}  // namespace

// Reverse mode. The chain rule multiplies with `gate`, so that a branch of `where` that is not
// taken, or sqrt(p * x) at x = 0, gives 0 and not NaN.
Expression differentiate(const ParsedFormula& formula, const std::vector<bool>& wanted) {
  Expression e = formula.expression;
  std::vector<bool> active;
  for (const Expression::Term& term : e.terms()) {
    const int operands = operand_count(term.op);
    active.push_back((term.op == load && wanted[term.slot]) || (operands > 0 && active[term.a]) ||
                     (operands > 1 && active[term.b]));
  }

  std::vector<std::optional<Id>> adjoints(active.size());
  adjoints[formula.root] = e.load(static_cast<int>(formula.names.size()));
  for (Id t = static_cast<Id>(active.size()) - 1; t >= 0; --t) {
    if (!active[t]) continue;
    const Expression::Term term = e.terms()[t];
    const std::optional<Id> seed = adjoints[t];
    if (term.op == load) e.emit(term.slot, seed ? *seed : e.number(0));
    for (int k = 0; seed && k < operand_count(term.op); ++k) {
      const Id operand = k == 0 ? term.a : term.b;
      const std::optional<Id> factor = active[operand] ? partial(e, t, k == 1) : std::nullopt;
      if (!factor) continue;
      const Id share = e.make(gate, *seed, *factor);
      std::optional<Id>& total = adjoints[operand];
      total = total ? e.make(add, *total, share) : share;
    }
  }
  return e;
}

}  // namespace knode::detail::arrays
