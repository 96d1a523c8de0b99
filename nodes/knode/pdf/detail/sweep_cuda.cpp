#include <knode/core/detail/gpu_math.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/pdf/detail/sweep.hpp>

#include <Kokkos_Core.hpp>

namespace knode::detail {
namespace {

constexpr int warp_size = 32, warps = 4, block_size = warps * warp_size;

// Four events to a lane share each look-up of a factor, and keep the arithmetic units busy.
template <bool heavy_too>
struct WarpLanes {
  static constexpr int width = 4, size = width * warp_size, alignment = 16;
  static constexpr bool heavy = heavy_too;

  int lane;
  double* sums;  ///< the warp's, in shared memory
  double* fault;

  KNODE_INLINE int place(int k) const { return k * warp_size + lane; }

  template <int count = width, class Term>
  KNODE_INLINE void add(int slot, Term term) {
    double sum = -0.0;
    each<count>([&](int k) { sum += term(k); });
#ifdef __CUDA_ARCH__
#pragma unroll
    for (int reach = warp_size / 2; reach > 0; reach /= 2) sum += __shfl_xor_sync(~0U, sum, reach);
#endif
    if (lane == 0) sums[slot] += sum;
  }

  template <class Test>
  KNODE_INLINE static bool any(Test test) {
    bool found = false;
    each<width>([&](int k) { found |= test(k); });
#ifdef __CUDA_ARCH__
    found = __any_sync(~0U, found);
#endif
    return found;
  }

  KNODE_INLINE static void multiply_by_exp(double* amplitude, double* exponent) {
    each<width>([&](int k) { amplitude[k] *= quick_exp(exponent[k]); });
  }

  KNODE_INLINE void complain(Index code) const {
    Kokkos::atomic_max(fault, SumsRef::fault_word(code));
  }
};

// A block has one chunk of one entry. The entries of a chunk run together, and share it in the
// cache.
template <class Kind, bool heavy>
struct SweepKernel {
  Sample sample;
  Kind terms;
  SumsRef sums;

  KOKKOS_FUNCTION void operator()(
      const Kokkos::TeamPolicy<ExecutionSpace>::member_type& team) const {
    using Lanes = WarpLanes<heavy>;
    const int batch = static_cast<int>(sample.batch), entry = team.league_rank() % batch;
    const int thread = team.team_rank(), warp = thread / warp_size;
    auto* shared = static_cast<double*>(team.team_shmem().get_shmem(shared_bytes()));
    for (int i = thread; i < warps * sums.slots; i += block_size) shared[i] = 0;
    team.team_barrier();

    Lanes lanes{thread % warp_size, shared + warp * sums.slots, sums.fault(entry)};
    typename Events<Lanes>::Memory memory;
    const Index begin = team.league_rank() / batch * sample.chunk;
    const Index end = Kokkos::min(begin + sample.chunk, sample.size);
    KNODE_NO_UNROLL
    for (Index row = begin + warp * Lanes::size; row < end; row += warps * Lanes::size) {
      terms(lanes, Events<Lanes>(memory, lanes, sample, entry, row));
    }
    team.team_barrier();

    for (int slot = thread; slot < sums.slots; slot += block_size) {
      double sum = 0;
      for (int w = 0; w < warps; ++w) sum += shared[w * sums.slots + slot];
      ExactSum::cut(sum, [&](int bin, double piece) {
        Kokkos::atomic_add(sums.bins(entry, slot) + bin, piece);
      });
    }
  }

  KOKKOS_FUNCTION std::size_t shared_bytes() const { return warps * sums.slots * sizeof(double); }
};

template <bool heavy, class Kind>
void launch(const ExecutionSpace& space, const Sample& sample, const Kind& terms,
            const SumsRef& sums) {
  const Index blocks = sample.batch * ceil_div(sample.size, sample.chunk);
  require(blocks <= std::numeric_limits<int>::max(), sweep_label, ": too much work for one launch");
  if (blocks == 0) return;
  const SweepKernel<Kind, heavy> kernel{sample, terms, sums};
  Kokkos::TeamPolicy<ExecutionSpace, Kokkos::LaunchBounds<block_size, heavy ? 4 : 6>> policy(
      space, static_cast<int>(blocks), block_size);
  policy.set_scratch_size(0, Kokkos::PerTeam(kernel.shared_bytes()));
  Kokkos::parallel_for(sweep_label,
                       Kokkos::Experimental::require(
                           policy, Kokkos::Experimental::WorkItemProperty::HintLightWeight),
                       kernel);
}

}  // namespace

void sweep_on_gpu(const ExecutionSpace& space, const Sample& sample, const Terms& terms,
                  const SumsRef& sums) {
  const auto* likelihood = std::get_if<LikelihoodTerms>(&terms);
  if (likelihood && !likelihood->is_heavy) return launch<false>(space, sample, *likelihood, sums);
  std::visit([&](const auto& kind) { launch<true>(space, sample, kind, sums); }, terms);
}

}  // namespace knode::detail
