#include <knode/core/detail/text.hpp>
#include <knode/search/detail/selection.hpp>
#include <knode/search/detail/words.hpp>

namespace knode::detail::search {

void check_k(std::string_view function, Index size, Index k, Index least) {
  require(k >= least, function, ": k must be at least ", least, ", not ", k);
  require(k <= size, function, ": k is ", k, ", but there are only ", size, " to choose from");
}

void check_row_length(std::string_view function, Index size) {
  require(size <= longest_row, function, ": a row can have at most ", longest_row,
          " elements on one device, not ", size);
}

Shape rows_shape(std::string_view function, const Shape& in, Index k, Index least) {
  require(in.rank() > 0, function, ": it selects along the last axis, and a scalar has none");
  const Index size = in[in.rank() - 1];
  check_row_length(function, size);
  check_k(function, size, k, least);
  return Shape(std::span(in.begin(), in.end() - 1));
}

void check_levels(std::string_view function, Index size, const std::vector<double>& levels) {
  require(size > 0, function, ": an empty row has no quantiles");
  for (const double level : levels)
    require(level >= 0 && level <= 1, function, ": a level must be from 0 to 1, not ", level);
}

void add_selection_ops(Registry& registry) {
  using Function = Selected(const Value&, Index, const SelectOptions&);
  const auto add = [&](const char* name, const char* summary, const char* k, Function* function) {
    registry.add({name,
                  summary,
                  {{"in", "the values"},
                   {"k", k},
                   {"largest", "false for the smallest (true)"},
                   {"confidence", "that the first pivots hit; it changes no result (0.999)"}},
                  [function](const Arguments& a) {
                    SelectOptions options;
                    if (a.has("largest")) options.largest = a["largest"].boolean();
                    options.confidence = a.settings().number_or("confidence", options.confidence);
                    if (!(options.confidence > 0 && options.confidence < 1))
                      a["confidence"].fail("the confidence must be between 0 and 1");
                    const Selected selected = function(a.value("in"), a["k"].integer(), options);
                    Results results;
                    results.ports = {{"values", selected.values}, {"indices", selected.indices}};
                    return results;
                  }});
  };
  add("top_k", "The k best along the last axis, best first; ports values and indices", "how many",
      top_k);
  add("kth_value", "The k-th best along the last axis; ports values and indices",
      "which, counted from 1", kth_value);
  registry.add({"quantile",
                "Quantiles along the last axis, interpolated linearly",
                {{"in", "the values"}, {"levels", "a number from 0 to 1, or a list of them"}},
                [](const Arguments& a) {
                  const HostArray levels = a["levels"].array();
                  const Value all = quantile(a.value("in"), levels.values());
                  const Shape shape = all.shape();
                  if (levels.shape().rank() > 0) return all;
                  return a.graph().view(all, Shape(std::span(shape.begin(), shape.end() - 1)));
                }});
}

}  // namespace knode::detail::search
