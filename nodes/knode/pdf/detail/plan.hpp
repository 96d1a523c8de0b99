#pragma once

#include <knode/graph/graph.hpp>
#include <knode/pdf/detail/domain.hpp>
#include <knode/pdf/detail/layout.hpp>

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
/// Component::mixture for "mixture". It is empty for a shape that only general densities have.
std::optional<int> shape_kind(const std::string& pdf);

/// A checked Model, flattened. Its `inputs` are the first inputs of every node that uses it.
struct Plan : Domain {
  using Domain::Domain;

  int species = 0;
  std::vector<Value> inputs;
  std::vector<int> constant_inputs;
  std::vector<Argument> arguments;
  std::vector<Component> components;
  /// By component. A formula's inputs are the component's arguments, and then the observable.
  std::map<int, Expression> formulas;
  std::vector<std::string> species_names;

  /// Such as "species 0 ('n_sig'), gauss of 'mass'".
  std::string describe(int component) const;
  /// For a ModelFault.
  void explain(Fault& fault) const;
};

/// Whether each species is a product of shapes of one observable that a Plan has. Any other model
/// is a general density. Settings that are computed from the `columns` differ from event to event.
bool fits_plan(Graph& graph, const Model& model, const std::map<std::string, Value>& columns);

Plan make_plan(Graph& graph, const Model& model, const std::vector<SubRange>& sub_ranges);

}  // namespace knode::detail::pdf
