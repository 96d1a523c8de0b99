#pragma once

// Piecewise polynomials that stand for functions which are costly to compute.

#include <knode/density/detail/calculus.hpp>

namespace knode::detail::density {

struct TableSize {
  int cells, order;
};

/// How many cells of this width cover a length: a power of 2 from `least` to `most`. A width that
/// is not known gives four times the least number.
int cells_for(double length, std::optional<double> width, int least, int most);

/// A function of x in equal cells, looked up at `at`. The function may also depend on these
/// discrete variables, and `function` gives it for each combination of their categories.
Expression tabulate(Calculus& calculus,
                    const std::function<Expression(const Assignment&)>& function,
                    const Variables& discrete, Variable x, const Interval& range,
                    const TableSize& size, const Expression& at);

/// The same for an expression. If it depends on another continuous variable, it is not tabulated.
Expression tabulate(Calculus& calculus, const Expression& function, Variable x,
                    const Interval& range, const TableSize& size, const Expression& at);

/// A function of the quadrature's variable alone, with a cell for each of its panels.
Expression tabulate_on_panels(Calculus& calculus, const Expression& function,
                              const Quadrature& quadrature);

}  // namespace knode::detail::density
