#include <knode/core/detail/interruption.hpp>
#include <knode/core/runtime.hpp>
#include <knode/pdf/detail/sweep.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

namespace knode::detail::pdf {
namespace {

// A sum that is kept in the same number of parts on any CPU, whatever the width of its vectors.
struct alignas(64) Parts {
  static constexpr int count = 32;
  double values[count];

  // Adds the parts pairwise, and resets them to 0.
  template <int half = count / 2>
  KNODE_INLINE double take() {
    each<half>([&](int k) { values[k] += std::exchange(values[k + half], 0); });
    if constexpr (half > 1) return take<half / 2>();
    return std::exchange(values[0], 0);
  }
};

// The Lanes of events.hpp on a CPU. With 128 events, the arrays of a species fit into the
// first-level cache.
struct HostLanes {
  static constexpr int width = 128, size = width;
  static constexpr Reach reach = Reach::everything;

  using Row = double*;
  using Rare = double;

  double* rows;
  Parts* sums;
  double* fault;

  static int place(int k) { return k; }
  Row row(int r) const { return rows + r * width; }
  static void synchronize() {}

  void fetch(int r, const double* from, int count) const {
    // Prefetch the next events while these are worked on. A hint beyond the end does no harm.
    for (int k = width; k < 2 * width; k += 8) __builtin_prefetch(from + k);
    if (count == width) return each<width>([to = row(r), from](int k) { to[k] = from[k]; });
    std::fill(std::copy_n(from, count, row(r)), row(r + 1), from[count - 1]);
  }

  template <int count = width, class Term>
  KNODE_INLINE void add(int slot, Term term) {
    constexpr int used = std::min(count, Parts::count);
    each<used>([&, part = sums[slot].values](int k) {
      double sum = part[k];
      unrolled<count / used>([&](int i) { sum += term(k + i * used); });
      part[k] = sum;
    });
  }

  template <class Term>
  KNODE_INLINE void add_weighted(int slot, const double* weight, Term term) {
    add(slot, [&](int k) { return times(weight[k], term(k)); });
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

  void record_fault(Index code) const { *fault = std::max(*fault, SumsRef::fault_word(code)); }
};

// The sums of one thread for one batch entry.
class ThreadSums {
 public:
  explicit ThreadSums(int slots)
      : parts_(slots), bins_(SumsRef{nullptr, slots}.entry_size()), sums_{bins_.data(), slots} {}

  template <class Kind>
  __attribute__((noinline, flatten)) void add_chunk(const Sample& sample, const Kind& terms,
                                                    Index entry, Index chunk) {
    const auto add = [&](int slot, double sum) {
      ExactSum::cut(sum, [&](int bin, double piece) { sums_.bins(0, slot)[bin] += piece; });
    };
    if constexpr (std::is_same_v<Kind, LikelihoodTerms>) {
      if (terms.is_known(sample, entry, chunk, sums_.slots)) {
        for (int slot = 0; slot < terms.known_slots(sums_.slots); ++slot)
          add(slot, terms.known_sum(sample, entry, slot, chunk));
        return;
      }
    }
    constexpr int most_rows = ModelLimits::observables + 1 + ModelLimits::species;
    alignas(Parts) double rows[most_rows * HostLanes::width];
    const volatile double lowest_exponent = -600;
    HostLanes lanes{rows, parts_.data(), sums_.fault(0), lowest_exponent};
    const Index end = std::min((chunk + 1) * sample.chunk, sample.size);
    for (Index row = chunk * sample.chunk; row < end; row += HostLanes::size) {
      terms(lanes, Events(lanes, sample, entry, row));
    }
    for (int slot = 0; slot < sums_.slots; ++slot) add(slot, parts_[slot].take());
  }

  void move_to(const SumsRef& all, Index entry) {
    *all.fault(entry) = std::max(*all.fault(entry), std::exchange(*sums_.fault(0), 0));
    for (std::size_t i = 0; i < bins_.size(); ++i) {
      if (bins_[i] != 0) all.bins(entry, 0)[i] += std::exchange(bins_[i], 0);
    }
  }

 private:
  std::vector<Parts> parts_;
  std::vector<double> bins_;
  SumsRef sums_;
};

}  // namespace

void sweep_on_host(const ExecutionSpace& space, const Sample& sample, const Terms& terms,
                   const SumsRef& sums) {
  const Index chunks = ceil_div(sample.size, sample.chunk), items = sample.batch * chunks;
  if (items == 0) return;
  const int threads = static_cast<int>(std::min<Index>(host_threads(space), items));
  // Each thread takes the next run of chunks when it is done, because cores that are shared with
  // other programs are not equally fast.
  const Index run = ceil_div(items, 32 * threads);
  std::atomic<Index> next = 0;
  std::mutex joining;
  on_host_threads(sweep_label, space, threads, [&](int) {
    ThreadSums own(sums.slots);
    Index entry = -1;
    const auto merge = [&] {
      const std::lock_guard lock(joining);
      if (entry >= 0) own.move_to(sums, entry);
    };
    for (Index first = next.fetch_add(run); first < items; first = next.fetch_add(run)) {
      for (Index item = first; item < std::min(first + run, items); ++item) {
        if (InterruptScope::is_stopping()) return;
        if (entry >= 0 && item / chunks != entry) merge();
        entry = item / chunks;
        std::visit([&](const auto& kind) { own.add_chunk(sample, kind, entry, item % chunks); },
                   terms);
      }
    }
    merge();
  });
}

}  // namespace knode::detail::pdf
