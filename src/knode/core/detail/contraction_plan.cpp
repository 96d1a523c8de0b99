#include <knode/core/detail/contraction_plan.hpp>

#include <algorithm>
#include <bit>

namespace knode::detail {
namespace {

Index power_of_two_above(Index n) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}

// Returns the stride of `array` along an axis of the shape that it broadcasts to.
Index broadcast_stride(const Shape& array, const Shape& shape, int axis) {
  const int own = axis - (shape.rank() - array.rank());
  if (own < 0 || array[own] == 1) return 0;
  Index stride = 1;
  for (int d = own + 1; d < array.rank(); ++d) stride *= std::max<Index>(array[d], 1);
  return stride;
}

bool continues(const Axis& outer, const Axis& inner) {
  return outer.a == inner.a * inner.extent && outer.b == inner.b * inner.extent &&
         outer.target == inner.target * inner.extent;
}

struct Cut {
  Index block_outputs, chunk;
};

// A block's 256 lanes are shared evenly among its outputs.
Cut cut_for_gpu(Index outputs, Index terms, bool along) {
  constexpr Index lanes = 256, enough_lanes = 1 << 18;
  // Unless the lanes run along the terms, 16 adjacent outputs keep the loads coalesced.
  const Index fewest = along ? 1 : std::min<Index>(16, power_of_two_above(outputs));
  const Index group = std::clamp<Index>(power_of_two_above(ceil_div(terms, 6)), 1, lanes / fewest);
  // A second launch takes about as long as 20 more terms for each lane.
  const bool short_enough = terms <= 24 * group;
  const Index chunks = short_enough ? 1 : ceil_div(enough_lanes, outputs * group);
  return {lanes / group, std::max(ceil_div(terms, chunks), 4 * group)};
}

Cut cut_for_cpu(Index outputs, Index terms, bool along) {
  constexpr Index block_work = 8192, widest = 512, enough_blocks = 256;
  const Index block_outputs =
      along ? std::clamp<Index>(block_work / std::max<Index>(terms, 1), 1, widest) : widest;
  const Index chunks = ceil_div(enough_blocks, ceil_div(outputs, block_outputs));
  const Index shortest = std::max<Index>(64, 2 * block_work / std::min(outputs, block_outputs));
  return {block_outputs, std::max(ceil_div(terms, chunks), shortest)};
}

}  // namespace

Contraction broadcast_contraction(const Shape& shape, const ConstArrayRef& a,
                                  const ConstArrayRef& b, const ArrayRef& target, bool accumulate) {
  Contraction contraction{a, b, target, accumulate};
  for (int d = 0; d < shape.rank(); ++d) {
    contraction.over({shape[d], broadcast_stride(a.shape, shape, d),
                      broadcast_stride(b.shape, shape, d),
                      broadcast_stride(target.shape, shape, d)});
  }
  return contraction;
}

PlannedContraction::PlannedContraction(const Contraction& c)
    : plan{.a = c.a.data,
           .b = c.b.data,
           .target = c.target.data,
           .a_entry = c.a.stride(),
           .b_entry = c.b.stride(),
           .target_entry = c.target.stride(),
           .outputs = 1,
           .terms = 1,
           .accumulate = c.accumulate},
      axes{},
      batch(c.target.batch) {
  int count = 0;
  for (const bool summed : {false, true}) {
    const int first = count;
    for (const Axis& axis : std::span(c.axes).first(c.rank)) {
      if ((axis.target == 0) != summed || axis.extent == 1) continue;
      (summed ? plan.terms : plan.outputs) *= axis.extent;
      if (count > first && continues(axes[count - 1], axis)) {
        axes[count - 1] = {axes[count - 1].extent * axis.extent, axis.a, axis.b, axis.target};
      } else {
        axes[count++] = axis;
      }
    }
    (summed ? plan.summed : plan.kept) = count - first;
  }
  cut(true);
}

void PlannedContraction::cut(bool allow_chunks) {
  if (plan.outputs == 0) return;
  const auto longest_step = [](const Axis& axis) { return std::max(axis.a, axis.b); };
  plan.along = plan.kept == 0;
  if (plan.kept > 0 && plan.summed > 0) {
    const Axis &kept = axes[plan.kept - 1], &summed = axes[plan.kept + plan.summed - 1];
    // A CPU's inner loop is slow if it is short, whatever its stride.
    const bool long_enough = on_gpu || summed.extent >= std::min<Index>(16, kept.extent);
    plan.along = longest_step(summed) < longest_step(kept) && long_enough;
  }
  const Cut cut = (on_gpu ? cut_for_gpu : cut_for_cpu)(plan.outputs, plan.terms, plan.along);
  plan.block_outputs = static_cast<int>(cut.block_outputs);
  plan.chunk = allow_chunks ? cut.chunk : plan.terms;
  plan.chunks = std::max<Index>(1, ceil_div(plan.terms, plan.chunk));
  plan.blocks = plan.chunks * ceil_div(plan.outputs, cut.block_outputs);
}

PlannedContraction PlannedContraction::split(double* partials) {
  PlannedContraction second = *this;
  Index stride = 1;
  for (int d = plan.kept - 1; d >= 0; stride *= axes[d--].extent) {
    second.axes[d] = {axes[d].extent, stride, 0, axes[d].target};
    axes[d].target = stride;
  }
  plan.target = partials;
  plan.target_entry = plan.chunks * plan.outputs;
  plan.accumulate = false;

  second.axes[plan.kept] = {plan.chunks, plan.outputs, 0, 0};
  second.plan.a = partials;
  second.plan.a_entry = plan.target_entry;
  second.plan.b = nullptr;
  second.plan.b_entry = 0;
  second.plan.summed = 1;
  second.plan.terms = plan.chunks;
  second.cut(false);
  return second;
}

}  // namespace knode::detail
