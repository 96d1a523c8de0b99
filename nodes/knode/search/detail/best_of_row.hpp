#pragma once

// Finds the few best words of a row in about one pass, by comparing them with a threshold.

#include <knode/search/detail/sort.hpp>
#include <knode/search/detail/words.hpp>

namespace knode::detail::search {

#ifdef KNODE_BACKEND_CUDA

/// Returns a word such that at least `count` of the lanes' words are at or below it. `shared` is
/// free again when it returns.
///
/// The lanes' words are reduced to the minima of one, two or four teams of 64 groups. The result is
/// the greatest among the teams of the word that has a team's share of `count` at or below it.
template <class Word>
KOKKOS_FUNCTION Word threshold_of_lanes(const Block& block, Word own, int count, Word* shared) {
  constexpr int team_size = 64, most_teams = Block::lanes / team_size;
  KNODE_SHARED Word of_teams[most_teams];
  const int doublings = count <= team_size / 2 ? 0 : count <= team_size ? 1 : 2;
  const int lane = block.lane(), team = lane / team_size, groups = team_size << doublings;
  shared[lane] = own;
  // A team with too few words leaves its place as it is.
  if (lane % team_size == 0) of_teams[team] = lane < groups ? ~Word{0} : 0;
  block.barrier();
  if (lane < groups) {
    for (int other = lane + groups; other < Block::lanes; other += groups)
      own = shared[other] < own ? shared[other] : own;
    shared[lane] = own;
  }
  block.barrier();
  if (lane < groups) {
    int below = 0;
#pragma unroll 16
    for (int k = 0; k < team_size; ++k) below += shared[team * team_size + k] < own ? 1 : 0;
    if (below == (count - 1) >> doublings) of_teams[team] = own;
  }
  block.barrier();
  Word threshold = of_teams[0];
#pragma unroll
  for (int k = 1; k < most_teams; ++k)
    threshold = of_teams[k] > threshold ? of_teams[k] : threshold;
  return threshold;
}

/// Writes the `count` least words of a row and some others to the shared array `out`, in any order.
/// Returns how many it wrote, or 0 if this method does not suit the row.
///
/// Each lane finds the least word of its part of the row, and those give the threshold. The end of
/// the row is still in registers for the second pass, and the rest is in the cache.
template <class Row, class Word>
KOKKOS_FUNCTION int gather_best(const Block& block, const Row& row, Index count,
                                Word (&out)[sort_tile]) {
  using Key = decltype(row.key(0));
  constexpr int per_lane = 64 / sizeof(Key), chunk = per_lane * Block::lanes;
  constexpr int most = Block::lanes * 3 / 4;
  KNODE_SHARED unsigned size;
  if (count > most) return 0;
  if (block.lane() == 0) size = 0;

  Key keys[per_lane];
  Index first = block.lane();  // the lane's first element of the chunk
  int left = 0;                // the elements of the chunk from there on
  const auto load = [&] {
    left = static_cast<int>(Kokkos::min<Index>(row.size - first, chunk));
    if (left > chunk - Block::lanes) {
#pragma unroll
      for (int k = 0; k < per_lane; ++k) keys[k] = row.key(first + k * Block::lanes);
      return;
    }
#pragma unroll
    for (int k = 0; k < per_lane; ++k)
      keys[k] = k * Block::lanes < left ? row.key(first + k * Block::lanes) : ~Key{0};
  };
  const auto word = [&](Key key, int k) {
    return make_word(key, row.index(first + k * Block::lanes));
  };

  Word least = ~Word{0};
  for (;; first += chunk) {
    load();
    Key least_key = keys[0];
    int place = 0;
#pragma unroll
    for (int k = 1; k < per_lane; ++k) {
      if (keys[k] < least_key) least_key = keys[k], place = k;
    }
    if (left > 0 && word(least_key, place) < least) least = word(least_key, place);
    if (first - block.lane() + chunk >= row.size) break;
  }
  const Word threshold = threshold_of_lanes(block, least, static_cast<int>(count), out);
  for (const auto greatest_key = static_cast<Key>(threshold >> 32);; first -= chunk, load()) {
    unsigned chosen = 0;
#pragma unroll
    for (int k = 0; k < per_lane; ++k) chosen |= keys[k] <= greatest_key ? 1U << k : 0;
    for (; chosen != 0; chosen &= chosen - 1) {
      const int k = Kokkos::Experimental::countr_zero_builtin(chosen);
      if (k * Block::lanes >= left) break;
      const Word candidate = word(row.key(first + k * Block::lanes), k);
      if (candidate > threshold) continue;
      if (const unsigned place = Block::claim(size); place < sort_tile) out[place] = candidate;
    }
    if (first < chunk) break;
  }
  block.barrier();
  return size <= sort_tile ? static_cast<int>(size) : 0;
}

#else

/// Writes the `count` least words of a row to `out`, in any order. Returns `count`, or 0 if this
/// method does not suit the row. The threshold falls whenever the buffer of candidates is full.
template <class Row, class Word>
int gather_best(const Block& /*block*/, const Row& row, Index count, Word (&out)[sort_tile]) {
  constexpr Index group = 32;
  if (count > sort_tile || 64 * count > row.size) return 0;
  Word best[2 * sort_tile + group], threshold = ~Word{0};
  Index size = 0;
  const auto lower_threshold = [&] {
    std::nth_element(best, best + count - 1, best + size);
    threshold = best[(size = count) - 1];
  };
  for (Index first = 0; first < row.size; first += group) {
    if (first + group <= row.size && least_key(row, first, first + group) > threshold >> 32)
      continue;
    for (Index i = first; i < std::min(first + group, row.size); ++i) {
      best[size] = words_of(row)(i);
      size += best[size] < threshold ? 1 : 0;
    }
    if (size >= 2 * count) lower_threshold();
  }
  lower_threshold();
  std::copy_n(best, count, out);
  return static_cast<int>(count);
}

#endif

}  // namespace knode::detail::search
