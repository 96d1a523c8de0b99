#pragma once

// One query's way through a tree, and what it can collect on it.

#include <knode/search/detail/distance.hpp>
#include <knode/search/detail/index_target.hpp>

namespace knode::detail::search {

struct Candidate {
  double measure, index;

  KOKKOS_FUNCTION bool operator<(const Candidate& other) const {
    return measure < other.measure || (measure == other.measure && index < other.index);
  }
};

/// The index of a place that no point has taken.
inline constexpr double nobody = 0xFFFFFFFF;

/// Calls scan(begin, end) for the points of each leaf that enters(node, level, measure) admits,
/// with all of its ancestors. The nearer child comes first, or among equals the lower index.
template <class Probe, class Enters, class Scan>
KOKKOS_FORCEINLINE_FUNCTION void walk(const Tree& tree, const Probe& probe, Enters enters,
                                      Scan scan) {
  double siblings[Tree::most_depth + 1];
  std::uint32_t node = 1, waiting = 0;  // a bit for each ancestor whose sibling is yet to come
  int level = 0;
  const auto next_waiting = [&] {
    while (waiting != 0) {
      const int up = Kokkos::Experimental::countr_zero_builtin(waiting);
      node = (node >> up) ^ 1;
      waiting = (waiting >> up) ^ 1;
      level -= up;
      if (enters(node, level, siblings[level])) return true;
    }
    return false;
  };
  for (bool more = true; more; more = next_waiting()) {
    // The lanes of a warp leave this loop together, each at a leaf.
    while (level < tree.depth) {
      node *= 2;
      const double left = probe.to_box(node), right = probe.to_box(node + 1);
      const bool right_first =
          right < left || (right == left && probe.least_index(node + 1) < probe.least_index(node));
      node += right_first ? 1 : 0;
      waiting = 2 * waiting + 1;
      siblings[++level] = right_first ? left : right;
      if (!enters(node, level, right_first ? right : left) && !next_waiting()) return;
    }
    const Index leaf = node - (std::uint32_t{1} << level);
    scan(tree.begin(level, leaf), tree.begin(level, leaf + 1));
  }
}

/// Offers a list every point that is nearer than its `worst`.
template <class Probe, class List>
KOKKOS_FORCEINLINE_FUNCTION void collect(const Tree& tree, const Probe& probe, List& list) {
  const auto enters = [&](Index node, int, double measure) {
    return measure < list.worst.measure ||
           (measure == list.worst.measure && probe.least_index(node) < list.worst.index);
  };
  walk(tree, probe, enters, [&](Index begin, Index end) {
    for (Index first = begin; first < end; first += Probe::group) {
      double measures[Probe::group];
      probe.to_points(first, measures);
      unsigned near = 0;
      for (int i = 0; i < Probe::group; ++i)
        near |= (measures[i] <= list.worst.measure ? 1U : 0U) << i;
      if (Probe::group > 1 && end - first < Probe::group) near &= (1U << (end - first)) - 1;
      for (; near != 0; near &= near - 1) {
        const int i = Probe::group > 1 ? Kokkos::Experimental::countr_zero_builtin(near) : 0;
        const Candidate candidate{measures[i], probe.index(first + i)};
        if (candidate < list.worst) list.replace_worst(candidate);
      }
    }
  });
}

/// The k best in order, in the thread's own memory.
class ShortList {
 public:
  static constexpr int longest = 32;
  Candidate worst;

  KOKKOS_FUNCTION ShortList(int k, double limit) : worst{limit, nobody}, k_(k) {}

  KOKKOS_FUNCTION void replace_worst(const Candidate& candidate) {
    int j = size_ < k_ ? size_++ : k_ - 1;
    for (; j > 0 && candidate < (*this)[j - 1]; --j)
      measures_[j] = measures_[j - 1], indices_[j] = indices_[j - 1];
    measures_[j] = candidate.measure;
    indices_[j] = static_cast<std::uint32_t>(candidate.index);
    if (size_ == k_) worst = (*this)[k_ - 1];
  }

  KOKKOS_FUNCTION Index sort() const { return size_; }
  KOKKOS_FUNCTION Candidate operator[](Index j) const {
    return {measures_[j], static_cast<double>(indices_[j])};
  }

 private:
  double measures_[longest];
  std::uint32_t indices_[longest];
  int k_, size_ = 0;
};

/// Any number of them, as a heap in the memory of the results.
class LongList {
 public:
  Candidate worst;

  KOKKOS_FUNCTION LongList(Index k, double limit, double* measures, IndexTarget indices,
                           Index first)
      : worst{limit, nobody}, measures_(measures), indices_(indices), first_(first), k_(k) {}

  KOKKOS_FUNCTION void replace_worst(const Candidate& candidate) {
    if (size_ == k_) {
      sink(candidate, 0, k_);
    } else {
      set(size_++, candidate);
      if (size_ < k_) return;
      make_heap();
    }
    worst = (*this)[0];
  }

  /// Returns how many there are.
  KOKKOS_FUNCTION Index sort() {
    if (size_ < k_) make_heap();
    for (Index end = size_ - 1; end > 0; --end) {
      const Candidate last = (*this)[end];
      set(end, (*this)[0]);
      sink(last, 0, end);
    }
    return size_;
  }

  KOKKOS_FUNCTION Candidate operator[](Index j) const {
    return {measures_[first_ + j], static_cast<double>(indices_.get(first_ + j))};
  }

 private:
  KOKKOS_FUNCTION void set(Index j, const Candidate& candidate) {
    measures_[first_ + j] = candidate.measure;
    indices_.set(first_ + j, static_cast<Index>(candidate.index));
  }

  KOKKOS_FUNCTION void make_heap() {
    for (Index j = size_ / 2 - 1; j >= 0; --j) sink((*this)[j], j, size_);
  }

  KOKKOS_FUNCTION void sink(Candidate candidate, Index j, Index end) {
    for (Index child = 2 * j + 1; child < end; j = child, child = 2 * j + 1) {
      if (child + 1 < end && (*this)[child] < (*this)[child + 1]) ++child;
      if (!(candidate < (*this)[child])) break;
      set(j, (*this)[child]);
    }
    set(j, candidate);
  }

  double* measures_;
  IndexTarget indices_;
  Index first_, k_, size_ = 0;
};

/// How many points have a measure up to the limit. A node that lies within it counts as a whole.
template <class Probe>
KOKKOS_FORCEINLINE_FUNCTION Index count_points(const Tree& tree, const Probe& probe, double limit) {
  Index count = 0;
  const auto enters = [&](Index node, int level, double measure) {
    if (measure > limit) return false;
    if (probe.template to_box<true>(node) > limit) return true;
    const Index j = node - (Index{1} << level);
    count += tree.begin(level, j + 1) - tree.begin(level, j);
    return false;
  };
  walk(tree, probe, enters, [&](Index begin, Index end) {
    for (Index first = begin; first < end; first += Probe::group) {
      double measures[Probe::group];
      probe.to_points(first, measures);
      for (int i = 0; i < Probe::group; ++i) count += (measures[i] <= limit) & (first + i < end);
    }
  });
  return count;
}

}  // namespace knode::detail::search
