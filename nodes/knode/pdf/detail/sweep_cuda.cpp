#include <knode/core/detail/launch_cuda.hpp>
#include <knode/pdf/detail/warp_lanes_cuda.hpp>

namespace knode::detail::pdf {
namespace {

// Returns the number of doubles of shared memory that one warp needs.
template <class Lanes>
KOKKOS_FUNCTION int warp_doubles(int rows, int slots) {
  return rows * Lanes::size + slots * Lanes::parts;
}

// Returns as many warps as the shortest chunk can use and a Kokkos team's 48 KiB can hold, which
// may be none. That number decides the order of the additions, so it must not depend on whether
// derivatives are wanted.
template <class Lanes>
int warps_for(const ModelView& model) {
  constexpr int room = (48 << 10) / sizeof(double) - 192;  // Kokkos keeps some for itself
  const int each =
      warp_doubles<Lanes>(model.observables + 1 + model.species,
                          std::min(fixed_slots + model.argument_count, ModelLimits::slots));
  int warps = Sample::shortest_chunk / Lanes::size;
  while (warps * each > room) warps /= 2;
  return warps;
}

// Each block takes one chunk of one batch entry, or several chunks if most sums are known already.
// The blocks of one chunk's entries run together, and so share the chunk's events in the cache.
template <class Kind, class Lanes>
struct SweepKernel {
  using Team = Kokkos::TeamPolicy<ExecutionSpace>::member_type;

  Sample sample;
  Kind terms;
  SumsRef sums;
  int warps, rows, chunks_in_block;

  KOKKOS_FUNCTION std::size_t shared_bytes() const {
    return warps * warp_doubles<Lanes>(rows, sums.slots) * sizeof(double);
  }

  // Adds up a warp's events of the chunk from `first` on, and returns the row where it had to stop.
  template <class Own>
  KNODE_INLINE int add_up(Own lanes, int entry, Index chunk, int first, int count) const {
    KNODE_NO_UNROLL
    for (; first < count; first += warps * Own::size) {
      const Events events(lanes, sample, entry, chunk + first);
      if constexpr (Own::reach != Reach::usual) {
        terms(lanes, events);
      } else if (!terms(lanes, events)) {
        break;
      }
    }
    return first;
  }

  // This function is not inlined and takes a copy of the kernel, so that the usual events keep
  // their registers and nvcc can read the kernel's arguments in place.
  KNODE_OUTLINE static void add_far_tails(SweepKernel copy, WarpMemory memory, int entry,
                                          Index chunk, int first, int count) {
    copy.add_up(WarpLanes<Reach::far_tails>{memory}, entry, chunk, first, count);
  }

  // Adds the known sums of the block's chunks, and returns a bit for each chunk that had them.
  KNODE_INLINE unsigned add_known_sums(int entry, int first, int thread) const {
    const int lane = thread % warp_size;
    unsigned known =
        lane < chunks_in_block && terms.is_known(sample, entry, first + lane, sums.slots);
#ifdef __CUDA_ARCH__
    known = __ballot_sync(~0U, known);
#endif
    for (int slot = thread; known != 0 && slot < terms.known_slots(sums.slots);
         slot += warps * warp_size) {
      double bins[ExactSum::bins] = {};
      KNODE_NO_UNROLL
      for (int k = 0; k < chunks_in_block; ++k) {
        if ((known >> k & 1) == 0) continue;
        ExactSum::cut(terms.known_sum(sample, entry, slot, first + k),
                      [&](int bin, double piece) { bins[bin] += piece; });
      }
      for (int bin = 0; bin < ExactSum::bins; ++bin) {
        if (bins[bin] != 0) Kokkos::atomic_add(sums.bins(entry, slot) + bin, bins[bin]);
      }
    }
    return known;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const int batch = static_cast<int>(sample.batch), entry = team.league_rank() % batch;
    auto* memory = static_cast<double*>(team.team_shmem().get_shmem_aligned(shared_bytes(), 16));
    if constexpr (std::is_same_v<Kind, LikelihoodTerms> && Lanes::reach == Reach::everything) {
      const int first = team.league_rank() / batch * chunks_in_block;
      const unsigned known = add_known_sums(entry, first, team.team_rank());
      KNODE_NO_UNROLL
      for (int k = 0; k < chunks_in_block && (first + k) * sample.chunk < sample.size; ++k) {
        if ((known >> k & 1) != 0) continue;
        add_chunk(team, memory, entry, first + k);
        team.team_barrier();
      }
    } else {
      add_chunk(team, memory, entry, team.league_rank() / batch);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_chunk(const Team& team, double* all_rows, int entry,
                                             int chunk) const {
    constexpr int parts = Lanes::parts;
    const int thread = team.team_rank(), threads = warps * warp_size;
    int warp = thread / warp_size;
#ifdef __CUDA_ARCH__
    // Tells the compiler that the lanes of a warp take the same branches.
    warp = __shfl_sync(~0U, warp, 0);
    __builtin_assume(__isShared(all_rows));
#endif
    double* all_sums = all_rows + warps * rows * Lanes::size;
    const int warp_sums = sums.slots * parts;
    KNODE_NO_UNROLL
    for (int i = thread; i < warps * warp_sums; i += threads) all_sums[i] = 0;
    team.team_barrier();

    const WarpMemory memory{thread % warp_size, all_rows + warp * rows * Lanes::size,
                            all_sums + warp * warp_sums, sums.fault(entry)};
    const Index begin = chunk * sample.chunk;
    const int count = static_cast<int>(Kokkos::min(sample.chunk, sample.size - begin));
    const int stop = add_up(Lanes{memory}, entry, begin, warp * Lanes::size, count);
    if constexpr (Lanes::reach == Reach::usual) {
      if (stop < count) add_far_tails(*this, memory, entry, begin, stop, count);
    }
    team.team_barrier();

    KNODE_NO_UNROLL
    for (int slot = thread; slot < sums.slots; slot += threads) {
      double sum = 0;
      KNODE_NO_UNROLL
      for (int w = 0; w < warps; ++w) {
        for (int part = 0; part < parts; ++part)
          sum += all_sums[w * warp_sums + slot * parts + part];
      }
      ExactSum::cut(sum, [&](int bin, double piece) {
        Kokkos::atomic_add(sums.bins(entry, slot) + bin, piece);
      });
    }
  }
};

// With 16 warps on a multiprocessor, a lane has 128 registers. With 12 warps, it has 168.
template <class Lanes, int warps_at_once = 16, class Kind>
void launch(const ExecutionSpace& space, const Sample& sample, const Kind& terms,
            const SumsRef& sums, int warps, int chunks_in_block = 1) {
  const Index blocks = sample.batch * ceil_div(sample.size, sample.chunk * chunks_in_block);
  const SweepKernel<Kind, Lanes> kernel{sample, terms, sums, warps, terms.rows(), chunks_in_block};
  launch_teams<warps_at_once * warp_size>(sweep_label, space, blocks, warps * warp_size,
                                          kernel.shared_bytes() + 16, kernel);
}

}  // namespace

void sweep_on_gpu(const ExecutionSpace& space, const Sample& sample, const Terms& terms,
                  const SumsRef& sums) {
  using Lean = WarpLanes<Reach::usual>;
  using General = WarpLanes<Reach::everything>;
  const auto* likelihood = std::get_if<LikelihoodTerms>(&terms);
  if (likelihood && !likelihood->is_heavy && !likelihood->anchor) {
    const int warps = warps_for<Lean>(likelihood->model);
    // The rows of a gradient leave room for fewer warps anyway.
    if (warps > 0 && likelihood->gradient)
      return launch<Lean, 12>(space, sample, *likelihood, sums, warps);
    if (warps > 0) return launch<Lean>(space, sample, *likelihood, sums, warps);
  }
  const int warps = likelihood ? warps_for<General>(likelihood->model) : 1;
  // Starting a block costs more than adding known sums, so a block takes several chunks. This
  // number of blocks still keeps a GPU busy if no sum is known.
  constexpr Index enough_blocks = 512;
  const Index chunks = sample.batch * ceil_div(sample.size, sample.chunk);
  const int in_block =
      likelihood && likelihood->chunk_sums
          ? static_cast<int>(std::clamp<Index>(chunks / enough_blocks, 1, warp_size))
          : 1;
  std::visit([&](const auto& kind) { launch<General>(space, sample, kind, sums, warps, in_block); },
             terms);
}

}  // namespace knode::detail::pdf
