#pragma once

#include <knode/fusion/detail/launch.hpp>

#include <map>
#include <memory>
#include <string>

namespace knode::detail::fusion {

class CompiledKernel;
class VectorKernel;

struct Check {
  expression::Id term;
  /// If true, the term must be finite. If false, the term is a condition, and must not be 0.
  bool finite;
  FaultSite site;
};

/// What a kernel computes at each point of its grid.
struct Code {
  expression::Tape tape;
  std::vector<expression::Id> outputs;
  std::vector<Check> checks;
};

/// An output's term is summed along those axes of the kernel that the output lacks.
struct Output {
  ArrayRef data;
  Axes axes;
  bool adds = false;
};

struct Call {
  const char* label;
  Grid grid;
  Axes axes;  ///< the axes that the kernel runs over
  Index batch;
  std::span<const Input> inputs;
  std::span<const Output> outputs;
  FaultSink faults;
  /// Unless it is 0, an output that is a sum gets one partial sum for each run of this many
  /// elements.
  Index partial_length = 0;
  /// Whether an output may be one of the inputs.
  bool in_place = false;
};

/// A fused kernel. It is interpreted, or on CUDA compiled for the shapes that it is called with.
/// Both forms add in the same order.
class Kernel {
 public:
  Kernel(const ExecutionSpace& space, Code code);

  /// Runs the kernel. A dry run starts the compilation, and the first real run waits for it.
  /// Several threads may call this at once.
  void run(const Context& context, const Call& call);

  /// Returns the CUDA source that is compiled for this call.
  std::string source(const Call& call) const;

 private:
  /// Without a specialization, this returns the programs for the GPU's interpreter. With one, it
  /// returns programs in which no register is reused.
  Programs make_programs(const Specialization* specialization) const;
  std::string source(const Launch& launch) const;
  CompiledKernel* compiled_for(const Launch& launch, Compilation compilation, Workspace* workspace);
  bool run_compiled(const Context& context, const Launch& launch);
  void execute(const Context& context, const Launch& launch, bool in_place);

  Code code_;
  Compilation from_environment_;
  Programs programs_;
  Buffer memory_;
  const expression::Instruction* instructions_ = nullptr;
  const FaultSite* sites_ = nullptr;
  std::map<std::vector<Index>, std::shared_ptr<CompiledKernel>> compiled_;  ///< by `signature`
  std::map<Specialization, std::shared_ptr<VectorKernel>> vectorized_;
};

}  // namespace knode::detail::fusion
