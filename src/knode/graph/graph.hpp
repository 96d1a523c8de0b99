#pragma once

#include <knode/core/host_array.hpp>
#include <knode/graph/node.hpp>
#include <knode/graph/parameters.hpp>
#include <knode/parallel/split.hpp>

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace knode {

/// Computes an array from the values of all of a graph's parameters.
using Snapshot = std::function<HostArray(std::span<const double> parameters)>;

namespace detail::graph {

class GraphCopy;
class ToyBuilder;

/// A node as the graph stores it. Inputs and parameters are vertices too.
struct Vertex {
  enum class Kind { input, external, parameter, snapshot, view, computed };

  Kind kind;
  Node node;                         ///< every kind has an op and output shapes
  HostArray data;                    ///< of an input
  const double* external = nullptr;  ///< of an external input or a view of one
  Index first_parameter = 0;
  std::string name;   ///< may be empty; helper nodes share the name of the node that they serve
  std::string place;  ///< such as "job.yaml:12"; may be empty
  Snapshot snapshot;
  std::vector<Index> absorbed;  ///< the parameters that a snapshot stands in for
  std::vector<int> integer_ports;
};

struct Term {
  Value value;
  double weight;
};

/// Near its minimum, a statistic is the sum of (mean - data)^2 / variance. This form gives the
/// statistic's Gauss-Newton matrix.
struct LeastSquares {
  Value mean;      ///< empty if the statistic has no such form
  Value variance;  ///< a scalar, or one for each element; empty for 1
};

/// Says that a Poisson term constrains parameters: element i of its data has the expectation tau[i]
/// times the parameter at positions[i]. A position is -1 where there is no such parameter.
struct PoissonConstraint {
  std::vector<Index> positions;
  Value tau;
};

/// A statistic of data, and how that data is drawn for a pseudo-experiment.
struct Observation {
  Value statistic;
  /// The values that the data is compared with. A toy does not change them, even if they are
  /// computed from the same array as the data.
  std::vector<Value> model;
  std::function<void(ToyBuilder&)> simulate;
  /// The array that a toy replaces wherever it is used, if there is one.
  Value data;
  LeastSquares least_squares;
  PoissonConstraint constraint;
};

/// A reason why results that depend on a value may be misleading.
struct Caution {
  enum class Occasion {
    fits,  ///< fits, including those of scans, toys and intervals
    toys,
    given_truth,  ///< toys and Asimov data that are not made at a fit of the real data
    point,        ///< only at some values of the parameters, which `probe` detects
  };

  Value subject;
  Occasion occasion;
  /// Returns the warnings, without their place in the job. Its argument is the contents of `probe`,
  /// if there is a probe.
  std::function<std::vector<std::string>(const HostArray&)> warnings;
  Value probe;
};

}  // namespace detail::graph

/// The description of a model. Building a graph checks the shapes, but computes nothing and does
/// not touch the device. An Evaluator does the computing. Nodes are numbered so that a node's
/// inputs come before it.
class Graph {
 public:
  Graph() = default;
  /// Makes a graph whose nodes share out their events by this split. If the split spans several
  /// ranks, all of them must build the same graph and make the same requests of its Evaluators.
  explicit Graph(Split split) : split_(std::move(split)) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// Adds an input with data from the host.
  Value input(const std::string& name, HostArray data);
  /// Adds an input that is already on the device, such as a View. Its memory is used in place.
  Value external(const std::string& name, const ConstArrayRef& array);
  /// Adds an input without a name.
  Value constant(HostArray data);
  /// Adds an array that is computed from the parameters, but does not follow their changes. An
  /// Evaluator calls `take` when it is made, and again at each `refresh`. The array stands in for
  /// the `absorbed` parameters, so those must be fixed in a fit that uses it.
  Value snapshot(const std::string& op, const Shape& shape, Snapshot take,
                 std::vector<Index> absorbed = {});

  Value parameter(const std::string& name, const ParameterSettings& settings);
  Value parameter(const std::string& name, double value);
  /// Adds an array of parameters, with settings for each element.
  Value parameter(const std::string& name, const Shape& shape,
                  const std::vector<ParameterSettings>& settings);

  /// Adds a node and returns its first result.
  Value add(Node node);
  /// Returns a value that has the same memory, but another shape of the same size.
  Value view(const Value& value, const Shape& shape);
  /// Returns copies of the values that do not depend on any parameter. In the copies, each
  /// parameter is replaced by the number that `at` gives it, or else by its current value.
  std::vector<Value> freeze(const std::vector<Value>& values,
                            const std::map<std::string, double>& at = {});

  /// Adds `weight` times a scalar to the objective, which is on the scale of -2 ln L. The result of
  /// a node that gives -ln L, as unbinned_nll does, is doubled automatically.
  void minimize(const Value& term, double weight = 1);
  /// Returns whether the objective has a term or a constraint.
  bool has_objective() const;

  /// Declares that a value holds only whole numbers, as indices and counts do, and never NaN. An
  /// output file then stores it as integers. Returns the value.
  Value declare_integer(const Value& value);
  /// Returns whether a value was declared to be integer, or only rearranges or adds up such values.
  bool is_integer(const Value& value) const;

  void name(const Value& value, const std::string& name);
  bool contains(std::string_view name) const { return names_.contains(name); }
  Value operator[](std::string_view name) const;

  const Split& split() const { return split_; }
  const Parameters& parameters() const { return parameters_; }
  Parameters& parameters() { return parameters_; }
  /// Returns the parameters and the arrays of parameters that have at least one free element.
  std::vector<Value> free_parameters() const;

  int size() const { return static_cast<int>(vertices_.size()); }
  /// Gives this name and place to the nodes from number `first` on that have no name yet.
  void label_nodes(int first, const std::string& name, const std::string& place);
  /// Returns a text for messages, such as "job.yaml:12: node 'stat' (poisson)".
  std::string describe(int node) const;

  // For knode's own use.
  const detail::graph::Vertex& vertex(int node) const { return vertices_[node]; }
  Value value(int node) { return {this, node, 0}; }
  const std::vector<detail::graph::Term>& terms() const { return terms_; }
  void observe(detail::graph::Observation observation) {
    observations_.push_back(std::move(observation));
  }
  const std::vector<detail::graph::Observation>& observations() const { return observations_; }
  void caution(detail::graph::Caution caution) { cautions_.push_back(std::move(caution)); }
  const std::vector<detail::graph::Caution>& cautions() const { return cautions_; }
  /// Returns a number that grows with every change that makes an existing Evaluator invalid.
  Index revision() const { return size() + std::ssize(terms_) + parameters_.changes_; }
  void check_owns(const Value& value) const;

 private:
  friend class detail::graph::GraphCopy;

  Value push(detail::graph::Vertex vertex);
  void check_unused(const std::string& name) const;

  Split split_;
  std::deque<detail::graph::Vertex> vertices_;
  std::map<std::string, Value, std::less<>> names_;
  Parameters parameters_;
  std::vector<detail::graph::Term> terms_;
  std::vector<detail::graph::Observation> observations_;
  std::vector<detail::graph::Caution> cautions_;
};

}  // namespace knode
