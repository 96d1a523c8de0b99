#include <knode/core/detail/contraction_plan.hpp>
#include <knode/core/detail/launch.hpp>

#include <vector>

namespace knode::detail {
namespace {

struct Offsets {
  Index a = 0, b = 0, target = 0;
};

// Returns the offset in each array of the i-th iteration of a nest of loops.
KOKKOS_INLINE_FUNCTION Offsets locate(const Axis* axes, int rank, Index i) {
  Offsets at;
  KNODE_NO_UNROLL
  for (int d = rank - 1; d >= 0; --d) {
    const Index outer = d > 0 ? i / axes[d].extent : 0, position = i - outer * axes[d].extent;
    at.a += position * axes[d].a;
    at.b += position * axes[d].b;
    at.target += position * axes[d].target;
    i = outer;
  }
  return at;
}

// One block's share of a contraction: a range of outputs and a range of their terms.
struct Share {
  const ContractionPlan& plan;
  const Axis *kept, *summed;
  const double *a, *b;
  double* target;
  Index first_output, first_term, end_term;
};

#ifdef KNODE_BACKEND_CUDA

// Returns the sum of the terms first, first + step, ... of one output. place(r) gives the offsets
// of term r.
template <int in_flight, class Place>
KOKKOS_FUNCTION double sum_terms(const Share& share, const Offsets& at, Index first, int step,
                                 Place place) {
  const double *a = share.a + at.a, *b = share.b ? share.b + at.b : nullptr;
  double sum = 0;
  KNODE_NO_UNROLL
  for (Index r = first; r < share.end_term; r += in_flight * step) {
    double x[in_flight] = {}, y[in_flight] = {};
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (r + k * step >= share.end_term) continue;
      const Offsets term = place(r + k * step);
      x[k] = a[term.a];
      y[k] = b ? b[term.b] : 1;
    }
#pragma unroll
    for (int k = 0; k < in_flight; ++k) sum += x[k] * y[k];
  }
  return sum;
}

KOKKOS_INLINE_FUNCTION double sum_terms(const Share& share, const Offsets& at, Index first,
                                        int step) {
  const int rank = share.plan.summed;
  if (rank > 1)
    return sum_terms<4>(share, at, first, step,
                        [&](Index r) { return locate(share.summed, rank, r); });
  if (rank == 0) return share.a[at.a] * (share.b ? share.b[at.b] : 1);
  const Index a = share.summed->a, b = share.summed->b;
  return sum_terms<6>(share, at, first, step, [=](Index r) { return Offsets{r * a, r * b}; });
}

KOKKOS_INLINE_FUNCTION void run(const Block& block, const Share& share) {
  const ContractionPlan& plan = share.plan;
  const int lane = block.lane(), width = plan.block_outputs, group = Block::lanes / width;
  const int member = plan.along ? lane % group : lane / width;
  const Index output = share.first_output + (plan.along ? lane / group : lane % width);
  const bool active = output < plan.outputs;
  const Offsets at = locate(share.kept, plan.kept, active ? output : 0);
  const double before = active && member == 0 && plan.accumulate ? share.target[at.target] : 0;
  double sum = active ? sum_terms(share, at, share.first_term + member, group) : 0;

  double* sums = block.shared(Block::lanes);
  for (int half = group / 2; half > 0; half /= 2) {
    if (member >= half && member < 2 * half) sums[lane] = sum;
    block.barrier();
    if (member < half) sum += sums[lane + (plan.along ? half : half * width)];
  }
  if (active && member == 0) share.target[at.target] = before + sum;
}

#else

// Calls visit(offsets, first, count) for each stretch of the innermost loop within [begin, end).
template <class Visit>
void for_each_run(const Axis* axes, int rank, Index begin, Index end, Visit visit) {
  const Index inner = rank > 0 ? axes[rank - 1].extent : 1;
  if (begin >= end) return;
  for (Index count = inner - begin % inner; begin < end; begin += count, count = inner) {
    visit(locate(axes, rank, begin), begin, std::min(count, end - begin));
  }
}

// Calls use(term), where term(i) is the i-th product along the axis. The common strides become
// compile-time constants, so that the loops can be vectorised.
template <class Use>
void with_terms(const double* a, const double* b, const Axis& axis, Use use) {
  if (!b || axis.b == 0) {
    const double factor = b ? *b : 1;
    if (axis.a == 1) return use([=](Index i) { return a[i] * factor; });
    return use([=, step = axis.a](Index i) { return a[i * step] * factor; });
  }
  if (axis.a == 1 && axis.b == 1) return use([=](Index i) { return a[i] * b[i]; });
  if (axis.a == 0 && axis.b == 1) return use([=, factor = *a](Index i) { return factor * b[i]; });
  use([=](Index i) { return a[i * axis.a] * b[i * axis.b]; });
}

void run(const Block& block, const Share& share) {
  constexpr Index widest = 512;
  const ContractionPlan& plan = share.plan;
  const Axis none{1, 0, 0, 0};
  const Axis kept = plan.kept > 0 ? share.kept[plan.kept - 1] : none;
  const Axis summed = plan.summed > 0 ? share.summed[plan.summed - 1] : none;
  const auto b_at = [&](Index offset) { return share.b ? share.b + offset : nullptr; };
  const Index end = std::min(share.first_output + plan.block_outputs, plan.outputs);

  for_each_run(share.kept, plan.kept, share.first_output, end, [&](Offsets at, Index, Index count) {
    double sums[widest];
    block.for_each(0, count, [&](Index j) { sums[j] = 0; });
    for_each_run(
        share.summed, plan.summed, share.first_term, share.end_term,
        [&](Offsets first, Index, Index terms) {
          const Index a = at.a + first.a, b = at.b + first.b;
          for (Index j = 0; plan.along && j < count; ++j) {
            with_terms(share.a + a + j * kept.a, b_at(b + j * kept.b), summed, [&](auto f) {
              sums[j] += block.lane_sum(0, terms, f, [](Index, double x) { return x; });
            });
          }
          for (Index r = 0; !plan.along && r < terms; ++r) {
            with_terms(share.a + a + r * summed.a, b_at(b + r * summed.b), kept, [&](auto f) {
              block.for_each(0, count, [&](Index j) { sums[j] += f(j); });
            });
          }
        });
    double* target = share.target + at.target;
    const auto write = [&](auto step) {
      if (plan.accumulate) {
        block.for_each(0, count, [&](Index j) { target[j * step] += sums[j]; });
      } else {
        block.for_each(0, count, [&](Index j) { target[j * step] = sums[j]; });
      }
    };
    kept.target == 1 ? write(std::integral_constant<Index, 1>{}) : write(kept.target);
  });
}

#endif

struct ContractionKernel {
  static constexpr int max_plans = 20, max_axes = 40;
  ContractionPlan plans[max_plans];
  Axis axes[max_axes];

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    int p = 0;
    while (block.rank() >= plans[p].end_block) ++p;
    const ContractionPlan& plan = plans[p];
    const Index rank = block.rank() - (p > 0 ? plans[p - 1].end_block : 0);
    const Index entry = rank / plan.blocks, within = rank - entry * plan.blocks;
    const Index group = within / plan.chunks, chunk = within - group * plan.chunks;
    run(block,
        {plan, axes + plan.first_axis, axes + plan.first_axis + plan.kept,
         plan.a + entry * plan.a_entry, plan.b + entry * plan.b_entry,
         plan.target + entry * plan.target_entry + chunk * plan.outputs, group * plan.block_outputs,
         chunk * plan.chunk, Kokkos::min((chunk + 1) * plan.chunk, plan.terms)});
  }
};

void launch(const char* label, const Context& context, std::span<const PlannedContraction> all) {
  while (!all.empty()) {
    ContractionKernel kernel;
    int plans = 0, axes = 0;
    Index blocks = 0, work = 0;
    for (; !all.empty() && plans < ContractionKernel::max_plans; all = all.subspan(1)) {
      const PlannedContraction& next = all.front();
      const int rank = next.plan.kept + next.plan.summed;
      if (axes + rank > ContractionKernel::max_axes) break;
      blocks += next.batch * next.plan.blocks;
      work += next.batch * next.plan.outputs * next.plan.terms;
      ContractionPlan& plan = kernel.plans[plans++] = next.plan;
      plan.end_block = blocks;
      plan.first_axis = axes;
      std::copy_n(next.axes.begin(), rank, kernel.axes + axes);
      axes += rank;
    }
    for_each_block(label, context, blocks, work, kernel, Block::lanes);
  }
}

}  // namespace

void contract(const char* label, const Context& context,
              std::span<const Contraction> contractions) {
  std::vector<PlannedContraction> first(contractions.begin(), contractions.end()), second;
  Index size = 0;
  for (const PlannedContraction& planned : first) size += planned.partial_size();
  const Scratch partials(context, size);
  double* next = partials.data();
  for (PlannedContraction& planned : first) {
    if (planned.partial_size() == 0) continue;
    second.push_back(planned.split(next));
    next += planned.partial_size();
  }
  launch(label, context, first);
  launch(label, context, second);
}

}  // namespace knode::detail
