#pragma once

// The likelihood of a model with a formula, written as one expression of an event. The expression
// runs as a fused kernel, so on CUDA it is compiled. The kernel does not handle far tails or
// faults. A chunk with such an event gets a sum that is NaN, and the general sweep then computes
// that chunk again.

#include <knode/fusion/detail/kernel.hpp>
#include <knode/pdf/detail/dataset.hpp>

namespace knode::detail::pdf {

class FusedDensity {
 public:
  /// Returns null unless the model has a formula, all its shapes can be written as expressions, and
  /// it is small enough for one kernel.
  static std::unique_ptr<FusedDensity> make(const ExecutionSpace& space, const Dataset& data,
                                            const DeviceModel& model);

  /// Computes the sums of LikelihoodTerms for each chunk, and writes them to the array `sums` of
  /// the shape [slot, chunk].
  void run(const Context& context, const Sample& sample, const ConstArrayRef& tables, bool gradient,
           const ArrayRef& sums);

 private:
  /// The kernel's inputs are the sample's columns, its weights if it has any, and the numbers at
  /// these positions of a table.
  std::vector<Index> table_positions_;
  std::optional<fusion::Kernel> value_, gradient_;
  int slots_ = 0;
};

}  // namespace knode::detail::pdf
