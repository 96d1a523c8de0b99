#pragma once

#include <knode/search/detail/index_target.hpp>
#include <knode/search/neighbours.hpp>

#include <optional>

namespace knode::detail::search {

/// A search whose arguments have been checked.
struct Search {
  Tree tree;
  SearchOptions options;
  Index count = 0;                  ///< of the queries
  const double* queries = nullptr;  ///< null for the points
  Index entry = 0, batch = 1;       ///< for faults

  Search(std::string_view function, const Tree& tree, const std::optional<Shape>& queries,
         std::optional<Index> k, const SearchOptions& options);
};

/// What a search for the nearest gives: lists of k, lists between offsets, or the k-th distances.
struct Found {
  Index k = 0;
  const Index* offsets = nullptr;
  Index capacity = 0;  ///< of the lists between offsets
  IndexTarget indices;
  double *distances = nullptr, *kth = nullptr;
};

void find_nearest(const Context& context, const Search& search, const Found& found);
void count_within(const Context& context, const Search& search, const IndexTarget& counts);

}  // namespace knode::detail::search
