// A thread takes a query through the tree. If many neighbours are wanted, a warp or a block does.
// Without a tree, tiles of distances go to top_k.

#include <knode/core/runtime.hpp>
#include <knode/search/detail/block_search.hpp>
#include <knode/search/detail/neighbour_lists.hpp>
#include <knode/search/detail/radix_sort.hpp>
#include <knode/search/detail/search.hpp>
#include <knode/search/top_k.hpp>

#ifdef KNODE_BACKEND_CUDA
#include <knode/search/detail/warp_search_cuda.hpp>
#endif

namespace knode::detail::search {
namespace {

constexpr const char* messages[] = {"row {0} of the queries is NaN, infinite or beyond 1e150",
                                    "the offsets of query {0} are not in order within the results"};
enum Message { bad_query, bad_offsets };

// The doubles that a search may take for each of its temporary arrays, unless one query needs more.
constexpr Index scratch_size = on_gpu ? 1 << 26 : 1 << 19;

// Returns the greatest measure whose distance is within the radius.
double limit_of(const SearchOptions& options) {
  if (options.metric == Metric::manhattan || std::isinf(options.radius)) return options.radius;
  double limit = options.radius * options.radius;
  while (std::sqrt(limit) > options.radius) limit = std::nextafter(limit, 0.0);
  while (std::sqrt(std::nextafter(limit, infinity)) <= options.radius)
    limit = std::nextafter(limit, infinity);
  return limit;
}

// The arguments that all kernels of a search share.
struct Task {
  Tree tree;
  Columns queries;
  bool manhattan;
  double limit;
  FaultSink faults;
  Index entry;
};

// Returns the position of the first point of the leaf that a query would lie in.
KOKKOS_FUNCTION std::uint32_t find_leaf(const Tree& tree, const double* query) {
  Links at = tree.links(1);
  while (at.child != 0) {
    double gaps[2] = {};
    for (int d = 0; d < tree.dimensions; ++d) {
      const double x = wrapped(query[d], tree.periods()[d]);
      for (int side = 0; side < 2; ++side) {
        const Extent extent = tree.box(at.child + side)[d];
        gaps[side] += Kokkos::max(0.0, Kokkos::max(extent.low - x, x - extent.high));
      }
    }
    at = tree.links(at.child + (gaps[1] < gaps[0] ? 1 : 0));
  }
  return at.begin;
}

// Copies the queries in the order of their leaves. Successive queries then take much the same way
// through the tree, which suits a warp and a cache.
void arrange_queries(const Context& context, const Search& search, const Task& task) {
  const Tree tree = search.tree;
  const double* queries = search.queries;
  constexpr Index worth_sorting = 1024;
  const Index sorted = tree.depth > 0 && search.count >= worth_sorting ? search.count : 0;
  KeyedIndices by_leaf(context, sorted);
  std::uint64_t* leaves = by_leaf.keys();
  std::uint32_t* order = by_leaf.indices();
  for_each_tile(
      "knode::knn::find_leaves", context, {1, sorted, tree.depth * transcendental},
      KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index i) {
          leaves[i] = find_leaf(tree, queries + i * tree.dimensions);
          order[i] = static_cast<std::uint32_t>(i);
        });
      });
  by_leaf.sort(context, bit_width(static_cast<std::uint64_t>(tree.size)));
  order = by_leaf.indices();
  for_each_tile(
      "knode::knn::load_queries", context, {1, search.count, tree.dimensions},
      KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index place) {
          const Index i = sorted > 0 ? order[place] : place;
          for (int d = 0; d < tree.dimensions; ++d) {
            const double x = queries[i * tree.dimensions + d];
            if (!is_valid_coordinate(x)) record(task.faults, task.entry, i, bad_query);
            task.queries[d][place] = wrapped(x, tree.periods()[d]);
          }
          task.queries[tree.dimensions][place] = static_cast<double>(i);
        });
      });
}

template <class Use>
void with_task(const Context& context, const Search& search, Use use) {
  if (search.count == 0) return;
  Task task{search.tree,
            search.tree.points(),
            search.options.metric == Metric::manhattan,
            limit_of(search.options),
            context.faults(search.batch, messages),
            search.entry};
  const Index stride = Columns::stride_for(search.count);
  const Scratch memory(context, search.queries ? search.tree.rows() * stride : 0);
  if (search.queries) {
    task.queries = {memory.data(), stride};
    arrange_queries(context, search, task);
  }
  use(task);
}

// Calls body(query, place) for the queries from `first` on.
template <class Query, class Body>
struct QueryKernel {
  Body body;
  Index first;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index place) {
      body(Query(body.tree, body.manhattan, body.queries, first + place), place);
    });
  }
};

// Calls use(std::type_identity<Query>()) with the most specialised Query that suits the task.
template <class Use>
void with_query_type(const Task& task, Use use) {
  if (task.tree.dimensions != 3) return use(std::type_identity<Query<0, false>>());
  if (task.manhattan || task.tree.periodic) return use(std::type_identity<Query<3, false>>());
  use(std::type_identity<Query<3, true>>());
}

constexpr Index cost_of_a_query = 1000;

template <int resident = 3, class Body>
void for_each_query(const char* label, const Context& context, Index first, Index count,
                    const Body& body) {
  with_query_type(body, [&]<class Query>(std::type_identity<Query>) {
    for_each_tile<resident>(label, context, {1, count, cost_of_a_query, on_gpu ? Block::lanes : 16},
                            QueryKernel<Query, Body>{body, first});
  });
}

// A search for the nearest points, and where its results go.
struct NearestTask : Task {
  Found found;

  KOKKOS_FUNCTION double distance(const Candidate& candidate) const {
    return candidate.index == no_point ? infinity
                                       : Norm<false>{manhattan}.distance(candidate.measure);
  }
  KOKKOS_FUNCTION void write(Index place, const Candidate& candidate) const {
    found.distances[place] = distance(candidate);
    found.indices.set(place, candidate.index == no_point ? Index{-1} : Index{candidate.index});
  }
};

template <NeighbourList List>
struct FindNearest : NearestTask {
  template <class Query>
  KOKKOS_FUNCTION void operator()(const Query& query, Index place) const {
    const Index row = query.query_index();
    Index k = found.k, first = (found.kth ? place : row) * k;
    if (found.offsets) {
      first = found.offsets[row];
      k = found.offsets[row + 1] - first;
      if (first < 0 || k < 0 || k > found.capacity - first)
        return record(faults, entry, row, bad_offsets);
      if (k == 0) return;
    }
    List list = make_list(k, first);
    collect(query, list);
    if (found.kth) {
      found.kth[row] = distance(list.worst());
      return;
    }
    list.drain([&](Index j, const Candidate& candidate) { write(first + j, candidate); });
  }

  KOKKOS_FUNCTION List make_list(Index k, [[maybe_unused]] Index first) const {
    if constexpr (std::is_same_v<List, HeapList>) {
      return {k, limit, found.distances, found.indices, first};
    } else {
      return {static_cast<int>(k), limit};
    }
  }
};

template <class Query>
struct FindNearestByBlock : NearestTask {
  KOKKOS_FUNCTION void operator()(const Block& block) const {
    KNODE_SHARED BlockSearch search;
    const Query query(tree, manhattan, queries, block.rank());
    const Index row = query.query_index(), k = found.k;
    search.run(block, query, static_cast<int>(k), limit);
    if (!found.kth) {
      for (Index j = block.lane(); j < k; j += Block::lanes) write(row * k + j, search[j]);
    } else if (block.lane() == 0) {
      found.kth[row] = distance(search[k - 1]);
    }
  }
};

struct CountWithin : Task {
  IndexTarget counts;

  template <class Query>
  KOKKOS_FUNCTION void operator()(const Query& query, Index /*place*/) const {
    counts.set(query.query_index(), count_points(query, limit));
  }
};

constexpr const char* search_label = "knode::knn::search";

// Returns false, and does nothing, if the List is too short.
template <class List, int resident = 3>
bool search_with(const Context& context, const NearestTask& task, Index count) {
  if (task.found.k > List::longest) return false;
  for_each_query<resident>(search_label, context, 0, count, FindNearest<List>{task});
  return true;
}

#ifdef KNODE_BACKEND_CUDA
template <class Query, int share>
struct FindNearestByWarp : NearestTask {
  static constexpr int warps = Block::lanes / Block::warp;
  Index count;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index place = block.rank() * warps + block.lane() / Block::warp;
    if (place >= count) return;
    const Query query(tree, manhattan, queries, place);
    const Index row = query.query_index(), k = found.k;
    const WarpSearch<share> search(block, query, static_cast<int>(k), limit);
    if (!found.kth) {
      search.drain([&](Index j, const Candidate& candidate) { write(row * k + j, candidate); });
    } else if (block.lane() % Block::warp == 0) {
      found.kth[row] = distance(search.worst());
    }
  }
};

// Returns false, and does nothing, if the lanes' shares of the list are too short.
template <int share, int resident>
bool search_by_warps(const Context& context, const NearestTask& task, Index count) {
  if (task.found.k > WarpSearch<share>::longest) return false;
  with_query_type(task, [&]<class Query>(std::type_identity<Query>) {
    using Kernel = FindNearestByWarp<Query, share>;
    for_each_block<resident>(search_label, context, ceil_div(count, Kernel::warps),
                             count * cost_of_a_query, Kernel{task, count});
  });
  return true;
}
#endif

// For the k-th distances, the heaps are in temporary memory, for a chunk of the queries at a time.
void search_with_heaps(const Context& context, NearestTask task, Index count) {
  Found& found = task.found;
  const Index chunk =
      found.kth ? std::min(std::max<Index>(4 * scratch_size / found.k, 1), count) : count;
  const Index places = found.kth ? chunk * found.k : 0;
  const Scratch measures(context, places), indices(context, places);
  if (found.kth) {
    found.distances = measures.data();
    found.indices = {search_label, {indices.data(), NumberType::int64, {}}};
  }
  for (Index first = 0; first < count; first += chunk) {
    for_each_query(search_label, context, first, std::min(chunk, count - first),
                   FindNearest<HeapList>{task});
  }
}

void search_tree(const Context& context, const NearestTask& task, Index count) {
  if (task.found.offsets) return search_with_heaps(context, task, count);
#ifdef KNODE_BACKEND_CUDA
  if (search_with<RegisterList<4>>(context, task, count) ||
      search_with<RegisterList<16>, 2>(context, task, count) ||
      search_with<RegisterList<32>, 1>(context, task, count) ||
      search_with<RegisterList<64>, 1>(context, task, count) ||
      search_by_warps<4, 3>(context, task, count) || search_by_warps<8, 3>(context, task, count) ||
      search_by_warps<12, 2>(context, task, count))
    return;
#else
  if (search_with<InsertionList>(context, task, count)) return;
#endif
  if (task.found.k > BlockSearch::longest) return search_with_heaps(context, task, count);
  with_query_type(task, [&]<class Query>(std::type_identity<Query>) {
    for_each_block(search_label, context, count, count * cost_of_a_query,
                   FindNearestByBlock<Query>{task});
  });
}

// Measures all points from `count` queries. Each lane works on several queries and points at once.
template <bool plain>
struct MeasureKernel : Task {
  static constexpr int height = on_gpu ? 8 : 4, width = on_gpu ? 1 : Columns::overshoot;
  Index first, count;
  double* out;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Norm<plain> norm{manhattan};
    const Index row = tile.entry * height;
    for (Index i = tile.begin + tile.block.lane(); i < tile.end; i += width * Block::lanes) {
      double measures[height][width] = {};
      for (int d = 0; d < tree.dimensions; ++d) {
        const double *x = tree.points()[d] + i, period = tree.periods()[d];
        KNODE_UNROLL
        for (int q = 0; q < height; ++q) {
          const double own = queries[d][first + row + q];
#ifndef KNODE_BACKEND_CUDA
#pragma omp simd
#endif
          for (int p = 0; p < width; ++p)
            measures[q][p] = norm.add(measures[q][p], own, x[p], period);
        }
      }
      KNODE_UNROLL
      for (int q = 0; q < height; ++q) {
        for (int p = 0; row + q < count && p < Kokkos::min<Index>(width, tile.end - i); ++p)
          out[(row + q) * tree.size + i + p] = measures[q][p];
      }
    }
  }
};

void measures_to_distances(const Context& context, const Task& task, Index size, double* measures,
                           const IndexTarget& indices) {
  const Norm<false> norm{task.manhattan};
  const double limit = task.limit;
  for_each_tile(
      "knode::knn::finish", context, {1, size, transcendental}, KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index i) {
          if (measures[i] > limit) indices.set(i, -1);
          measures[i] = measures[i] > limit ? infinity : norm.distance(measures[i]);
        });
      });
}

void search_all(const Context& context, const Task& task, Index count, const Found& found) {
  const Index size = task.tree.size, k = found.k;
  const Index least = on_gpu ? 8 : 4 * host_threads(context.space());
  const Index chunk = std::min(std::max(scratch_size / size, least), count);
  const Scratch memory(context, chunk * size);
  for (Index first = 0; first < count; first += chunk) {
    const Index rows = std::min(chunk, count - first);
    const auto measure = [&]<bool plain>(std::bool_constant<plain>) {
      using Kernel = MeasureKernel<plain>;
      for_each_tile("knode::knn::measure", context,
                    {ceil_div(rows, Kernel::height), size, Kernel::height * task.tree.dimensions},
                    Kernel{task, first, rows, memory.data()});
    };
    task.manhattan || task.tree.periodic ? measure(std::false_type()) : measure(std::true_type());
    const ConstArrayRef measures(memory.data(), {rows, size});
    if (found.kth) {
      kth_value(context, measures, k, {ArrayRef(found.kth + first, {rows})}, {.largest = false});
    } else {
      top_k(context, measures, k,
            {ArrayRef(found.distances + first * k, {rows, k}),
             found.indices.part(first * k, {rows, k})},
            {.largest = false});
    }
  }
  measures_to_distances(context, task, count * (found.kth ? 1 : k),
                        found.kth ? found.kth : found.distances, found.indices);
}

}  // namespace

void find_nearest(const Context& context, const Search& search, const Found& found) {
  with_task(context, search, [&](const Task& task) {
    const bool in_tiles = search.tree.brute_force && !found.offsets;
    (in_tiles ? search_all(context, task, search.count, found)
              : search_tree(context, {task, found}, search.count));
  });
}

void count_within(const Context& context, const Search& search, const IndexTarget& counts) {
  with_task(context, search, [&](const Task& task) {
    for_each_query("knode::radius_count", context, 0, search.count, CountWithin{task, counts});
  });
}

}  // namespace knode::detail::search
