#pragma once

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>
#include <knode/search/detail/tree.hpp>

#include <vector>

namespace knode {

enum class SearchMethod {
  automatic,  ///< whichever is faster for so many evenly spread points
  tree,       ///< for up to 16 dimensions
  brute_force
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
  Index bytes() const { return tree_.doubles() * static_cast<Index>(sizeof(double)); }

  const detail::search::Tree& view() const { return tree_; }

 private:
  detail::search::Tree tree_;
  detail::Buffer memory_;
};

}  // namespace knode
