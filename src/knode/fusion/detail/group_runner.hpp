#pragma once

#include <knode/fusion/detail/group.hpp>
#include <knode/fusion/detail/kernel.hpp>
#include <knode/graph/node.hpp>

namespace knode::detail::fusion {

/// The kernels that compute a group and its derivatives. It takes the place of a node's `forward`
/// and `backward`, on a Frame that has the group's inputs and results.
class GroupRunner {
 public:
  struct Options {
    /// False if the node has a kernel of its own for that.
    bool forward = true, backward = true;
    /// Whether its one result feeds only the objective, so that its adjoint is known from the
    /// start.
    bool is_final = false;
    /// For each input: whether nothing else adds to its adjoint, which is then not cleared first.
    std::vector<bool> overwrites;
    /// The tag of a fault's word for the first of a node's messages.
    std::function<std::uint64_t(int node, FaultMessages)> tag_of;
  };

  /// The frame tells which derivatives are wanted, and the largest batch.
  GroupRunner(const ExecutionSpace& space, const Group& group, const Frame& frame, Options options);

  /// Whether `forward` also works out derivatives, and so must come before every `backward`.
  bool is_one_pass() const { return combined_.has_value(); }

  /// The tags of its faults are complete, so `faults` must have none.
  void forward(const Context& context, const Frame& frame, const FaultSink& faults);
  void backward(const Context& context, const Frame& frame);

 private:
  /// A kernel that gives the derivatives for some of the inputs.
  struct Pass {
    Kernel kernel;
    std::vector<int> wanted;
  };

  Code value_code() const;
  /// With a seed of 1, or else with the results' adjoints as further inputs.
  void add_derivatives(Code& code, std::span<const int> wanted, bool unit_seed) const;
  std::vector<std::vector<int>> share_out(const std::vector<int>& wanted) const;

  void set_inputs(const Frame& frame, bool seeds);
  void add_adjoints(const Frame& frame, std::span<const int> wanted);
  ArrayRef derivative(std::size_t k, Index batch) const;
  void run(Kernel& kernel, const char* label, const Context& context, const Frame& frame,
           const FaultSink& faults = {});
  void run_on_events(Kernel& kernel, const Context& context, Call call, const EventAxis& events);

  const Group& group_;
  Options options_;
  std::optional<Kernel> value_;
  /// The value and all derivatives. If `scaling_` is there, they are taken with a seed of 1. Those
  /// of the scalars, which are the inputs `scaled_`, go to `derivatives_` at first, and it
  /// multiplies them by the result's adjoint.
  std::optional<Pass> combined_;
  std::optional<Kernel> scaling_;
  std::vector<int> scaled_;
  Buffer derivatives_;
  std::vector<Pass> backward_;

  std::vector<Input> inputs_;  ///< of the next call
  std::vector<Output> outputs_;
};

}  // namespace knode::detail::fusion
