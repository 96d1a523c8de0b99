#pragma once

// The depth-first traversal of a tree for one query.

#include <knode/search/detail/distance.hpp>

namespace knode::detail::search {

/// A point that may be among the nearest. The lower index wins a tie.
struct Candidate {
  double measure;
  std::uint32_t index;

  KOKKOS_FUNCTION bool operator<(const Candidate& other) const {
    return (measure < other.measure) | ((measure == other.measure) & (index < other.index));
  }
};

/// The index in a place of a list that no point has taken.
inline constexpr std::uint32_t no_point = 0xFFFFFFFF;

/// Calls scan(begin, end) for the points of each leaf that is reached. The nearer child comes
/// first, or among equals the one with the lower index.
///
/// A node is entered if its measure is at most `reach` and enters(node, measure) agrees. The calls
/// of `scan` may lower `reach`. A node of up to `unsplit` points counts as a leaf.
template <class Query, class Enters, class Scan>
KOKKOS_FORCEINLINE_FUNCTION void walk(const Query& query, const double& reach, Enters enters,
                                      Scan scan, std::uint32_t unsplit = 0) {
  double measures[Tree::most_depth];
  std::uint32_t nodes[Tree::most_depth];
  int pending = 0;
  // When the stack is empty, this returns a leaf without points.
  const auto pop = [&] {
    while (pending > 0) {
      --pending;
      if (measures[pending] <= reach && enters(nodes[pending], measures[pending]))
        return query.links(nodes[pending]);
    }
    return Links{};
  };
  for (Links at = query.links(1); at.end > 0; at = pop()) {
    // The lanes of a warp leave this loop together, each at a leaf.
    while (at.child != 0 && at.end - at.begin > unsplit) {
      const double left = query.to_box(at.child), right = query.to_box(at.child + 1);
      const bool right_first = right < left || (right == left && query.least_index(at.child + 1) <
                                                                     query.least_index(at.child));
      const std::uint32_t nearer = at.child + (right_first ? 1 : 0);
      const double near = right_first ? right : left, far = right_first ? left : right;
      if (far <= reach) measures[pending] = far, nodes[pending++] = nearer ^ 1;
      at = near <= reach && enters(nearer, near) ? query.links(nearer) : pop();
    }
    scan(Index{at.begin}, Index{at.end});
  }
}

/// The `enters` of a search for the points that are better than `worst`.
template <class Query>
KOKKOS_FORCEINLINE_FUNCTION auto may_improve(const Query& query, const Candidate& worst) {
  return [&](std::uint32_t node, double measure) {
    return measure < worst.measure || query.least_index(node) < worst.index;
  };
}

/// Offers a list every point that is better than its `worst`.
///
/// The points of a leaf are all measured before any is offered. The lanes of a warp then insert at
/// the same time, even though their points are at different places in their leaves.
template <class Query, class List>
KOKKOS_FORCEINLINE_FUNCTION void collect(const Query& query, List& list) {
  constexpr int span = on_gpu ? 32 : Query::group;
  walk(query, list.worst().measure, may_improve(query, list.worst()), [&](Index begin, Index end) {
    for (Index first = begin; first < end; first += span) {
      const int count = static_cast<int>(Kokkos::min<Index>(span, end - first));
      double measures[Query::group];
      unsigned near = 0;
      KNODE_NO_UNROLL
      for (int done = 0; done == 0 || (on_gpu && done < count); done += Query::group) {
        query.to_points(first + done, measures);
        unsigned bits = 0;
        for (int i = 0; i < Query::group; ++i)
          bits |= (measures[i] <= list.worst().measure ? 1U : 0U) << i;
        near |= bits << done;
      }
      for (near &= ~0U >> (32 - count); near != 0; near &= near - 1) {
        const int i = Kokkos::Experimental::countr_zero_builtin(near);
        // A GPU has no registers to keep the measures in.
        const Candidate candidate{on_gpu ? query.to_point(first + i) : measures[i],
                                  query.index(first + i)};
        if (candidate < list.worst()) list.replace_worst(candidate);
      }
    }
  });
}

/// Counts the points whose measure is at most `limit`. A node within it counts as a whole.
template <class Query>
KOKKOS_FORCEINLINE_FUNCTION Index count_points(const Query& query, double limit) {
  Index count = 0;
  const auto enters = [&](std::uint32_t node, double) {
    if (query.template to_box<true>(node) > limit) return true;
    const Links links = query.links(node);
    count += links.end - links.begin;
    return false;
  };
  walk(query, limit, enters, [&](Index begin, Index end) {
    for (Index first = begin; first < end; first += Query::group) {
      double measures[Query::group];
      query.to_points(first, measures);
      for (int i = 0; i < Query::group; ++i) count += (measures[i] <= limit) & (first + i < end);
    }
  });
  return count;
}

}  // namespace knode::detail::search
