#pragma once

#include <knode/fusion/detail/group.hpp>
#include <knode/fusion/detail/kernel.hpp>
#include <knode/graph/node.hpp>

namespace knode::detail::fusion {

/// Holds the kernels that compute a group and its derivatives. It takes the place of a node's
/// `forward` and `backward`, and works on a Frame that has the group's inputs and results.
class GroupRunner {
 public:
  struct Options {
    /// Each is false if the node has a kernel of its own for that direction.
    bool forward = true, backward = true;
    /// Whether the group's one result feeds only the objective, so that its adjoint is known from
    /// the start.
    bool is_final = false;
    /// For each input, whether this group is the only writer of its adjoint. Such an adjoint is not
    /// cleared first, and must be overwritten.
    std::vector<bool> overwrites;
    /// Returns the tag of a fault word for the first of a node's messages.
    std::function<std::uint64_t(int node, FaultMessages)> tag_of;
  };

  /// The frame tells which derivatives are needed, and gives the largest batch.
  GroupRunner(const ExecutionSpace& space, const Group& group, const Frame& frame, Options options);

  /// Returns whether `forward` also computes derivatives, and so must run before every `backward`.
  bool is_one_pass() const { return combined_.has_value(); }

  /// The group's checks have complete tags of their own, so the tag of `faults` must be 0.
  void forward(const Context& context, const Frame& frame, const FaultSink& faults);
  void backward(const Context& context, const Frame& frame);

 private:
  /// A kernel that gives the derivatives for some of the inputs.
  struct Pass {
    Kernel kernel;
    std::vector<int> wanted;
  };

  Code value_code() const;
  /// Appends the derivatives to the outputs. The seed is 1 if `unit_seed` is true, and otherwise
  /// the results' adjoints are further inputs.
  void add_derivatives(Code& code, std::span<const int> wanted, bool unit_seed) const;
  std::vector<std::vector<int>> split_into_passes(const std::vector<int>& wanted) const;

  void set_inputs(const Frame& frame, bool seeds);
  void add_adjoints(const Frame& frame, std::span<const int> wanted);
  ArrayRef derivative(std::size_t k, Index batch) const;
  void run(Kernel& kernel, const char* label, const Context& context, const Frame& frame,
           const FaultSink& faults = {});
  void run_on_events(Kernel& kernel, const Context& context, Call call, const EventAxis& events);

  const Group& group_;
  Options options_;
  std::optional<Kernel> value_;
  /// The kernel that gives the value and all derivatives in one pass. If `scaling_` exists, the
  /// derivatives are taken with a seed of 1. Those with respect to the scalar inputs `scaled_` then
  /// go to `derivatives_` first, and `scaling_` later multiplies them by the result's adjoint.
  std::optional<Pass> combined_;
  std::optional<Kernel> scaling_;
  std::vector<int> scaled_;
  Buffer derivatives_;
  std::vector<Pass> backward_;

  std::vector<Input> inputs_;  ///< of the next call
  std::vector<Output> outputs_;
};

}  // namespace knode::detail::fusion
