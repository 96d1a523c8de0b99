#pragma once

// The description of a sum of species, each a product of PDFs. docs/unbinned.md lists the shapes.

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

/// The value of a setting: a number, a Value, or a list of them. An array stands for its elements.
struct Operands {
  std::vector<Operand> items;

  Operands() = default;
  Operands(double number) : items{number} {}
  Operands(Value value) : items{value} {}
  Operands(std::initializer_list<Operand> items) : items(items) {}
  Operands(std::vector<Operand> items) : items(std::move(items)) {}
};

/// A normalised function of one observable, such as {"gauss", "mass", {{"mean", m}, {"sigma", 2}}}.
struct Factor {
  std::string pdf;
  /// The observable. A component of a mixture may leave it empty.
  std::string of;
  /// For a formula, these bind names; its other names are the graph's.
  std::map<std::string, Operands> settings;
  /// Of the pdf "formula".
  std::string formula;
  /// Of the pdf "mixture", whose setting is "weights".
  std::vector<Factor> components;
};

struct Species {
  /// In a model that is not extended, the last species may leave it out, and gets 1 less the
  /// others.
  std::optional<Operand> yield;
  /// At most one for each observable. It is flat in those that have none.
  std::vector<Factor> factors;
};

struct Model {
  std::vector<Observable> observables;
  std::vector<Species> species;
  /// Whether the number of events tells something about the yields, or only their ratios count.
  bool extended = true;
};

/// A box in the observables: an interval for some of them, and the whole range for the others.
using SubRange = std::map<std::string, Interval>;

}  // namespace knode
