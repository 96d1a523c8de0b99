#pragma once

#include <knode/pdf/detail/plan.hpp>

namespace knode::detail::pdf {

/// A function that returns the largest value that a scalar has at any of the true parameter points
/// from which toys are drawn.
using Largest = std::function<double(const Value&)>;

/// Adds a node that computes the Asimov data of a model. The node has a port for each observable,
/// with the points of a quadrature rule. Its last port has the number of events that each point
/// stands for. A model that is not extended expects `fitted` events in its sub-ranges.
Value add_asimov_data(const std::shared_ptr<const Plan>& plan, const Value& fitted,
                      const Largest& largest);

}  // namespace knode::detail::pdf
