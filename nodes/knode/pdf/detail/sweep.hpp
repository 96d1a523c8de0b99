#pragma once

// A sweep is a pass over the events. The events are divided into chunks whose size depends only on
// the number of events. Each chunk is added up in a fixed order, and the chunks' sums are added
// exactly. The bits of the result therefore do not depend on which thread, block or rank had which
// chunk.

#include <knode/core/context.hpp>
#include <knode/core/detail/exact_sum.hpp>
#include <knode/pdf/detail/terms.hpp>

namespace knode::detail::pdf {

/// Refers to the sums of a sweep. Each batch entry has the bins of `slots` exact sums, and one word
/// for its first fault.
struct SumsRef {
  double* data;
  int slots;

  /// A fault is stored as this number minus its code. So 0 means no fault, and the largest word
  /// belongs to the lowest code.
  static constexpr double no_fault = 0x1p52;

  KNODE_INLINE Index entry_size() const { return slots * ExactSum::bins + 1; }
  KNODE_INLINE double* bins(Index entry, int slot) const {
    return data + entry * entry_size() + slot * ExactSum::bins;
  }
  KNODE_INLINE double* fault(Index entry) const { return bins(entry, slots); }
  KNODE_INLINE static double fault_word(Index code) { return no_fault - static_cast<double>(code); }

  /// Calls use(code) if the entry has a fault, and clears it.
  template <class Use>
  KNODE_INLINE void take_fault(Index entry, Use use) const {
    if (*fault(entry) == 0) return;
    use(static_cast<Index>(no_fault - *fault(entry)));
    *fault(entry) = 0;
  }
};

inline constexpr const char* sweep_label = "knode::pdf::sweep";

/// These functions add the terms of the sample to `sums`. All arrays must lie in host memory for
/// the first function, and in device memory for the second.
void sweep_on_host(const ExecutionSpace& space, const Sample& sample, const Terms& terms,
                   const SumsRef& sums);
void sweep_on_gpu(const ExecutionSpace& space, const Sample& sample, const Terms& terms,
                  const SumsRef& sums);

/// Owns the sums of one node. Reading the sums resets them to 0.
class EventSums {
 public:
  EventSums(const ExecutionSpace& space, int slots, Index capacity);

  SumsRef ref() const { return {device_.data(), slots_}; }

  /// Starts a pass on the device.
  void add(const Context& context, const Sample& sample, const Terms& terms) const;
  /// Makes a pass on the host's threads, while the device works on its own events. It must not
  /// be called in a dry run.
  void add_on_host(const Context& context, const Sample& sample, const Terms& terms);
  /// Adds the host's sums to those on the device. With `all_ranks`, it adds the sums of the other
  /// ranks too.
  void join(const Context& context, Index batch, bool all_ranks);
  /// Writes the sums to `out`. A fault is recorded with its code as the element.
  void collect(const Context& context, const ArrayRef& out) const;

 private:
  int slots_;
  Buffer device_;
  std::vector<double> host_, joined_;
};

}  // namespace knode::detail::pdf
