#pragma once

// One launch of a fused kernel, as the interpreters and the compiled form take it.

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
  /// If so, it has the sum of each item. If not, it has all axes of the kernel.
  bool is_sum;
  /// Whether the kernel adds to what is there.
  bool adds;
};

/// What a failed check records: the node and message of its fault's word, and the element of an
/// array with these axes.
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

  /// On a GPU, for each batch entry.
  Index warps() const { return ceil_div(tiling.items() * tiling.lanes, warp_size); }
  /// Whether neighbouring warps should have the same items of different entries, so that they share
  /// the loads of a large input.
  bool shares_inputs() const;
};

/// The forms of one kernel.
struct Programs {
  /// The outputs, and enough of the checks to tell whether any of them fails.
  expression::Program main;
  /// All checks, and the retried outputs. It runs only where `main` has met something unusual.
  expression::Program careful;
};

/// What Programs that are made for one kind of launch may assume.
struct Specialization {
  std::vector<bool> uniform_inputs;   ///< the same throughout the innermost loop
  std::vector<bool> retried_outputs;  ///< those that can be computed again, as in expression::Sink

  auto operator<=>(const Specialization&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Runs a kernel on a GPU without compiling it. `on_device` holds the instructions of both
/// programs.
void interpret(const Context& context, const Launch& launch, const Programs& programs,
               const expression::Instruction* on_device);

/// The most that a kernel can have. An input more than a node has is the seed of a derivative, and
/// an output more is the value.
struct KernelLimits {
  static constexpr int arrays = expression::ExpressionLimits::inputs + 1, registers = 1024;
};

}  // namespace knode::detail::fusion
