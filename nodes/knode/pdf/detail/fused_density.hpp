#pragma once

// The likelihood of a model with a formula, as one expression of an event. It runs as a fused
// kernel, so on CUDA it is compiled. It has no care for far tails or faults: a chunk with such an
// event gets a sum that is NaN, and the general sweep then takes that chunk again.

#include <knode/fusion/detail/kernel.hpp>
#include <knode/pdf/detail/dataset.hpp>

namespace knode::detail::pdf {

class FusedDensity {
 public:
  /// Null unless the model has a formula, all its shapes can be written as expressions, and it is
  /// small enough for one kernel.
  static std::unique_ptr<FusedDensity> make(const ExecutionSpace& space, const Dataset& data,
                                            const DeviceModel& model);

  /// Writes what LikelihoodTerms adds up into `sums`, of shape [slot, chunk].
  void run(const Context& context, const Sample& sample, const ConstArrayRef& tables, bool gradient,
           const ArrayRef& sums);

 private:
  /// The inputs are the sample's columns, its weights if it has any, and these numbers of a table.
  std::vector<Index> table_positions_;
  std::optional<fusion::Kernel> value_, gradient_;
  int slots_ = 0;
};

}  // namespace knode::detail::pdf
