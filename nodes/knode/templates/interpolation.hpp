#pragma once

// How a nuisance parameter alpha changes a template, as in HistFactory. `low` and `high` are the
// variations at alpha = -1 and +1. All inputs broadcast as in NumPy, and at least one must be a
// Value. Both functions have two continuous derivatives in alpha.

#include <knode/graph/registry.hpp>

namespace knode {

/// Returns a factor, by HistFactory's code 4. It is high^alpha for alpha above 1, low^-alpha for
/// alpha below -1, and in between a polynomial that is 1 at 0. `low` and `high` must be positive.
Value normsys(const Operand& alpha, const Operand& low, const Operand& high);

/// Returns a shift to add to the nominal yields, by HistFactory's code 4p. Beyond -1 and +1 it
/// follows straight lines through the variations, and in between it is a polynomial that is 0 at 0.
Value histosys(const Operand& alpha, const Operand& low, const Operand& high,
               const Operand& nominal);

namespace detail::templates {
void add_interpolation_ops(Registry& registry);
}

}  // namespace knode
