#pragma once

// How a contraction is cut into blocks.

#include <knode/core/detail/contraction.hpp>

namespace knode::detail {

struct ContractionPlan {
  const double* a;
  const double* b;
  double* target;
  Index a_entry, b_entry, target_entry;  ///< strides from one batch entry to the next
  Index outputs, terms;
  /// The number of terms of one output that a block adds up. Chunk c is stored at
  /// target + c * outputs.
  Index chunk;
  Index chunks;     ///< more than 1 only if the target is scratch memory for partial sums
  Index blocks;     ///< for one batch entry
  Index end_block;  ///< the first block of the launch after this contraction's blocks
  int block_outputs;
  std::uint8_t first_axis, kept, summed;  ///< its axes in the launch's list, the kept ones first
  bool along;  ///< whether the terms of one output are adjacent in memory
  bool accumulate;
};

/// A contraction with its axes merged and sorted, before it is given its place in a launch.
struct PlannedContraction {
  ContractionPlan plan;
  std::array<Axis, Shape::max_rank + 1> axes;
  Index batch;

  explicit PlannedContraction(const Contraction& contraction);

  /// Returns the number of doubles that the partial sums need, or 0 if one pass is enough.
  Index partial_size() const { return plan.chunks > 1 ? batch * plan.chunks * plan.outputs : 0; }
  /// Makes this contraction write partial sums, and returns the second pass that adds them up.
  PlannedContraction split(double* partials);

 private:
  void cut(bool allow_chunks);
};

}  // namespace knode::detail
