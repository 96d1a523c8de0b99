#pragma once

// One launch of a fused kernel, in the form that the interpreters and the compiled code take.

#include <knode/core/context.hpp>
#include <knode/core/detail/batched.hpp>
#include <knode/expression/detail/program.hpp>
#include <knode/fusion/detail/tiling.hpp>

namespace knode::detail::fusion {

struct Input {
  Source data;
  Axes axes;
};

/// Where a kernel leaves one of its outputs.
struct Destination {
  Target data;
  /// If true, `data` gets the sum of each work item. If false, it has all axes of the kernel.
  bool is_sum;
  /// Whether the kernel adds to what is already there.
  bool adds;
};

/// Says what a failed check records. `tag` has the node and the message of the fault word, and the
/// element is counted in an array with these `axes`.
struct FaultSite {
  std::uint64_t tag, axes;
};

struct Launch {
  const char* label;
  Tiling tiling;
  Index batch;
  std::span<const Input> inputs;
  std::span<const Destination> outputs;
  FaultSink faults;
  const FaultSite* sites;  ///< on the device, one for each check

  /// Returns the number of warps that one batch entry takes on a GPU.
  Index warps() const { return ceil_div(tiling.items() * tiling.lanes, warp_size); }
  /// Returns whether neighbouring warps should take the same items of different entries, so that
  /// they share the loads of a large input.
  bool shares_inputs() const;
};

/// The two programs of one kernel.
struct Programs {
  /// The fast path. It computes the outputs, and enough of the checks to tell whether any check
  /// fails.
  expression::Program main;
  /// The slow path. It computes all checks and the retried outputs, and runs only where `main` has
  /// met something unusual.
  expression::Program careful;
};

/// The assumptions that Programs may make if they are specialised for one kind of launch.
struct Specialization {
  std::vector<bool> uniform_inputs;   ///< those that are the same throughout the innermost loop
  std::vector<bool> retried_outputs;  ///< those that can be computed again, as in expression::Sink

  auto operator<=>(const Specialization&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Runs a kernel on a GPU without compiling it. `on_device` holds the instructions of both
/// programs.
void interpret(const Context& context, const Launch& launch, const Programs& programs,
               const expression::Instruction* on_device);

/// The limits of a kernel. It can have one array more than a node has inputs: the extra input is
/// the seed of a derivative, and the extra output is the value.
struct KernelLimits {
  static constexpr int arrays = expression::ExpressionLimits::inputs + 1, registers = 1024;
};

}  // namespace knode::detail::fusion
