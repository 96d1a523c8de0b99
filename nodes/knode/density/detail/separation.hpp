#pragma once

// An expression is often a polynomial in the free parameters, as the square of a sum of amplitudes
// is. Its coefficients are then a basis of functions that no fit changes.

#include <knode/density/detail/calculus.hpp>

namespace knode::detail::density {

/// The sum of the term over all points, from the sums of its basis, which are computed only once.
/// It is empty if the term is no such polynomial, or if the points are too few for that to pay.
std::optional<Expression> sum_by_basis(Calculus& calculus, const Expression& term, Points& points);

/// If the expression is linear in the parameters, it is rewritten with one product for each
/// function of its basis. An Evaluator can then keep those functions as columns.
Expression in_basis(const Calculus& calculus, const Expression& expression);

/// The sum over some categories of a discrete variable. Factors that do not depend on it are taken
/// out first, so a term that is odd in a tag drops out.
Expression sum_over_categories(Calculus& calculus, const Expression& expression, Variable variable,
                               const std::vector<double>& categories);

/// The places where comparisons, `abs`, `min` and `max` of straight lines in x switch, and the
/// edges of tables that x is looked up in. A divisor that is the square of such a line plus
/// something else, as in a Breit-Wigner, gives a peak.
Features kinks_of(Calculus& calculus, const Expression& expression, Variable x);

}  // namespace knode::detail::density
