// A k-d tree with median splits. Node m has the children 2 m and 2 m + 1, and the nodes of a level
// share the points equally. Points with the same coordinate are ordered by their index, so no data
// can unbalance the tree.
//
// Each level bounds its nodes' points, finds their median along the widest axis, and moves them to
// the other of two buffers. A block takes a node, unless the level has too few to fill the device.

#include <knode/core/runtime.hpp>
#include <knode/search/detail/select.hpp>
#include <knode/search/detail/tree.hpp>

namespace knode::detail::search {
namespace {

struct Median {
  double x, index;

  Median() = default;
  KOKKOS_FUNCTION explicit Median(WideWord word) : index(index_of(word)) {
    constexpr std::uint64_t sign = std::uint64_t{1} << 63;
    const auto key = static_cast<std::uint64_t>(word >> 32);
    x = Kokkos::bit_cast<double>(key >= sign ? key - sign : 0 - key);
  }
};

// A node's points along one axis.
struct Segment {
  const double *x, *indices;
  Index size;

  KOKKOS_FUNCTION std::uint64_t key(Index i) const {
    constexpr KeyOrder<std::uint64_t> order(NumberType::float64, false);
    return order(Kokkos::bit_cast<std::uint64_t>(x[i]));
  }
  KOKKOS_FUNCTION std::uint32_t index(Index i) const {
    return static_cast<std::uint32_t>(indices[i]);
  }
  KOKKOS_FUNCTION bool is_left(Index i, const Median& median) const {
    return (x[i] < median.x) | ((x[i] == median.x) & (indices[i] < median.index));
  }
};

// The nodes of a level. They are also the rows of a selection.
struct Level {
  using Key = std::uint64_t;

  Tree tree;
  double* spare;
  int level;
  Index count, longest;

  KOKKOS_FUNCTION Level(const Tree& tree, double* spare, int level)
      : tree(tree),
        spare(spare),
        level(level),
        count(Index{1} << level),
        longest((tree.size + count - 1) >> level) {}

  KOKKOS_FUNCTION Level next() const { return {tree, spare, level + 1}; }
  KOKKOS_FUNCTION Columns points() const {
    return {(tree.depth - level) % 2 == 0 ? tree.memory : spare, tree.points().stride};
  }
  KOKKOS_FUNCTION Index begin(Index j) const { return j * tree.size >> level; }
  KOKKOS_FUNCTION Index left_size(Index j) const { return next().begin(2 * j + 1) - begin(j); }
  KOKKOS_FUNCTION Extent* box(Index j) const { return tree.box(count + j); }
  KOKKOS_FUNCTION Links& links(Index j) const { return tree.links(count + j); }
  KOKKOS_FUNCTION void set_links(Index j, std::uint32_t least_index) const {
    links(j) = {static_cast<std::uint32_t>(begin(j)), static_cast<std::uint32_t>(begin(j + 1)),
                static_cast<std::uint32_t>(2 * (count + j)), least_index};
  }

  KOKKOS_FUNCTION int widest_axis(Index j) const {
    const auto width = [extents = box(j)](int d) { return extents[d].high - extents[d].low; };
    int axis = 0;
    for (int d = 1; d < tree.dimensions; ++d) {
      if (width(d) > width(axis)) axis = d;
    }
    return axis;
  }
  KOKKOS_FUNCTION Segment operator[](Index j) const {
    return {points()[widest_axis(j)] + begin(j), points()[tree.dimensions] + begin(j),
            begin(j + 1) - begin(j)};
  }

  // Calls use(row, least, greatest) once for each row of these points. A warp takes a row.
  template <class Use>
  KOKKOS_FUNCTION void bound(const Block& block, Index first, Index end, Use use) const {
    const int lane = block.lane() % Block::warp;
    for (int row = block.lane() / Block::warp; row < tree.rows();
         row += Block::lanes / Block::warp) {
      const double* x = points()[row];
      double least = infinity, greatest = -infinity;
#ifdef KNODE_BACKEND_CUDA
#pragma unroll 8
#else
#pragma omp simd reduction(min : least) reduction(max : greatest)
#endif
      for (Index i = first + lane; i < end; i += Block::warp) {
        least = x[i] < least ? x[i] : least;
        greatest = x[i] > greatest ? x[i] : greatest;
      }
      least = Block::warp_min(least);
      greatest = -Block::warp_min(-greatest);
      if (lane == 0) use(row, least, greatest);
    }
  }

  // Moves node j's points from `first` to `end` to the next level, from `left` and `right` on.
  KOKKOS_FUNCTION void partition([[maybe_unused]] const Block& block, Index j, Index first,
                                 Index end, Median median, Index left, Index right) const {
    const Segment segment = (*this)[j];
    const Columns from{points().data + begin(j), points().stride};
    const Columns to{next().points().data + begin(j), from.stride};
#ifdef KNODE_BACKEND_CUDA
    KNODE_SHARED unsigned lefts, rights;
    if (block.lane() == 0) lefts = rights = 0;
    block.barrier();
    block.for_each(first, end, [&](Index i) {
      const Index place =
          segment.is_left(i, median) ? left + Block::claim(lefts) : right + Block::claim(rights);
      for (int row = 0; row < tree.rows(); ++row) to[row][place] = from[row][i];
    });
#else
    constexpr Index chunk = 512;
    for (Index places[chunk]; first < end; first += chunk) {
      const Index size = std::min(chunk, end - first);
      for (Index i = 0; i < size; ++i) {
        const Index is_left = segment.is_left(first + i, median);
        places[i] = right + ((left - right) & -is_left);
        left += is_left;
        right += 1 - is_left;
      }
      for (int row = 0; row < tree.rows(); ++row) {
        const double* in = from[row] + first;
        double* out = to[row];
        for (Index i = 0; i < size; ++i) out[places[i]] = in[i];
      }
    }
#endif
  }
};

#ifndef KNODE_BACKEND_CUDA
// The bounds are known, so one histogram of the coordinate leaves few candidates.
std::optional<Median> median_by_histogram(const Segment& segment, double low, double high,
                                          Index rank) {
  constexpr int most_bins = 2048, most_candidates = 2048;
  const int bins = static_cast<int>(std::clamp<Index>(segment.size / 2, 1, most_bins));
  const double scale = (bins - 0.5) / (high - low);
  if (!std::isfinite(scale)) return std::nullopt;
  const auto bin_of = [&](Index i) { return static_cast<int>((segment.x[i] - low) * scale); };
  unsigned counts[most_bins];
  std::fill_n(counts, bins, 0);
  for (Index i = 0; i < segment.size; ++i) ++counts[bin_of(i)];
  int bin = 0;
  for (; rank >= counts[bin]; ++bin) rank -= counts[bin];
  if (counts[bin] >= most_candidates) return std::nullopt;

  std::uint32_t places[most_candidates];
  Index count = 0;
  for (Index i = 0; i < segment.size; ++i) {
    places[count] = static_cast<std::uint32_t>(i);
    count += bin_of(i) == bin ? 1 : 0;
  }
  const auto word = words_of(segment);
  std::nth_element(places, places + rank, places + count,
                   [&](std::uint32_t a, std::uint32_t b) { return word(a) < word(b); });
  return Median(word(places[rank]));
}
#endif

// A block splits a node, and its descendants down to level `last`, depth first.
struct SplitKernel {
  Level top;
  int last;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    Index j = block.rank();
    for (int level = top.level;;) {
      split(block, {top.tree, top.spare, level}, j);
      if (level < last) {
        ++level, j *= 2;
        continue;
      }
      for (; level > top.level && j % 2 == 1; --level) j /= 2;
      if (level == top.level) return;
      ++j;
    }
  }

  KOKKOS_FUNCTION static void split(const Block& block, const Level& level, Index j) {
    level.bound(block, level.begin(j), level.begin(j + 1), [&](int row, double low, double high) {
      if (row == level.tree.dimensions) return level.set_links(j, static_cast<std::uint32_t>(low));
      level.box(j)[row] = {low, high};
    });
    block.barrier();
    const Index left = level.left_size(j);
    level.partition(block, j, 0, level[j].size, median(block, level, j), 0, left);
  }

  KOKKOS_FUNCTION static Median median(const Block& block, const Level& level, Index j) {
    const Segment segment = level[j];
#ifndef KNODE_BACKEND_CUDA
    const auto [low, high] = level.box(j)[level.widest_axis(j)];
    if (const auto found = median_by_histogram(segment, low, high, level.left_size(j)))
      return *found;
#endif
    KNODE_SHARED BlockSelector<WideWord> selector;
    return Median(selector.find(block, words_of(segment), segment.size, level.left_size(j)));
  }
};

// The sizes of a level's nodes differ by 1 at most, so each median has one of two ranks.
struct WriteMedian {
  Level level;
  Index first_rank;
  Median* medians;

  KOKKOS_FUNCTION void operator()(Index j, Index k, WideWord word) const {
    if (first_rank + k == level.left_size(j)) medians[j] = Median(word);
  }
};

struct PartitionTilesKernel {
  Level level;
  const Median* medians;
  Index* moved;  ///< to the left and to the right, for each node

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    KNODE_SHARED Index left, right;
    const Index j = tile.entry;
    const Segment segment = level[j];
    const Median median = medians[j];
    const Tile part{tile.block, j, tile.begin, Kokkos::min(tile.end, segment.size)};
    const auto lefts =
        static_cast<Index>(part.sum([&](Index i) { return segment.is_left(i, median) ? 1.0 : 0.0; },
                                    [](Index, double one) { return one; }));
    if (!on_gpu || tile.block.lane() == 0) {
      left = Kokkos::atomic_fetch_add(moved + 2 * j, lefts);
      right = Kokkos::atomic_fetch_add(moved + 2 * j + 1, part.end - part.begin - lefts);
    }
    tile.block.barrier();
    level.partition(tile.block, j, part.begin, part.end, median, left, level.left_size(j) + right);
  }
};

void split_in_tiles(const Context& context, const Level& level) {
  const int rows = level.tree.rows();
  const Scratch medians(context, 2 * level.count), counters(context, 2 * level.count);
  auto* moved = counters.data<Index>();
  for_each_tile(
      "knode::kd_tree::clear", context, {1, level.count}, KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index j) {
          moved[2 * j] = moved[2 * j + 1] = 0;
          level.set_links(j, ~0U);
          for (int d = 0; d < rows - 1; ++d) level.box(j)[d] = {infinity, -infinity};
        });
      });
  const Tiling tiling{level.count, level.longest, rows, 1 << 13};
  for_each_tile(
      "knode::kd_tree::bound", context, tiling, KOKKOS_LAMBDA(const Tile& tile) {
        const Index first = level.begin(tile.entry), end = level.begin(tile.entry + 1);
        level.bound(tile.block, first + tile.begin, Kokkos::min(first + tile.end, end),
                    [&](int row, double least, double greatest) {
                      if (least > greatest) return;  // The last tile can be empty.
                      if (row == rows - 1) {
                        return Kokkos::atomic_min(&level.links(tile.entry).least_index,
                                                  static_cast<std::uint32_t>(least));
                      }
                      Kokkos::atomic_min(&level.box(tile.entry)[row].low, least);
                      Kokkos::atomic_max(&level.box(tile.entry)[row].high, greatest);
                    });
      });
  const Index rank = level.left_size(0);
  select(context, level, {.length = 2, .first = {rank}}, {},
         WriteMedian{level, rank, medians.data<Median>()});
  for_each_tile("knode::kd_tree::partition", context, tiling,
                PartitionTilesKernel{level, medians.data<Median>(), moved});
}

// Copies the points into the root. The root starts as a leaf, which is all that brute force needs.
void load_points(const Context& context, const TreeInput& input, const Level& root) {
  const Tree tree = root.tree;
  const int dimensions = tree.dimensions;
  for_each_tile(
      "knode::kd_tree::load", context, {1, std::max<Index>(tree.size, dimensions), dimensions},
      KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index i) {
          if (i == 0) tree.links(1) = {.end = static_cast<std::uint32_t>(tree.size)};
          if (i < dimensions && input.periods != tree.periods())
            tree.periods()[i] = input.periods[i];
          if (i >= tree.size) return;
          for (int d = 0; d < dimensions; ++d) {
            const double x = input.points[i * dimensions + d];
            if (!is_valid_coordinate(x)) record(input.faults, input.entry, i);
            root.points()[d][i] = wrapped(x, input.periods[d]);
          }
          root.points()[dimensions][i] = static_cast<double>(i);
        });
      });
}

void make_leaves(const Context& context, const Level& leaves) {
  for_each_tile(
      "knode::kd_tree::leaves", context, {1, leaves.count, leaves.longest * leaves.tree.rows()},
      KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index j) {
          leaves.tree.make_leaf(leaves.count + j, static_cast<std::uint32_t>(leaves.begin(j)),
                                static_cast<std::uint32_t>(leaves.begin(j + 1)));
        });
      });
}

}  // namespace

void build_median_tree(const Context& context, const TreeInput& input, const Tree& tree) {
  const Scratch spare(context, tree.depth > 0 ? tree.rows() * tree.points().stride : 0);
  Level level(tree, spare.data(), 0);
  load_points(context, input, level);
  if (tree.depth == 0) return;

  constexpr Index longest_for_a_block = 1 << 15;
  const Index enough_nodes = on_gpu ? 256 : 4 * (host_threads(context.space()) - 1);
  for (; level.count < enough_nodes && level.longest > longest_for_a_block; level = level.next())
    split_in_tiles(context, level);
  while (level.level < tree.depth) {
    // A thread keeps a subtree in its cache. A GPU needs all the nodes of a level at once.
    const int last = on_gpu || level.count < enough_nodes ? level.level : tree.depth - 1;
    for_each_block<6>("knode::kd_tree::split", context, level.count,
                      tree.size * transcendental * (last + 1 - level.level),
                      SplitKernel{level, last});
    level = {tree, spare.data(), last + 1};
  }
  make_leaves(context, level);
}

}  // namespace knode::detail::search
