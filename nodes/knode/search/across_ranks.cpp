#include <knode/core/detail/text.hpp>
#include <knode/parallel/ranks.hpp>
#include <knode/search/across_ranks.hpp>
#include <knode/search/detail/selection.hpp>

#include <numeric>

namespace knode {
namespace {

using namespace detail;
using namespace detail::search;

// Returns the sum of the counts of the earlier ranks, and the sum of all counts.
struct Place {
  Index before, total;

  explicit Place(Index own) {
    const std::vector<Index> all = parallel::gather_from_ranks(std::vector{own});
    before = std::accumulate(all.begin(), all.begin() + Ranks::own(), Index{0});
    total = std::accumulate(all.begin(), all.end(), Index{0});
  }
};

Place place_of(std::string_view function, const ConstNumberArrayRef& slice) {
  require(slice.shape.rank() == 1 && slice.batch == 1, function,
          ": a slice must be one vector, not of shape ", slice.shape);
  return Place(slice.size());
}

// Downloads the `count` elements that select(results) finds.
template <class Select>
Elements elements(const ExecutionSpace& space, NumberType type, Index count, Index first_index,
                  Select select) {
  Elements found{type, std::vector<std::byte>(count * bytes_of(type)), std::vector<Index>(count)};
  if (count == 0) return found;
  const Buffer values("knode::select::values", count), indices("knode::select::indices", count);
  select(
      SelectResults{{values.data(), type, {count}}, {indices.data(), NumberType::int64, {count}}});
  copy_to_host(space, found.bytes.data(), values.data(), found.bytes.size());
  copy_to_host(space, found.indices.data(), indices.data(), count * sizeof(Index));
  for (Index& index : found.indices) index += first_index;
  return found;
}

Elements gathered(const Elements& own) {
  return {own.type, parallel::gather_from_ranks(own.bytes),
          parallel::gather_from_ranks(own.indices)};
}

// Returns the rank within this slice of the element that has the given rank in the whole vector, or
// nothing if another slice has it. Radix selection finds its key, and among equal keys the earlier
// slices come first.
std::optional<Index> local_rank(const ExecutionSpace& space, const ConstNumberArrayRef& slice,
                                Index rank, bool largest) {
  if (Ranks::count() == 1) return rank;
  std::uint64_t least = 0;
  Index below = 0, equal = 0;
  for (int shift = 8 * static_cast<int>(bytes_of(slice.type)); shift > 0;) {
    shift = std::max(shift - digit_bits, 0);
    const std::vector<double> own = count_digits(space, slice, largest, least, shift);
    std::vector<double> all = own;
    parallel::sum_over_ranks(all);
    std::uint64_t bin = 0;
    for (; rank >= static_cast<Index>(all[bin]); ++bin) {
      rank -= static_cast<Index>(all[bin]);
      below += static_cast<Index>(own[bin]);
    }
    least += bin << shift;
    equal = static_cast<Index>(own[bin]);
  }
  rank -= Place(equal).before;
  return rank >= 0 && rank < equal ? std::optional(below + rank) : std::nullopt;
}

}  // namespace

Elements top_k_across_ranks(const ExecutionSpace& space, const ConstNumberArrayRef& slice, Index k,
                            const SelectOptions& options) {
  constexpr const char* function = "knode::top_k";
  const Place place = place_of(function, slice);
  check_k(function, place.total, k, 0);
  const Index own = std::min(k, slice.size());
  Elements candidates =
      gathered(elements(space, slice.type, own, place.before, [&](const SelectResults& results) {
        top_k(space, slice, own, results, options);
      }));
  if (Ranks::count() == 1) return candidates;

  // Equal candidates already stand in the order of their indices.
  const Buffer values = uploaded("knode::select::candidates", space, candidates.bytes);
  Elements best = elements(space, slice.type, k, 0, [&](const SelectResults& results) {
    top_k(space, {values.data(), slice.type, {std::ssize(candidates.indices)}}, k, results,
          options);
  });
  for (Index& index : best.indices) index = candidates.indices[index];
  return best;
}

Elements kth_value_across_ranks(const ExecutionSpace& space, const ConstNumberArrayRef& slice,
                                Index k, const SelectOptions& options) {
  constexpr const char* function = "knode::kth_value";
  const Place place = place_of(function, slice);
  check_k(function, place.total, k, 1);
  const std::optional<Index> rank = local_rank(space, slice, k - 1, options.largest);
  return gathered(
      elements(space, slice.type, rank ? 1 : 0, place.before, [&](const SelectResults& results) {
        kth_value(space, slice, rank.value_or(0) + 1, results, options);
      }));
}

std::vector<double> quantile_across_ranks(const ExecutionSpace& space,
                                          const ConstNumberArrayRef& slice,
                                          const std::vector<double>& levels) {
  constexpr const char* function = "knode::quantile";
  const Place place = place_of(function, slice);
  check_levels(function, place.total, levels);
  Status status(space);
  find_nan({space, status}, slice);
  std::vector<Index> nans;
  for (const Fault& fault : status.take()) nans.push_back(place.before + fault.element);
  nans = parallel::gather_from_ranks(nans);
  if (!nans.empty()) throw ComputeError(text("element ", nans[0], " is NaN"));

  std::vector<double> quantiles(levels.size());
  if (Ranks::count() == 1) {
    const Buffer out("knode::quantile", std::ssize(levels));
    quantile(space, slice, levels, {out.data(), {std::ssize(levels)}});
    copy_to_host(space, quantiles.data(), out.data(), std::span(quantiles).size_bytes());
    return quantiles;
  }
  const auto ranked = [&](Index rank) {
    const Index k = std::min(rank + 1, place.total);
    return kth_value_across_ranks(space, slice, k, {.largest = false}).value(0);
  };
  for (std::size_t q = 0; q < levels.size(); ++q) {
    const QuantilePlace at(place.total, levels[q]);
    const double low = ranked(at.rank);
    quantiles[q] = at.between(low, at.fraction > 0 ? ranked(at.rank + 1) : low);
  }
  return quantiles;
}

}  // namespace knode
