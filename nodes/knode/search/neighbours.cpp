#include <knode/search/detail/search.hpp>
#include <knode/search/detail/selection.hpp>
#include <knode/search/detail/words.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::search;

Search search_of(std::string_view function, const KdTree& tree, const ConstArrayRef& queries,
                 std::optional<Index> k, const SearchOptions& options) {
  require(queries.batch == 1, function, ": the queries cannot have a batch");
  const bool given = queries.data || queries.shape.rank() > 0;
  Search search(function, tree.view(), given ? std::optional(queries.shape) : std::nullopt, k,
                options);
  search.queries = queries.data;
  return search;
}

void check(std::string_view function, const NumberArrayRef& result, const Shape& shape) {
  require(result || shape.size() == 0, function, ": a result is null");
  check_optional(function, result, shape, 1);
}

}  // namespace

Search::Search(std::string_view function, const Tree& tree, const std::optional<Shape>& queries,
               std::optional<Index> k, const SearchOptions& options)
    : tree(tree), options(options), count(tree.size) {
  if (k) check_k(function, tree.size, *k, 1);
  require(options.radius >= 0, function, ": the radius cannot be ", options.radius);
  if (!queries) return;
  const Shape shape = points_shape(function, "queries", *queries);
  require(shape[1] == tree.dimensions, function, ": the points have ", tree.dimensions,
          " dimensions, so the queries must be [m, ", tree.dimensions, "], not ", *queries);
  count = shape[0];
  require(count <= longest_row, function, ": there can be at most ", longest_row,
          " queries at a time, not ", count);
}

void knn(const Context& context, const KdTree& tree, const ConstArrayRef& queries, Index k,
         const NumberArrayRef& indices, const ArrayRef& distances, const SearchOptions& options) {
  constexpr const char* function = "knode::knn";
  const Search search = search_of(function, tree, queries, k, options);
  check(function, indices, {search.count, k});
  check(function, distances, {search.count, k});
  find_nearest(context, search,
               {.k = k, .indices = {function, indices}, .distances = distances.data});
}

void kth_distance(const Context& context, const KdTree& tree, const ConstArrayRef& queries, Index k,
                  const ArrayRef& distances, const SearchOptions& options) {
  constexpr const char* function = "knode::kth_distance";
  const Search search = search_of(function, tree, queries, k, options);
  check(function, distances, {search.count});
  find_nearest(context, search, {.k = k, .kth = distances.data});
}

void radius_count(const Context& context, const KdTree& tree, const ConstArrayRef& queries,
                  const NumberArrayRef& counts, const SearchOptions& options) {
  constexpr const char* function = "knode::radius_count";
  const Search search = search_of(function, tree, queries, std::nullopt, options);
  check(function, counts, {search.count});
  count_within(context, search, {function, counts});
}

void radius_search(const Context& context, const KdTree& tree, const ConstArrayRef& queries,
                   const BasicArrayRef<const Index>& offsets, const NumberArrayRef& indices,
                   const ArrayRef& distances, const SearchOptions& options) {
  constexpr const char* function = "knode::radius_search";
  const Search search = search_of(function, tree, queries, std::nullopt, options);
  require(offsets.data && offsets.size() == search.count + 1, function, ": ", search.count,
          " queries need ", search.count + 1, " offsets, not ", offsets.data ? offsets.size() : 0);
  check(function, distances, {distances.size()});
  check(function, indices, {distances.size()});
  find_nearest(context, search,
               {.offsets = offsets.data,
                .capacity = distances.size(),
                .indices = {function, indices},
                .distances = distances.data});
}

}  // namespace knode
