#pragma once

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>
#include <knode/core/detail/event_axis.hpp>
#include <knode/core/number_array_ref.hpp>
#include <knode/graph/description.hpp>
#include <knode/graph/value.hpp>

#include <any>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace knode {

/// What a likelihood of weighted events computes. The last two serve to correct a fit's errors.
enum class Weighting {
  likelihood,
  anchor,  ///< the likelihood, for which it also remembers the point of the first batch entry
  scores   ///< a function whose Hessian at that point is the variance of the likelihood's gradient
};

/// The arrays that one call of a node works on. If any input has a batch, then all results and all
/// adjoints have one too.
struct Frame {
  std::vector<ConstArrayRef> in;
  std::vector<ArrayRef> out;
  /// The derivatives of the objective with respect to the inputs, which `backward` adds to. An
  /// adjoint that is not needed is null. The adjoints never overlap.
  std::vector<ArrayRef> in_adjoint;
  /// The derivatives of the objective with respect to the results.
  std::vector<ConstArrayRef> out_adjoint;
  /// What the node's `prepare` returned.
  std::any state;
  /// Whether `backward` is called after this call of `forward`.
  bool backward_follows = false;
  /// A counter that grows whenever one of the node's `constant_inputs` changes.
  Index constants_revision = 0;
  Weighting weighting = Weighting::likelihood;
};

/// A computation for Graph::add. Its `forward` and `backward` queue kernels on the context's
/// instance. They must not allocate, copy to the host or wait.
struct Node {
  using Step = std::function<void(const Context&, const Frame&)>;

  std::string op;  ///< for messages and pictures
  std::vector<Value> inputs;
  std::vector<Shape> outputs;
  Step forward;
  Step backward;  ///< empty if there is no derivative, or if the description gives it
  /// The positions of the inputs with respect to which `backward` has no derivative.
  std::vector<int> constant_inputs;
  /// Called once by each Evaluator, which keeps the result in Frame::state. It may allocate.
  std::function<std::any(const ExecutionSpace&, const Frame&)> prepare;
  /// False if the node's work cannot be captured in a CUDA graph.
  bool replayable = true;
  /// True if `forward` also prepares the derivative. It is then called before every `backward`.
  bool one_pass = false;
  /// True if `forward` reads Frame::weighting to choose what it computes.
  bool weighted = false;
  /// The factor that turns the first result into -2 ln L. Graph::minimize multiplies by it.
  double objective_scale = 1;
  /// Rewrites a fault that the node's kernels have recorded, to add what only the host knows.
  std::function<void(Fault&)> explain;
  /// The positions of the inputs in which the results are only piecewise smooth.
  std::vector<int> kinked_inputs;
  /// If the result is a bit matrix, this is its number of columns. The elements of the result are
  /// then words of 64 bits, and only a node that sets `takes_bits` can have it as an input.
  std::optional<Index> bit_columns;
  bool takes_bits = false;
  /// True if each element of the result is an element of an input, or a plain sum of such elements.
  /// Such a node keeps integers whole, and turns the variances of its inputs into those of its
  /// result.
  bool adds_elements = false;
  /// True if the node picks elements by comparing them, so that rounding can change which it picks.
  bool compares_elements = false;
  /// What the node computes, if an expression can say that. The node then needs neither `forward`
  /// nor `backward`. If it has them anyway, they are used where it is not fused with another node.
  std::optional<Description> description;
  /// Set if the node only converts its input to doubles. It is the type of the numbers in the
  /// input's memory.
  std::optional<NumberType> input_type;
  /// True if the results count as constants in a derivative, whatever the inputs depend on.
  bool stops_gradient = false;
  /// For knode's own use.
  std::optional<detail::EventAxis> events;
};

namespace detail::graph {

/// Returns input k, or a null array if the node was made without that input.
inline ConstArrayRef optional_input(const Frame& frame, std::size_t k) {
  return k < frame.in.size() ? frame.in[k] : ConstArrayRef();
}

}  // namespace detail::graph
}  // namespace knode
