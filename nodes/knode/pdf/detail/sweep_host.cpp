#include <knode/core/runtime.hpp>
#include <knode/pdf/detail/sweep.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

namespace knode::detail {
namespace {

// The arrays of a species at 128 events lie in the first-level cache.
struct HostLanes {
  static constexpr int width = 128, size = width, alignment = 64;
  // Each sum is kept in this many parts, whatever the width of the vectors.
  static constexpr int parts = 32;
  static constexpr Reach reach = Reach::everything;

  using Row = double*;
  using Rare = double;

  double *rows, *sums, *fault;

  static int place(int k) { return k; }
  Row row(int r) const { return rows + r * width; }
  static void synchronize() {}

  void fetch(int r, const double* from, int count) const {
    // The next events arrive while these are worked on. A hint beyond the end does no harm.
    for (int k = width; k < 2 * width; k += 8) __builtin_prefetch(from + k);
    if (count == width) return each<width>([to = row(r), from](int k) { to[k] = from[k]; });
    std::fill(std::copy_n(from, count, row(r)), row(r + 1), from[count - 1]);
  }

  template <int count = width, class Term>
  KNODE_INLINE void add(int slot, Term term) {
    constexpr int used = std::min(count, parts);
    each<used>([&, part = sums + slot * parts](int k) {
      double sum = part[k];
      unrolled<count / used>([&](int i) { sum += term(k + i * used); });
      part[k] = sum;
    });
  }

  template <class Term>
  KNODE_INLINE void add_weighted(int slot, const double* weight, Term term) {
    add(slot, [&](int k) { return times(weight[k], term(k)); });
  }

  // Adds a slot's parts as a tree, and empties them.
  template <int half = parts / 2>
  KNODE_INLINE static double take(double* part) {
    each<half>([&](int k) { part[k] += std::exchange(part[k + half], 0); });
    if constexpr (half > 1) return take<half / 2>(part);
    return std::exchange(part[0], 0);
  }

  template <class Test>
  KNODE_INLINE static bool any(Test test) {
    std::int64_t found = 0;
    for (int k = 0; k < width; ++k) found |= test(k) ? 1 : 0;
    return found != 0;
  }

  // The vector exp takes a slow path for each result that underflows, and so does a product that is
  // subnormal. Were the limit a constant, GCC would branch around the call.
  double lowest_exponent;

  KNODE_INLINE void multiply_by_exp(double* amplitude, const double* exponent) const {
    each<width>([&, lowest = lowest_exponent](int k) {
      amplitude[k] *= std::exp(chosen(exponent[k] > lowest, exponent[k], lowest));
    });
  }

  void complain(Index code) const { *fault = std::max(*fault, SumsRef::fault_word(code)); }
};

template <class Kind>
__attribute__((noinline, flatten)) void sweep_chunk(const Sample& sample, const Kind& terms,
                                                    Index entry, Index chunk, double* sums,
                                                    double* fault) {
  alignas(HostLanes::alignment) double
      rows[(ModelLimits::observables + 1 + ModelLimits::species) * HostLanes::width];
  const volatile double lowest_exponent = -600;
  HostLanes lanes{rows, sums, fault, lowest_exponent};
  const Index end = std::min((chunk + 1) * sample.chunk, sample.size);
  for (Index row = chunk * sample.chunk; row < end; row += HostLanes::size) {
    terms(lanes, Events(lanes, sample, entry, row));
  }
}

}  // namespace

void sweep_on_host(const ExecutionSpace& space, const Sample& sample, const Terms& terms,
                   const SumsRef& sums) {
  const Index chunks = ceil_div(sample.size, sample.chunk), items = sample.batch * chunks;
  if (items == 0) return;
  const int threads = static_cast<int>(std::min<Index>(host_threads(space), items));
  std::mutex joining;
  on_host_threads(sweep_label, space, threads, [&](int thread) {
    std::vector<double> memory((sums.slots + 1) * HostLanes::parts), of_thread(sums.entry_size());
    double* of_chunk = memory.data() + -reinterpret_cast<std::uintptr_t>(memory.data()) %
                                           HostLanes::alignment / sizeof(double);
    const SumsRef own{of_thread.data(), sums.slots};
    for (Index item = items * thread / threads, end = items * (thread + 1) / threads; item < end;) {
      const Index entry = item / chunks;
      std::visit(
          [&](const auto& kind) {
            sweep_chunk(sample, kind, entry, item % chunks, of_chunk, own.fault(0));
          },
          terms);
      for (int slot = 0; slot < sums.slots; ++slot) {
        ExactSum::cut(HostLanes::take(of_chunk + slot * HostLanes::parts),
                      [&](int bin, double piece) { own.bins(0, slot)[bin] += piece; });
      }
      if (++item < end && item % chunks != 0) continue;
      const std::lock_guard lock(joining);
      *sums.fault(entry) = std::max(*sums.fault(entry), std::exchange(*own.fault(0), 0));
      for (std::size_t i = 0; i < of_thread.size(); ++i) {
        if (of_thread[i] != 0) sums.bins(entry, 0)[i] += std::exchange(of_thread[i], 0);
      }
    }
  });
}

}  // namespace knode::detail
