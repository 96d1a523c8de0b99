#pragma once

// These functions search exactly among the points of a KdTree. Neighbours come nearest first, and
// the lower index wins a tie. The queries are [m, d]. If they are null, the points themselves are
// the queries, and each finds itself too. A query that is not finite is a fault. The arrays for
// indices and counts must hold 64-bit integers or doubles.

#include <knode/core/number_array_ref.hpp>
#include <knode/core/numbers.hpp>
#include <knode/graph/registry.hpp>
#include <knode/search/kd_tree.hpp>

namespace knode {

enum class Metric { euclidean, manhattan };

struct SearchOptions {
  Metric metric = Metric::euclidean;
  /// Only the points within this distance, or exactly at it, count. Places that stay empty get the
  /// index -1 and an infinite distance.
  double radius = infinity;
};

/// Finds the k nearest points of each query. Both results are [m, k].
void knn(const Context& context, const KdTree& tree, const ConstArrayRef& queries, Index k,
         const NumberArrayRef& indices, const ArrayRef& distances,
         const SearchOptions& options = {});

/// Finds each query's distance to its k-th nearest point. The result is [m], and no array is needed
/// for the nearer points.
void kth_distance(const Context& context, const KdTree& tree, const ConstArrayRef& queries, Index k,
                  const ArrayRef& distances, const SearchOptions& options = {});

/// Counts the points within the radius of each query. The result is [m].
void radius_count(const Context& context, const KdTree& tree, const ConstArrayRef& queries,
                  const NumberArrayRef& counts, const SearchOptions& options);

/// Lists the points within the radius of each query. Query i gets the places from offsets[i] up to
/// offsets[i + 1] of both results. `offsets` is [m + 1]: a 0, and then the running sum of the
/// counts.
void radius_search(const Context& context, const KdTree& tree, const ConstArrayRef& queries,
                   const BasicArrayRef<const Index>& offsets, const NumberArrayRef& indices,
                   const ArrayRef& distances, const SearchOptions& options);

struct Neighbours {
  Value indices, distances;
};

/// These add the same searches to a graph. Nodes with the same points and TreeOptions share one
/// tree, which is built again only when the points change. The nodes have no derivatives.
Neighbours knn(const Value& points, const Value& queries, Index k,
               const SearchOptions& options = {}, const TreeOptions& tree = {});
Value kth_distance(const Value& points, const Value& queries, Index k,
                   const SearchOptions& options = {}, const TreeOptions& tree = {});
Value radius_count(const Value& points, const Value& queries, const SearchOptions& options,
                   const TreeOptions& tree = {});

namespace detail::search {
void add_neighbour_ops(Registry& registry);
}

}  // namespace knode
