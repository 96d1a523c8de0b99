#pragma once

// Concatenates many short arrays, such as all the parameters of a model. A contraction for each
// array would take far longer to plan than to run.

#include <knode/graph/node.hpp>

namespace knode::detail::arrays {

/// An input of a node whose elements lie side by side in the node's result.
struct ShortPart {
  static constexpr Index longest = 64;

  Index input, start, size;
};

void join_parts(const Context& context, const Frame& frame, std::span<const ShortPart> parts);
/// Adds each part of the result's adjoint to the adjoint of its input.
void split_adjoint(const Context& context, const Frame& frame, std::span<const ShortPart> parts);

}  // namespace knode::detail::arrays
