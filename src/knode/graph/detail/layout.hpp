#pragma once

// Where each array of a graph lies in an Evaluator's one block of device memory.

#include <knode/graph/graph.hpp>

#include <optional>
#include <vector>

namespace knode::detail::graph {

/// A stretch of that memory: one array after another, each with all its batch entries. So the
/// positions depend on how many entries are in use, and a region is contiguous for any number.
struct Region {
  Index start = 0;
  Index size = 0;  ///< for one entry
  bool batched = false;

  Index used(Index entries) const { return batched ? size * entries : size; }
};

class Layout {
 public:
  enum RegionName {
    shared_parameters,
    varying_parameters,  ///< right behind the shared ones: one upload serves both
    shared_values,
    varying_inputs,  ///< each has room for the whole capacity, so that it never moves
    varying_values,
    parameter_adjoints,  ///< laid out like varying_parameters
    value_adjoints,
    region_count
  };

  struct Place {
    RegionName region;
    Index offset;  ///< for one entry
  };

  /// `varying` are the parameters and inputs that have a batch.
  Layout(const Graph& graph, const std::vector<Value>& varying, bool gradient, Index capacity);

  /// In doubles.
  Index size() const { return size_; }
  Index entry_size() const;
  const Region& region(RegionName name) const { return regions_[name]; }
  Index position(const Place& place, Index entries) const;

  bool varies(int node) const { return nodes_[node].varies; }
  /// Empty for an external input.
  std::optional<Place> value(int node, int port) const { return nodes_[node].values[port]; }
  /// Empty unless the gradient flows through it.
  std::optional<Place> adjoint(int node, int port) const { return nodes_[node].adjoints[port]; }
  /// A node that takes one array twice gets a spare adjoint for the repeat, to be added afterwards.
  std::optional<Place> spare_adjoint(int node, int input) const {
    return nodes_[node].spares[input];
  }

 private:
  struct NodePlaces {
    bool varies = false;
    std::vector<std::optional<Place>> values, adjoints, spares;
  };

  Place take(RegionName region, Index size);
  void place_values(const Graph& graph);
  void place_adjoints(const Graph& graph);

  Index capacity_;
  Index size_ = 0;
  std::array<Region, region_count> regions_;
  std::vector<NodePlaces> nodes_;
};

/// Whether each node is one of the targets or feeds one.
std::vector<bool> ancestors(const Graph& graph, const std::vector<Value>& targets);

bool depends_on_free_parameters(const Value& value);
/// Whether a free parameter reaches the objective through one of a node's `kinked_inputs`.
bool has_kinks(const Graph& graph);

/// The parameters and arrays of them that hold these positions of Graph::parameters.
std::vector<Value> parameter_values(const Graph& graph, std::span<const Index> positions);

/// The values of the objective's terms.
std::vector<Value> term_values(const Graph& graph);

/// The value whose memory this one is a view of; itself if it is no view.
Value storage_of(Value value);

}  // namespace knode::detail::graph
