#pragma once

// The interface that the body of a kernel is written against. A Block is a team of threads (lanes)
// on a GPU, and one thread with vector loops on a CPU, so one body serves both.

#include <knode/core/detail/batched.hpp>
#include <knode/core/numbers.hpp>
#include <knode/core/status.hpp>

#include <Kokkos_Core.hpp>

namespace knode::detail {

/// Two values that a loop loads together.
struct Pair {
  double first, second;
};

/// These two functions make the usual `load` arguments for the loops of a Tile.
KOKKOS_INLINE_FUNCTION auto elements(const double* values) {
  return [=](Index i) { return values[i]; };
}

KOKKOS_INLINE_FUNCTION auto pairs(const double* first, const double* second) {
  return [=](Index i) { return Pair{first[i], second[i]}; };
}

/// Records a fault. `message` is a position in the FaultMessages that the sink was made for.
KOKKOS_INLINE_FUNCTION void record(const FaultSink& sink, Index entry, Index element,
                                   int message = 0) {
  if (!sink.words) return;
  const auto place = static_cast<std::uint64_t>(element) << FaultWord::message_bits;
  Kokkos::atomic_max(sink.words + entry * sink.stride, ~((sink.tag + message) | place));
}

#ifdef KNODE_BACKEND_CUDA

class Block {
 public:
  using Team = Kokkos::TeamPolicy<ExecutionSpace>::member_type;
  static constexpr int lanes = 256, warp = 32;

  KOKKOS_FUNCTION explicit Block(const Team& team) : team_(team) {}

  KOKKOS_FUNCTION Index rank() const { return team_.league_rank(); }
  KOKKOS_FUNCTION int lane() const { return team_.team_rank(); }
  KOKKOS_FUNCTION void barrier() const { team_.team_barrier(); }

  /// Returns the block's shared memory. `size` must be the size that the launch asked for.
  KOKKOS_FUNCTION double* shared(int size) const {
    return static_cast<double*>(team_.team_shmem().get_shmem(size * sizeof(double)));
  }

  /// Returns the sum of the lanes' values to every lane. They are added in a fixed order.
  KOKKOS_FUNCTION double combine(double value) const {
    team_.team_reduce(Kokkos::Sum<double>(value));
    return value;
  }

  /// Does the same within each warp, without a barrier.
  KOKKOS_FUNCTION static double warp_sum(double value) {
#ifdef __CUDA_ARCH__
    for (int gap = warp / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(~0U, value, gap);
#endif
    return value;
  }

  KOKKOS_FUNCTION static double warp_min(double value) {
#ifdef __CUDA_ARCH__
    for (int gap = warp / 2; gap > 0; gap /= 2)
      value = fmin(value, __shfl_xor_sync(~0U, value, gap));
#endif
    return value;
  }

  /// Atomically adds to a KNODE_SHARED counter, and returns the counter's previous value.
  KOKKOS_FUNCTION static unsigned claim(unsigned& counter, [[maybe_unused]] unsigned count = 1) {
#ifdef __CUDA_ARCH__
    return atomicAdd(&counter, count);
#else
    return counter;
#endif
  }

  /// Calls use(i, load(i)) for each i in [begin, end), with several loads in flight.
  template <class Load, class Use>
  KOKKOS_FUNCTION void visit(Index begin, Index end, Load load, Use use) const {
    lane_sum<8>(begin, end, load, [&](Index i, const auto& loaded) { return use(i, loaded), 0.0; });
  }

  /// Returns this lane's share of the sum of term(i, load(i)) over [begin, end). Several loads are
  /// issued before the first is used, which is needed to reach the full memory bandwidth.
  template <int in_flight = 4, class Load, class Term>
  KOKKOS_FUNCTION double lane_sum(Index begin, Index end, Load load, Term term) const {
    double total = 0;
    KNODE_NO_UNROLL
    for (Index i = begin + lane(); i < end; i += in_flight * lanes) {
      decltype(load(i)) loaded[in_flight] = {};
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        if (i + k * lanes < end) loaded[k] = load(i + k * lanes);
      }
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        if (i + k * lanes < end) total += term(i + k * lanes, loaded[k]);
      }
    }
    return total;
  }

  /// Calls body(i) for each i in [begin, end). The calls must be independent.
  template <class Body>
  KOKKOS_FUNCTION void for_each(Index begin, Index end, Body body) const {
    KNODE_NO_UNROLL
    for (Index i = begin + lane(); i < end; i += lanes) body(i);
  }

 private:
  const Team& team_;
};

#else

class Block {
 public:
  static constexpr int lanes = 1, warp = 1;

  explicit Block(Index rank) : rank_(rank) {}

  Index rank() const { return rank_; }
  int lane() const { return 0; }
  void barrier() const {}
  double combine(double value) const { return value; }
  static double warp_sum(double value) { return value; }
  static double warp_min(double value) { return value; }
  static unsigned claim(unsigned& counter, unsigned count = 1) {
    return (counter += count) - count;
  }

  template <class Load, class Use>
  void visit(Index begin, Index end, Load load, Use use) const {
    for (Index i = begin; i < end; ++i) use(i, load(i));
  }

  template <class Load, class Term>
  double lane_sum(Index begin, Index end, Load load, Term term) const {
    const auto body = [&](Index i) { return term(i, load(i)); };
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (Index i = begin; i < end; ++i) total += body(i);
    return total;
  }

  template <class Body>
  void for_each(Index begin, Index end, Body body) const {
#pragma omp simd
    for (Index i = begin; i < end; ++i) body(i);
  }

 private:
  Index rank_;
};

#endif

/// A range of elements of one batch entry, and the block that works on that range.
struct Tile {
  const Block& block;
  Index entry, begin, end;

  template <class Body>
  KOKKOS_FUNCTION void for_each(Body body) const {
    block.for_each(begin, end, body);
  }

  /// Does what for_each does, but is never vectorised. Use it for a body that records faults.
  template <class Body>
  KOKKOS_FUNCTION void inspect(Body body) const {
    KNODE_NO_UNROLL
    for (Index i = begin + block.lane(); i < end; i += Block::lanes) body(i);
  }

  /// Returns the sum of term(i, load(i)) over the tile, to every lane.
  template <class Load, class Term>
  KOKKOS_FUNCTION double sum(Load load, Term term) const {
    return block.combine(block.lane_sum(begin, end, load, term));
  }

  KOKKOS_FUNCTION double sum(const double* values) const {
    return sum(elements(values), [](Index, double value) { return value; });
  }

  /// Sets out[i] = function(load(i)), and calls complain(i) for each result that is not finite.
  template <class Load, class Function, class Complain>
  KOKKOS_FUNCTION void store(double* out, Load load, Function function, Complain complain) const {
    // 0 * x is 0 for a finite x and NaN otherwise, which keeps the branch out of the loop.
    const double poison = block.lane_sum(begin, end, load, [=](Index i, const auto& loaded) {
      const double value = function(loaded);
      out[i] = value;
      return 0 * value;
    });
    if (poison == 0) return;
    inspect([&](Index i) {
      if (!Kokkos::isfinite(out[i])) complain(i);
    });
  }
};

/// The fault message of a node that has no more specific one.
inline constexpr const char* not_finite_message[] = {"element {0} of the result is not finite"};

}  // namespace knode::detail
