#pragma once

// A pass over the events. They are cut into chunks that depend only on their number. Each chunk is
// added up in a fixed order, and the chunks' sums are added exactly, so the bits do not depend on
// which thread, block or rank had which chunk.

#include <knode/core/context.hpp>
#include <knode/core/detail/exact_sum.hpp>
#include <knode/pdf/detail/terms.hpp>

namespace knode::detail::pdf {

/// For each batch entry, the bins of `slots` exact sums and a word for its first fault.
struct SumsRef {
  double* data;
  int slots;

  /// A fault is stored as this less its code, so that 0 is none and the maximum is the first.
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

/// These add to the sums. Everything that they are given must lie in their own memory.
void sweep_on_host(const ExecutionSpace& space, const Sample& sample, const Terms& terms,
                   const SumsRef& sums);
void sweep_on_gpu(const ExecutionSpace& space, const Sample& sample, const Terms& terms,
                  const SumsRef& sums);

/// The sums of one node. Whoever reads them empties them.
class EventSums {
 public:
  EventSums(const ExecutionSpace& space, int slots, Index capacity);

  SumsRef ref() const { return {device_.data(), slots_}; }

  /// Starts a pass on the device.
  void add(const Context& context, const Sample& sample, const Terms& terms) const;
  /// Makes one on the host's threads meanwhile.
  void add_on_host(const Context& context, const Sample& sample, const Terms& terms);
  /// Brings what the host, and with `all_ranks` the other ranks, have added into the device's sums.
  void join(const Context& context, Index batch, bool all_ranks);
  /// Writes the sums, and records a fault with its code as the element.
  void collect(const Context& context, const ArrayRef& out) const;

 private:
  int slots_;
  Buffer device_;
  std::vector<double> host_, joined_;
};

}  // namespace knode::detail::pdf
