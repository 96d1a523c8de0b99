#pragma once

// Exact searches among points. Neighbours come nearest first, and the lower index wins a tie.
// Queries are [m, d], or null for the points themselves, each of which then finds itself too. A
// query that is not finite is a fault. Indices and counts are 64-bit integers or doubles.

#include <knode/core/number_array_ref.hpp>
#include <knode/core/numbers.hpp>
#include <knode/graph/registry.hpp>
#include <knode/search/kd_tree.hpp>

namespace knode {

enum class Metric { euclidean, manhattan };

struct SearchOptions {
  Metric metric = Metric::euclidean;
  /// Only points within it count, and those on it too. Places that stay empty get the index -1 and
  /// an infinite distance.
  double radius = infinity;
};

/// The k nearest. Both results are [m, k].
void knn(const Context& context, const KdTree& tree, const ConstArrayRef& queries, Index k,
         const NumberArrayRef& indices, const ArrayRef& distances,
         const SearchOptions& options = {});

/// The last of those distances, [m], without the memory for the others.
void kth_distance(const Context& context, const KdTree& tree, const ConstArrayRef& queries, Index k,
                  const ArrayRef& distances, const SearchOptions& options = {});

/// How many points lie within the radius: [m].
void radius_count(const Context& context, const KdTree& tree, const ConstArrayRef& queries,
                  const NumberArrayRef& counts, const SearchOptions& options);

/// Those points. Query i gets the places from offsets[i] to offsets[i + 1] of two vectors, so
/// `offsets` is [m + 1]: 0, and then the running sum of the counts.
void radius_search(const Context& context, const KdTree& tree, const ConstArrayRef& queries,
                   const BasicArrayRef<const Index>& offsets, const NumberArrayRef& indices,
                   const ArrayRef& distances, const SearchOptions& options);

struct Neighbours {
  Value indices, distances;
};

/// Nodes with the same points and TreeOptions share one tree, which is built again only when the
/// points change. They have no derivatives.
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
