#pragma once

// The lists in which one thread keeps the k best candidates of a query. Each starts with k empty
// places, which are as good as a point at the measure `limit`.

#include <knode/search/detail/index_target.hpp>
#include <knode/search/detail/walk.hpp>

#include <concepts>

namespace knode::detail::search {

/// `drain` calls use(j, candidate) for the places from 0 to k - 1, best first.
template <class List>
concept NeighbourList = requires(List list, Candidate candidate, void (*use)(Index, Candidate)) {
  { list.worst() } -> std::same_as<const Candidate&>;
  list.replace_worst(candidate);
  list.drain(use);
};

/// A sorted list for a GPU. It is indexed only by constants, so that it stays in registers. Its k
/// places are the last ones, and those before them are better than any point.
template <int capacity>
class RegisterList {
 public:
  static constexpr int longest = capacity;

  KOKKOS_FUNCTION RegisterList(int k, double limit) : unused_(capacity - k) {
    KNODE_UNROLL
    for (int j = 0; j < capacity; ++j) places_[j] = {j < unused_ ? -1 : limit, no_point};
  }

  KOKKOS_FUNCTION const Candidate& worst() const { return places_[capacity - 1]; }

  KOKKOS_FUNCTION void replace_worst(const Candidate& candidate) {
    bool is_vacant = true;
    KNODE_UNROLL
    for (int j = capacity - 1; j > 0; --j) {
      const bool moves = candidate < places_[j - 1];
      if (is_vacant) {
        places_[j].measure = moves ? places_[j - 1].measure : candidate.measure;
        places_[j].index = moves ? places_[j - 1].index : candidate.index;
      }
      is_vacant = moves;
    }
    if (is_vacant) places_[0] = candidate;
  }

  template <class Use>
  KOKKOS_FUNCTION void drain(Use use) const {
    KNODE_UNROLL
    for (int j = 0; j < capacity; ++j) {
      if (j >= unused_) use(j - unused_, places_[j]);
    }
  }

 private:
  Candidate places_[capacity];
  int unused_;
};

/// A sorted list for a CPU, which moves only the places that are taken.
class InsertionList {
 public:
  static constexpr int longest = 32;

  KOKKOS_FUNCTION InsertionList(int k, double limit) : worst_{limit, no_point}, k_(k) {}

  KOKKOS_FUNCTION const Candidate& worst() const { return worst_; }

  KOKKOS_FUNCTION void replace_worst(const Candidate& candidate) {
    int j = size_ < k_ ? size_++ : k_ - 1;
    for (; j > 0 && candidate.measure < places_[j - 1].measure; --j) places_[j] = places_[j - 1];
    for (; j > 0 && candidate < places_[j - 1]; --j) places_[j] = places_[j - 1];
    places_[j] = candidate;
    if (size_ == k_) worst_ = places_[k_ - 1];
  }

  template <class Use>
  KOKKOS_FUNCTION void drain(Use use) const {
    for (int j = 0; j < k_; ++j) use(j, j < size_ ? places_[j] : worst_);
  }

 private:
  Candidate places_[longest], worst_;
  int k_, size_ = 0;
};

/// A list of any length, as a binary heap in the memory of the results.
class HeapList {
 public:
  KOKKOS_FUNCTION HeapList(Index k, double limit, double* measures, IndexTarget indices,
                           Index first)
      : worst_{limit, no_point}, measures_(measures), indices_(indices), first_(first), k_(k) {}

  KOKKOS_FUNCTION const Candidate& worst() const { return worst_; }

  KOKKOS_FUNCTION void replace_worst(const Candidate& candidate) {
    if (size_ == k_) {
      sift_down(candidate, 0, k_);
    } else {
      set(size_++, candidate);
      if (size_ < k_) return;
      make_heap();
    }
    worst_ = get(0);
  }

  template <class Use>
  KOKKOS_FUNCTION void drain(Use use) {
    if (size_ < k_) make_heap();
    for (Index end = size_ - 1; end > 0; --end) {
      const Candidate last = get(end);
      set(end, get(0));
      sift_down(last, 0, end);
    }
    for (Index j = 0; j < k_; ++j) use(j, j < size_ ? get(j) : worst_);
  }

 private:
  KOKKOS_FUNCTION Candidate get(Index j) const {
    return {measures_[first_ + j], static_cast<std::uint32_t>(indices_.get(first_ + j))};
  }

  KOKKOS_FUNCTION void set(Index j, const Candidate& candidate) {
    measures_[first_ + j] = candidate.measure;
    indices_.set(first_ + j, candidate.index);
  }

  KOKKOS_FUNCTION void make_heap() {
    for (Index j = size_ / 2 - 1; j >= 0; --j) sift_down(get(j), j, size_);
  }

  KOKKOS_FUNCTION void sift_down(Candidate candidate, Index j, Index end) {
    for (Index child = 2 * j + 1; child < end; j = child, child = 2 * j + 1) {
      if (child + 1 < end && get(child) < get(child + 1)) ++child;
      if (!(candidate < get(child))) break;
      set(j, get(child));
    }
    set(j, candidate);
  }

  Candidate worst_;
  double* measures_;
  IndexTarget indices_;
  Index first_, k_, size_ = 0;
};

}  // namespace knode::detail::search
