#pragma once

// Piecewise polynomials that stand for functions which are costly to compute.

#include <knode/density/detail/calculus.hpp>

namespace knode::detail::density {

struct TableSize {
  int cells, order;
};

/// Returns the number of cells of this width that cover a length, as a power of 2 from `least` to
/// `most`. If the width is not known, the result is 4 * least.
int cells_for(double length, std::optional<double> width, int least, int most);

/// Tabulates a function of x in equal cells, and returns its lookup at `at`. The function may also
/// depend on the `discrete` variables, and `function` returns it for each combination of their
/// categories.
Expression tabulate(Calculus& calculus,
                    const std::function<Expression(const Assignment&)>& function,
                    const Variables& discrete, Variable x, const Interval& range,
                    const TableSize& size, const Expression& at);

/// Does the same for an expression. An expression that depends on another continuous variable is
/// not tabulated, but evaluated at `at`.
Expression tabulate(Calculus& calculus, const Expression& function, Variable x,
                    const Interval& range, const TableSize& size, const Expression& at);

/// Tabulates a function of the quadrature's variable alone, with one cell for each panel.
Expression tabulate_on_panels(Calculus& calculus, const Expression& function,
                              const Quadrature& quadrature);

}  // namespace knode::detail::density
