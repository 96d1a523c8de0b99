#pragma once

// The description of an unbinned model, which is a sum of species. Each species is a yield times a
// product of PDFs. docs/shapes.md lists the shapes that a PDF can have.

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
  /// PDFs are normalised on this range, and yields count the events in it. Both ends belong to the
  /// range.
  Interval range;
};

/// Returns a scalar that stands for the observable of this name, and has no value of its own.
/// Anything that operators, `formula` and `elementwise` compute from such symbols can be a model's
/// formula, setting or yield.
Value symbol(Graph& graph, const std::string& observable);

/// Returns the element of `choices` that belongs to an event's category. `observable` is the symbol
/// of a discrete observable, and `categories` are its values in rising order. `choices` is a vector
/// with one element for each category.
Value by_category(const Value& observable, const std::vector<double>& categories,
                  const Value& choices);

/// The value of a setting: a number, a Value, or a list of those. An array in the list stands for
/// all of its elements.
struct Operands {
  std::vector<Operand> items;

  Operands() = default;
  Operands(double number) : items{number} {}
  Operands(Value value) : items{value} {}
  Operands(std::initializer_list<Operand> items) : items(items) {}
  Operands(std::vector<Operand> items) : items(std::move(items)) {}
};

/// A function that is normalised over its observables, such as
///   {"gauss", "mass", {{"mean", m}, {"sigma", 2}}}
/// If the function uses any other observables, it is conditional on those.
struct Factor {
  /// The name of the shape.
  std::string pdf;
  /// The name of the observable. A component of a mixture may leave it empty.
  std::string of;
  /// The shape's settings. If `formula` is a text, the settings give values to the names in that
  /// text, and any other name refers to an observable or to a value of the graph.
  std::map<std::string, Operands> settings;
  /// The text of the formula, for the shapes "formula" and "acceptance". If the text is empty, the
  /// formula is the setting "formula", which is a Value that is computed from symbols.
  std::string formula;
  /// The components of the shapes "mixture" and "convolution".
  std::vector<Factor> components;
  /// A factor of several observables lists them here, and leaves `of` empty.
  std::vector<std::string> observables;
  /// The integral of a formula over the whole range of its observables, if that is known.
  std::optional<Operand> integral;
};

/// One kind of event, such as the signal or a background.
struct Species {
  /// The expected number of events. In a model that is not extended, the last species may leave its
  /// yield out, and then gets 1 minus the sum of the other yields.
  std::optional<Operand> yield;
  /// At most one factor for each observable, plus any acceptances. The species is flat in an
  /// observable that has no factor.
  std::vector<Factor> factors;
};

/// Simulated events on which PDFs are normalised, in place of the range of some observables.
struct MonteCarloSample {
  std::map<std::string, Value> columns;
  /// A weight for each row. It is optional.
  Value weights;
};

struct Model {
  std::vector<Observable> observables;
  std::vector<Species> species;
  /// Whether the number of events is part of the likelihood. If it is not, only the ratios of the
  /// yields count.
  bool extended = true;
  /// The values that each discrete observable can take, in rising order. The range of a discrete
  /// observable is ignored.
  std::map<std::string, std::vector<double>> categories;
  /// The observables that have no PDF. The model is normalised over the other observables, at each
  /// event's values of these.
  std::vector<std::string> conditional;
  MonteCarloSample sample;
  /// Multiplies the number of points along each observable in numerical integrals and tables.
  double fineness = 1;
};

/// A box in the observables: an interval for some of them, and the whole range for the others.
using SubRange = std::map<std::string, Interval>;

}  // namespace knode
