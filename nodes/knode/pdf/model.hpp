#pragma once

// The description of a sum of species, each a product of PDFs. docs/shapes.md lists the shapes.

#include <knode/graph/value.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace knode {

struct Interval {
  double low = 0, high = 0;
};

struct Observable {
  std::string name;
  /// Both ends belong to it. PDFs are normalised on it, and yields count the events in it.
  Interval range;
};

/// A scalar that stands for the observable of this name, and has no value of its own. Whatever
/// operators, formulas and `elementwise` compute from it can be a formula, a setting or a yield.
Value symbol(Graph& graph, const std::string& observable);

/// The choice that belongs to the present category of a discrete observable, which is given as its
/// symbol. `choices` is a vector with an element for each of the categories.
Value by_category(const Value& observable, const std::vector<double>& categories,
                  const Value& choices);

/// The value of a setting: a number, a Value, or a list of them. An array stands for its elements.
struct Operands {
  std::vector<Operand> items;

  Operands() = default;
  Operands(double number) : items{number} {}
  Operands(Value value) : items{value} {}
  Operands(std::initializer_list<Operand> items) : items(items) {}
  Operands(std::vector<Operand> items) : items(std::move(items)) {}
};

/// A function that is normalised over its observables, such as
/// {"gauss", "mass", {{"mean", m}, {"sigma", 2}}}. It is conditional on any others that it uses.
struct Factor {
  std::string pdf;
  /// The observable. A component of a mixture may leave it empty.
  std::string of;
  /// For a formula that is a text, these bind names; its other names are the graph's.
  std::map<std::string, Operands> settings;
  /// Of the pdfs "formula" and "acceptance". If it is empty, their setting "formula" is a Value
  /// that is computed from symbols.
  std::string formula;
  /// Of the pdfs "mixture" and "convolution".
  std::vector<Factor> components;
  /// In place of `of`, for a factor of several observables.
  std::vector<std::string> observables;
  /// Of a formula, if it is known: its integral over the whole range of its observables.
  std::optional<Operand> integral;
};

struct Species {
  /// In a model that is not extended, the last species may leave it out, and gets 1 less the
  /// others.
  std::optional<Operand> yield;
  /// At most one for each observable, and any acceptances. It is flat in those that have none.
  std::vector<Factor> factors;
};

/// Simulated events on which PDFs are normalised, in place of the range of some observables.
struct MonteCarloSample {
  std::map<std::string, Value> columns;
  /// Optional.
  Value weights;
};

struct Model {
  std::vector<Observable> observables;
  std::vector<Species> species;
  /// Whether the number of events tells something about the yields, or only their ratios count.
  bool extended = true;
  /// The values that each discrete observable can take, in rising order. Its range is not used.
  std::map<std::string, std::vector<double>> categories;
  /// The observables that have no PDF. The others are normalised for each event's values of these.
  std::vector<std::string> conditional;
  MonteCarloSample sample;
  /// Multiplies the number of points in each direction of numerical integrals and tables.
  double fineness = 1;
};

/// A box in the observables: an interval for some of them, and the whole range for the others.
using SubRange = std::map<std::string, Interval>;

}  // namespace knode
