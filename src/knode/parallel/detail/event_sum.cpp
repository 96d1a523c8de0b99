// Terms are cut into pieces as for an ExactSum, but only the three highest bins that any term
// reaches are kept. Those bins hold at least 64 binary places of the largest term, and fit into
// registers.

#include <knode/core/detail/exact_sum.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/parallel/detail/event_sum.hpp>
#include <knode/parallel/ranks.hpp>

#include <algorithm>

namespace knode::detail::parallel {
namespace {

constexpr int kept_bins = 3, most_totals = 32;

struct LeadingBins {
  double top;  ///< the number of the highest bin
  double sums[kept_bins];

  KOKKOS_FUNCTION double total() const { return sums[0] + sums[1] + sums[2]; }
};

// Each block computes one total of one batch entry.
struct SumKernel {
  const double* terms;  ///< If it is null, the totals are read from `shared`.
  LeadingBins* shared;  ///< Unless it is null, the sums of the terms go there.
  Index count, batch;
  Target totals[most_totals];
  bool adds[most_totals];

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index rank = block.rank();
    const LeadingBins bins = terms ? add_up(block, terms + rank * count) : shared[rank];
    if (block.lane() > 0) return;
    if (terms && shared) {
      shared[rank] = bins;
      return;
    }
    double& total = *totals[rank / batch][rank % batch];
    total = adds[rank / batch] ? total + bins.total() : bins.total();
  }

  KOKKOS_FUNCTION LeadingBins add_up(const Block& block, const double* own) const {
    const auto exponent_of = [](double x) {
      return static_cast<int>(Kokkos::bit_cast<std::uint64_t>(x) >> 52 & 0x7ff);
    };
    int top = 0;
    block.visit(0, count, elements(own), [&](Index, double term) {
      top = Kokkos::max(top, exponent_of(term) / ExactSum::bin_bits);
    });
    // This finds the maximum over the lanes with a sum, in which the highest bin outweighs all
    // others.
    static_assert(Block::lanes < 1 << 10);
    top = (exponent_of(block.combine(std::ldexp(1.0, 10 * top))) - exponent_of(1)) / 10;

    LeadingBins bins{static_cast<double>(top), {}};
    block.visit(0, count, elements(own), [&](Index, double term) {
      ExactSum::cut(term, [&](int bin, double piece) {
        KNODE_UNROLL
        for (int k = 0; k < kept_bins; ++k) bins.sums[k] += bin == top - k ? piece : 0;
      });
    });
    for (double& sum : bins.sums) sum = block.combine(sum);
    return bins;
  }
};

void join_ranks(const Context& context, LeadingBins* on_device, Index count) {
  std::vector<LeadingBins> own(count);
  copy_to_host(context.space(), own.data(), on_device, std::span(own).size_bytes());
  std::vector<double> all(count * ExactSum::bins);
  for (Index i = 0; i < count; ++i) {
    const auto top = static_cast<Index>(own[i].top);
    for (Index k = 0; k < kept_bins && k <= top; ++k)
      all[i * ExactSum::bins + top - k] = own[i].sums[k];
  }
  std::vector<double> tops(count);
  std::ranges::transform(own, tops.begin(), &LeadingBins::top);
  max_over_ranks(tops);
  sum_over_ranks(all);
  for (Index i = 0; i < count; ++i) {
    const auto top = static_cast<Index>(tops[i]);
    for (Index k = 0; k < kept_bins; ++k)
      own[i].sums[k] = k <= top ? all[i * ExactSum::bins + top - k] : 0;
  }
  copy_to_device(context.space(), on_device, own.data(), std::span(own).size_bytes());
}

}  // namespace

void add_up_exactly(const Context& context, const double* terms, Index count,
                    std::span<const Total> totals, bool all_ranks) {
  constexpr const char* label = "knode::events::sum";
  while (!totals.empty()) {
    const auto some = totals.first(std::min<std::size_t>(totals.size(), most_totals));
    const Index batch = some[0].scalar.batch, blocks = batch * std::ssize(some);
    const Scratch shared(context, all_ranks ? blocks * (1 + kept_bins) : 0);
    SumKernel kernel{terms, all_ranks ? shared.data<LeadingBins>() : nullptr, count, batch};
    for (std::size_t k = 0; k < some.size(); ++k) {
      kernel.totals[k] = some[k].scalar;
      kernel.adds[k] = some[k].adds;
    }
    for_each_block(label, context, blocks, blocks * count * transcendental, kernel);
    if (all_ranks && !context.dry_run()) {
      join_ranks(context, kernel.shared, blocks);
      kernel.terms = nullptr;
      for_each_block(label, context, blocks, blocks, kernel);
    }
    totals = totals.subspan(some.size());
    terms += blocks * count;
  }
}

}  // namespace knode::detail::parallel
