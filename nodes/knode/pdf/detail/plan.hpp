#pragma once

#include <knode/graph/graph.hpp>
#include <knode/pdf/detail/layout.hpp>
#include <knode/pdf/model.hpp>

#include <memory>

namespace knode::detail::pdf {

struct ShapeInfo {
  std::string name;
  std::vector<std::string> keys;
  std::string demand;
  bool positive, heavy, closed_area;
};

/// By Component::kind.
const std::vector<ShapeInfo>& shape_infos();
/// Component::mixture for "mixture". Throws for an unknown name.
int shape_kind(const std::string& pdf);

/// A checked Model, flattened. Its `inputs` are the first inputs of every node that uses it.
struct Plan {
  std::vector<Observable> observables;
  int species = 0;
  bool extended = true;
  std::vector<Limits> limits;

  std::vector<Value> inputs;
  std::vector<int> constant_inputs;
  std::vector<Argument> arguments;
  std::vector<Component> components;
  /// By component. A formula's inputs are the component's arguments, and then the observable.
  std::map<int, Expression> formulas;
  std::vector<std::string> species_names;

  int regions() const { return static_cast<int>(limits.size() / observables.size()); }
  int position_of(const std::string& observable) const;
  /// Such as "species 0 ('n_sig'), gauss of 'mass'".
  std::string describe(int component) const;
  /// For a ModelFault.
  void explain(Fault& fault) const;
};

Plan make_plan(Graph& graph, const Model& model, const std::vector<SubRange>& sub_ranges);

}  // namespace knode::detail::pdf
