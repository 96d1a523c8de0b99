#pragma once

// An expression is often a polynomial in the free parameters, as the square of a sum of amplitudes
// is. Its coefficients are then a basis of functions that no fit changes.

#include <knode/density/detail/calculus.hpp>

namespace knode::detail::density {

/// Returns the sum of the term over all points, expressed by the sums of its basis functions, which
/// are computed only once. The result is empty if the term is not such a polynomial, or if there
/// are too few points to gain anything.
std::optional<Expression> sum_by_basis(Calculus& calculus, const Expression& term, Points& points);

/// Rewrites an expression that is linear in the parameters, with one product for each function of
/// its basis. An Evaluator can then cache those functions as columns. Any other expression is
/// returned as it is.
Expression in_basis(const Calculus& calculus, const Expression& expression);

/// Returns the sum over some categories of a discrete variable. Factors that do not depend on the
/// variable are taken out first, so a term that is odd in a flavour tag drops out.
Expression sum_over_categories(Calculus& calculus, const Expression& expression, Variable variable,
                               const std::vector<double>& categories);

/// Finds the features of an expression along x. The kinks are the places where comparisons, `abs`,
/// `min` and `max` of straight lines in x switch, and the edges of tables in which x is looked up.
/// A divisor that is the square of such a line plus another term, as in a Breit-Wigner, gives a
/// peak.
Features kinks_of(Calculus& calculus, const Expression& expression, Variable x);

}  // namespace knode::detail::density
