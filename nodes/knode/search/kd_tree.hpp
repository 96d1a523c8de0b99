#pragma once

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>
#include <knode/search/detail/tree.hpp>

#include <vector>

namespace knode {

/// Every method finds the same neighbours. The two trees take up to 16 dimensions.
enum class SearchMethod {
  automatic,    ///< the fastest of the others for this many evenly spread points
  tree,         ///< a k-d tree with median splits, which is balanced for any points
  brute_force,  ///< no tree: each query is compared with every point
  /// A tree in Morton order, which is built several times faster. If its grid is too coarse to
  /// separate the points, a tree with median splits is built in its place.
  morton
};

struct TreeOptions {
  /// Makes space periodic: a length for each axis, of which any may be infinite.
  std::vector<double> box;
  SearchMethod method = SearchMethod::automatic;
};

/// A copy of [n, d] points on the device, arranged for the searches of neighbours.hpp. [n] counts
/// as [n, 1]. There are fewer than 2^32 points, and it must not outlive the Runtime.
class KdTree {
 public:
  /// It waits for the device, and throws for a point that is not finite.
  KdTree(const Context& context, const ConstArrayRef& points, const TreeOptions& options = {});

  Index size() const { return tree_.size; }
  int dimensions() const { return tree_.dimensions; }
  /// The levels of splits: 0 for brute force.
  int depth() const { return tree_.depth; }
  /// The method that was used. It is never `automatic`.
  SearchMethod method() const;
  Index bytes() const { return tree_.doubles() * static_cast<Index>(sizeof(double)); }

  const detail::search::Tree& view() const { return tree_; }

 private:
  detail::search::Tree tree_;
  detail::Buffer memory_;
};

}  // namespace knode
