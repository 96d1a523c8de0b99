#pragma once

#include <knode/fusion/detail/launch.hpp>
#include <knode/fusion/detail/vector_program.hpp>

namespace knode::detail::fusion {

/// A fused kernel on a CPU. Each instruction is a vector loop over a tile of elements that lies in
/// the first-level cache.
class VectorKernel {
 public:
  static Specialization specialization(const Launch& launch);

  /// The kernel can run any launch that has the specialization with which the programs were made.
  explicit VectorKernel(const Programs& programs)
      : main(programs.main), careful(programs.careful) {}

  void launch(const Context& context, const Launch& launch) const;

  const VectorProgram main, careful;
};

}  // namespace knode::detail::fusion
