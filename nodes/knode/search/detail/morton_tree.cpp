// A binary radix tree over the points' Morton codes, after Karras (HPG 2012). Each node halves a
// cell of a cubic grid, so the boxes of siblings do not overlap. The nodes are made from the leaves
// upwards in one launch, after Apetrei (CGVC 2014).
//
// The numbers of the nodes depend on the order in which threads run, but the tree's shape does not.

#include <knode/core/detail/launch.hpp>
#include <knode/search/detail/radix_sort.hpp>
#include <knode/search/detail/tree.hpp>
#include <knode/search/detail/words.hpp>

namespace knode::detail::search {
namespace {

// What the host needs to know about the tree.
struct Summary {
  std::uint32_t leaves, depth;
  /// It is 1 if the grid is too coarse to separate the points, as when one of them is far away.
  std::uint32_t is_crowded;
};

// Moves bit b of a cell's coordinate to bit b * dimensions, in steps that halve the runs of bits.
class BitSpreader {
 public:
  explicit BitSpreader(int dimensions) : bits(std::min(64 / dimensions, 52)) {
    for (int step = 0; step < steps; ++step) {
      const int run = 16 >> step;
      shifts_[step] = run < bits ? run * (dimensions - 1) : 0;
      for (int b = 0; b < bits; ++b)
        masks_[step] |= std::uint64_t{1} << (b / run * run * dimensions + b % run);
    }
  }

  int bits;  ///< of each coordinate

  KOKKOS_FUNCTION std::uint64_t operator()(std::uint64_t cell) const {
    KNODE_UNROLL
    for (int step = 0; step < steps; ++step) cell = (cell | cell << shifts_[step]) & masks_[step];
    return cell;
  }

 private:
  static constexpr int steps = 5;
  int shifts_[steps] = {};
  std::uint64_t masks_[steps] = {};
};

// The arrays of one build.
struct Build {
  TreeInput input;
  Tree tree;
  Summary* summary;
  std::uint64_t* codes;
  std::uint32_t* order;  ///< the indices of the points

  KOKKOS_FUNCTION double coordinate(Index point, int d) const {
    return wrapped(input.points[point * tree.dimensions + d], input.periods[d]);
  }

  // The highest bit in which two sorted points differ. Their positions extend their codes, so that
  // equal codes are split evenly.
  KOKKOS_FUNCTION int split_level(Index a, Index b) const {
    const std::uint64_t difference = codes[a] ^ codes[b];
    return difference != 0 ? 32 + bit_width(difference)
                           : bit_width(static_cast<std::uint64_t>(a ^ b));
  }
};

// Leaves the box of all points in the root.
void bound_points(const Context& context, const Build& build) {
  const Tree tree = build.tree;
  for_each_tile(
      "knode::morton_tree::clear", context, {1, tree.dimensions}, KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index d) {
          tree.periods()[d] = build.input.periods[d];
          tree.box(1)[d] = {infinity, -infinity};
          if (d == 0) *build.summary = {.leaves = 1};
        });
      });
  for_each_tile(
      "knode::morton_tree::bound", context, {1, tree.size, tree.dimensions, 1 << 13},
      KOKKOS_LAMBDA(const Tile& tile) {
        for (int d = 0; d < tree.dimensions; ++d) {
          const double period = build.input.periods[d];
          double least = infinity, greatest = -infinity;
          tile.block.visit(
              tile.begin, tile.end,
              [&](Index i) { return build.input.points[i * tree.dimensions + d]; },
              [&](Index i, double given) {
                if (!is_valid_coordinate(given)) record(build.input.faults, build.input.entry, i);
                const double x = wrapped(given, period);
                least = x < least ? x : least;
                greatest = x > greatest ? x : greatest;
              });
          least = Block::warp_min(least);
          greatest = -Block::warp_min(-greatest);
          if (tile.block.lane() % Block::warp != 0) continue;
          Kokkos::atomic_min(&tree.box(1)[d].low, least);
          Kokkos::atomic_max(&tree.box(1)[d].high, greatest);
        }
      });
}

void encode_points(const Context& context, const Build& build, const BitSpreader& spread) {
  const Tree tree = build.tree;
  const double cells = std::ldexp(1.0, spread.bits);
  for_each_tile(
      "knode::morton_tree::encode", context, {1, tree.size, transcendental * tree.dimensions},
      KOKKOS_LAMBDA(const Tile& tile) {
        const Extent* all = tree.box(1);
        double side = 0x1p-900;  // The scale stays finite even if all points are equal.
        for (int d = 0; d < tree.dimensions; ++d)
          side = Kokkos::max(side, all[d].high - all[d].low);
        const double scale = cells / side;
        tile.inspect([&](Index i) {
          std::uint64_t code = 0;
          for (int d = 0; d < tree.dimensions; ++d) {
            const double cell =
                Kokkos::min((build.coordinate(i, d) - all[d].low) * scale, cells - 1);
            code = code << 1 | spread(static_cast<Index>(cell));
          }
          build.codes[i] = code;
          build.order[i] = static_cast<std::uint32_t>(i);
        });
      });
}

// Copies the points into the tree in their sorted order.
void gather_points(const Context& context, const Build& build) {
  // A search compares a query with all points of a cell, unless they are exact duplicates.
  constexpr Index most_in_a_cell = 256;
  const Tree tree = build.tree;
  for_each_tile(
      "knode::morton_tree::gather", context, {1, tree.size, transcendental},
      KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index i) {
#ifndef KNODE_BACKEND_CUDA
          const Index later = build.order[std::min(i + 16, tree.size - 1)];
          __builtin_prefetch(build.input.points + later * tree.dimensions);
#endif
          const Index point = build.order[i];
          for (int d = 0; d < tree.dimensions; ++d)
            tree.points()[d][i] = build.coordinate(point, d);
          tree.points()[tree.dimensions][i] = static_cast<double>(point);
          if (i + most_in_a_cell >= tree.size || build.codes[i] != build.codes[i + most_in_a_cell])
            return;
          for (int d = 0; d < tree.dimensions; ++d) {
            if (tree.points()[d][i] != build.coordinate(build.order[i + 1], d))
              Kokkos::atomic_store(&build.summary->is_crowded, 1U);
          }
        });
      });
}

// A split is a position where one leaf ends and the next begins. The splits are numbered from 1,
// and the nodes on the two sides of split s are 2 s and 2 s + 1.
struct Splits : Build {
  std::uint32_t* numbers;    ///< for each position; 0 where there is no split
  std::uint32_t* positions;  ///< for each split
  /// For each split, the height of the node that it divides, as far as the child that came first
  /// can tell. It is 0 until then.
  std::uint32_t* heights;
};

struct FindSplitsKernel : Splits {
  // Whether the node that divides between points i - 1 and i has too many points for a leaf.
  KOKKOS_FUNCTION bool is_split(Index i) const {
    if (i == 0) return false;
    const int level = split_level(i - 1, i);
    Index first = i - 1, last = i;
    const auto fits = [&] { return last - first < Tree::largest_leaf; };
    while (fits() && first > 0 && split_level(first - 1, i) <= level) --first;
    while (fits() && last + 1 < tree.size && split_level(i - 1, last + 1) <= level) ++last;
    return !fits();
  }

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    KNODE_SHARED unsigned count, first_number;
    if (tile.block.lane() == 0) count = 0;
    tile.block.barrier();
    tile.inspect([&](Index i) { numbers[i] = is_split(i) ? 1 + Block::claim(count) : 0; });
    tile.block.barrier();
    if (!on_gpu || tile.block.lane() == 0)
      first_number = Kokkos::atomic_fetch_add(&summary->leaves, count);
    tile.block.barrier();
    tile.inspect([&](Index i) {
      if (numbers[i] == 0) return;
      const std::uint32_t number = numbers[i] += first_number - 1;
      if (number >= tree.most_leaves) return;
      positions[number] = static_cast<std::uint32_t>(i);
      heights[number] = 0;
    });
  }
};

// A thread makes a leaf and climbs towards the root. Of the two threads that reach a node, the
// first stops, and the second makes the node.
struct ClimbKernel : Splits {
  // A range of points joins the neighbour with which it shares the smaller cell.
  KOKKOS_FUNCTION std::uint32_t node_of(Index begin, Index end) const {
    if (begin == 0 && end == tree.size) return 1;
    const bool is_left = begin == 0 || (end < tree.size &&
                                        split_level(end - 1, end) < split_level(begin - 1, begin));
    return is_left ? 2 * numbers[end] : 2 * numbers[begin] + 1;
  }

  KOKKOS_FUNCTION std::uint32_t make_leaf(std::uint32_t begin) const {
    std::uint32_t end = begin + 1;
    while (end < tree.size && numbers[end] == 0) ++end;
    const std::uint32_t node = node_of(begin, end);
    tree.make_leaf(node, begin, end);
    return node;
  }

  KOKKOS_FUNCTION std::uint32_t make_parent(std::uint32_t child) const {
    const Links left = tree.links(child), right = tree.links(child + 1);
    const std::uint32_t node = node_of(left.begin, right.end);
    for (int d = 0; d < tree.dimensions; ++d) {
      const Extent a = tree.box(child)[d], b = tree.box(child + 1)[d];
      tree.box(node)[d] = {Kokkos::min(a.low, b.low), Kokkos::max(a.high, b.high)};
    }
    tree.links(node) = {left.begin, right.end, child,
                        Kokkos::min(left.least_index, right.least_index)};
    return node;
  }

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index leaves = summary->leaves;
    if (leaves > tree.most_leaves) return;
    tile.inspect([&](Index leaf) {
      if (leaf >= leaves) return;
      std::uint32_t node = make_leaf(leaf == 0 ? 0 : positions[leaf]), height = 0;
      for (; node > 1; node = make_parent(node & ~1U)) {
        Kokkos::memory_fence();
        const std::uint32_t other = Kokkos::atomic_exchange(heights + node / 2, height + 1);
        if (other == 0) return;
        Kokkos::memory_fence();
        height = Kokkos::max(height + 1, other);
      }
      summary->depth = height;
    });
  }
};

}  // namespace

std::optional<int> build_morton_tree(const Context& context, const TreeInput& input,
                                     const Tree& tree) {
  const BitSpreader spread(tree.dimensions);
  const Scratch summary(context, ceil_div(sizeof(Summary), sizeof(double)));
  KeyedIndices sorted(context, tree.size);
  Build build{input, tree, summary.data<Summary>(), sorted.keys(), sorted.indices()};
  bound_points(context, build);
  encode_points(context, build, spread);
  sorted.sort(context, spread.bits * tree.dimensions);
  build.codes = sorted.keys();
  build.order = sorted.indices();
  gather_points(context, build);

  // The order is no longer needed, so its memory takes the numbers of the splits.
  const Scratch lists(context, tree.most_leaves);
  const Splits splits{build, build.order, lists.data<std::uint32_t>(),
                      lists.data<std::uint32_t>() + tree.most_leaves};
  for_each_tile("knode::morton_tree::find_splits", context, {1, tree.size, transcendental},
                FindSplitsKernel{splits});
  for_each_tile(
      "knode::morton_tree::climb", context,
      {1, tree.most_leaves, transcendental * Tree::largest_leaf, on_gpu ? Block::lanes : 64},
      ClimbKernel{splits});

  if (context.dry_run()) return std::nullopt;  // Then the other build asks for its memory too.
  Summary result{};
  copy_to_host(context.space(), &result, build.summary, sizeof(Summary));
  if (result.is_crowded != 0 || result.leaves > tree.most_leaves || result.depth > Tree::most_depth)
    return std::nullopt;
  return static_cast<int>(result.depth);
}

}  // namespace knode::detail::search
