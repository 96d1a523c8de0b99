#pragma once

#include <knode/graph/detail/graph_copy.hpp>
#include <knode/graph/toy_kind.hpp>

#include <cstdint>

namespace knode::detail::graph {

/// Returns the observations of the statistics that the objective uses.
std::vector<Observation> observations_in_use(const Graph& graph);

/// Turns a graph into two. The graph `drawing` draws toy data from the model. The graph `fitting`
/// has the objective, with inputs in place of the real data. Each Observation adds its part to
/// both.
class ToyBuilder {
 public:
  /// A value of the drawing graph, and the input of the fitting graph that receives it.
  struct Feed {
    Value drawn, input;
  };

  /// The name and the shape under which users see the data of a feed.
  struct Label {
    /// The name of the statistic, with a suffix such as ".0" if several arrays would share that
    /// name.
    std::string name;
    /// The shape of the real data, if the feed replaces one array.
    Shape shape;
  };

  /// `truths` are the values of all parameters at each point that toys will be drawn from.
  ToyBuilder(const Graph& graph, ToyKind kind, std::uint64_t seed,
             std::vector<std::vector<double>> truths);

  GraphCopy drawing, fitting;
  const ToyKind kind;
  /// The number of the toy, as an input of the drawing graph.
  const Value toy;

  /// Returns the key of a new, independent stream of random numbers.
  std::uint64_t next_seed();
  /// Adds a feed for a value of the drawing graph, and returns the fitting graph's input for it.
  Value feed(const Value& drawn);
  const std::vector<Feed>& feeds() const { return feeds_; }
  /// Returns one label for each feed.
  const std::vector<Label>& labels() const { return labels_; }
  /// Returns the largest value that a scalar of the drawing graph has at any of the truths.
  double largest(const Value& scalar) const;

 private:
  void number_equal_names();

  std::uint64_t seed_;
  std::vector<std::vector<double>> truths_;
  std::vector<Feed> feeds_;
  std::vector<Label> labels_;
};

}  // namespace knode::detail::graph
