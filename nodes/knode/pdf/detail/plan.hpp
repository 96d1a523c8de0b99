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

/// Returns the descriptions of the basic shapes, indexed by Component::kind.
const std::vector<ShapeInfo>& shape_infos();
/// Returns the Component::kind of a shape's name, which is Component::mixture for "mixture". The
/// result is empty for a shape that only general densities have.
std::optional<int> shape_kind(const std::string& pdf);

/// A plain Model, checked and flattened into arrays. Its `inputs` are the first inputs of every
/// node that uses it.
struct Plan : Domain {
  using Domain::Domain;

  int species = 0;
  std::vector<Value> inputs;
  std::vector<int> constant_inputs;
  std::vector<Argument> arguments;
  std::vector<Component> components;
  /// The formula of each component that has one. A formula's inputs are the component's arguments,
  /// followed by the observable.
  std::map<int, Expression> formulas;
  std::vector<std::string> species_names;

  /// Returns a component's name for messages, such as "species 0 ('n_sig'), gauss of 'mass'".
  std::string describe(int component) const;
  /// Writes the message of a ModelFault.
  void explain(Fault& fault) const;
};

/// Returns whether the model is plain, which means that each species is a product of basic shapes
/// of one observable. Any other model is a general density. That includes a model with a setting
/// that is computed from the `columns`, since such a setting differs from event to event.
bool fits_plan(Graph& graph, const Model& model, const std::map<std::string, Value>& columns);

Plan make_plan(Graph& graph, const Model& model, const std::vector<SubRange>& sub_ranges);

}  // namespace knode::detail::pdf
