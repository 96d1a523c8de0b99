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
  static constexpr Reach reach = Reach::everything;

  using Row = double*;
  using Rare = double;

  double *rows, *sums, *fault;

  static int place(int k) { return k; }
  Row row(int r) const { return rows + r * width; }
  static void synchronize() {}

  void fetch(int r, const double* from, int count) const {
    if (count == width) return each<width>([to = row(r), from](int k) { to[k] = from[k]; });
    std::fill(std::copy_n(from, count, row(r)), row(r + 1), from[count - 1]);
  }

  template <int count = width, class Term>
  KNODE_INLINE void add(int slot, Term term) {
    // Added as a tree, whose order the vector width does not change.
    alignas(alignment) double terms[count];
    each<count>([&](int k) { terms[k] = term(k); });
    sums[slot] += fold<count / 2>(terms);
  }

  template <class Term>
  KNODE_INLINE void add_weighted(int slot, const double* weight, Term term) {
    add(slot, [&](int k) { return times(weight[k], term(k)); });
  }

  template <int half>
  KNODE_INLINE static double fold(double* terms) {
    each<half>([&](int k) { terms[k] += terms[k + half]; });
    if constexpr (half > 1) return fold<half / 2>(terms);
    return terms[0];
  }

  template <class Test>
  KNODE_INLINE static bool any(Test test) {
    std::int64_t found = 0;
    for (int k = 0; k < width; ++k) found |= test(k) ? 1 : 0;
    return found != 0;
  }

  // The vector exp takes a slow path for each result that underflows.
  KNODE_INLINE static void multiply_by_exp(double* amplitude, double* exponent) {
    constexpr double lowest = -700;
    each<width>([&](int k) {
      const bool underflows = exponent[k] < lowest;
      amplitude[k] *= underflows ? 0 : 1;
      exponent[k] = kept_if(!underflows, exponent[k]);
    });
    each<width>([&](int k) { amplitude[k] *= std::exp(exponent[k]); });
  }

  void complain(Index code) const { *fault = std::max(*fault, SumsRef::fault_word(code)); }
};

template <class Kind>
__attribute__((noinline, flatten)) void sweep_chunk(const Sample& sample, const Kind& terms,
                                                    Index entry, Index chunk, double* sums,
                                                    double* fault) {
  alignas(HostLanes::alignment) double
      rows[(ModelLimits::observables + 1 + ModelLimits::species) * HostLanes::width];
  HostLanes lanes{rows, sums, fault};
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
    std::vector<double> of_chunk(sums.slots), of_thread(sums.entry_size());
    const SumsRef own{of_thread.data(), sums.slots};
    for (Index item = items * thread / threads, end = items * (thread + 1) / threads; item < end;) {
      const Index entry = item / chunks;
      std::visit(
          [&](const auto& kind) {
            sweep_chunk(sample, kind, entry, item % chunks, of_chunk.data(), own.fault(0));
          },
          terms);
      for (int slot = 0; slot < sums.slots; ++slot) {
        ExactSum::cut(std::exchange(of_chunk[slot], 0),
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
