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
  anchor,  ///< the likelihood too, and it remembers the point of the first batch entry
  scores   ///< a function whose Hessian at that point is the variance of the likelihood's gradient
};

/// The arrays that one call of a node works on. If any input has a batch, so have all results
/// and all adjoints.
struct Frame {
  std::vector<ConstArrayRef> in;
  std::vector<ArrayRef> out;
  /// d objective / d in, which `backward` adds to; null where it is not wanted. They never overlap.
  std::vector<ArrayRef> in_adjoint;
  /// d objective / d out.
  std::vector<ConstArrayRef> out_adjoint;
  /// What the node's `prepare` returned.
  std::any state;
  /// Whether `backward` is called after this call of `forward`.
  bool backward_follows = false;
  /// Grows whenever one of the node's `constant_inputs` changes.
  Index constants_revision = 0;
  Weighting weighting = Weighting::likelihood;
};

/// A computation for Graph::add. Its functions put kernels on the context's instance; they do not
/// allocate, copy to the host or wait.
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
  /// False if its work cannot be captured in a CUDA graph.
  bool replayable = true;
  /// True if `forward` also prepares the derivative. It is then called before every `backward`.
  bool one_pass = false;
  /// True if `forward` reads Frame::weighting to choose what it computes.
  bool weighted = false;
  /// What turns its first result into -2 ln L, and so its weight in an objective.
  double objective_scale = 1;
  /// Rewrites a fault that its kernels recorded, with what only the host knows.
  std::function<void(Fault&)> explain;
  /// The positions of the inputs in which its results are only piecewise smooth.
  std::vector<int> kinked_inputs;
  /// If its result is a bit matrix, the number of columns. Its elements are then words of 64 bits,
  /// and no node can have it as an input unless that `takes_bits`.
  std::optional<Index> bit_columns;
  bool takes_bits = false;
  /// True if each element of its result is an element of an input, or a plain sum of some. Such a
  /// node keeps integers whole, and turns the variances of its inputs into those of its result.
  bool adds_elements = false;
  /// True if it picks elements by comparing them, so that a rounding can change which it picks.
  bool compares_elements = false;
  /// What it computes, if an expression can say that. It then needs neither `forward` nor
  /// `backward`. If it has them, they are used where it is fused with no other node.
  std::optional<Description> description;
  /// Set if the node only converts its input, whose memory holds numbers of this type, to doubles.
  std::optional<NumberType> input_type;
  /// True if its results count as constants in a derivative, whatever its inputs depend on.
  bool stops_gradient = false;
  /// For knode's own use.
  std::optional<detail::EventAxis> events;
};

namespace detail::graph {

/// Input k, or null if the node was made without it.
inline ConstArrayRef optional_input(const Frame& frame, std::size_t k) {
  return k < frame.in.size() ? frame.in[k] : ConstArrayRef();
}

}  // namespace detail::graph
}  // namespace knode
