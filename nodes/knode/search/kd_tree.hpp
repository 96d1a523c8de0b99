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
  /// If it is not empty, space is periodic, with this length along each axis. A length may be
  /// infinite.
  std::vector<double> box;
  SearchMethod method = SearchMethod::automatic;
};

/// A copy of [n, d] points on the device, arranged for the searches of neighbours.hpp. [n] counts
/// as [n, 1]. There must be fewer than 2^32 points, and the tree must not outlive the Runtime.
class KdTree {
 public:
  /// Builds the tree and waits for the device. Throws if a point is not finite.
  KdTree(const Context& context, const ConstArrayRef& points, const TreeOptions& options = {});

  Index size() const { return tree_.size; }
  int dimensions() const { return tree_.dimensions; }
  /// The number of splits on the longest way to a leaf. It is 0 for brute force.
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
