#pragma once

#include <knode/core/shape.hpp>

#include <string>
#include <variant>
#include <vector>

namespace knode {

class Graph;

/// An array in a graph: an input, a parameter or one result of a node. A Value is a small handle,
/// which stays valid for as long as its graph exists.
class Value {
 public:
  Value() = default;

  Graph& graph() const;
  int node() const { return node_; }
  int port() const { return port_; }
  Shape shape() const;

  /// Returns another result of the same node.
  Value with_port(int port) const;
  /// Gives the value a name, by which formulas find it and messages refer to it. Returns the value.
  Value named(const std::string& name) const;

  explicit operator bool() const { return graph_ != nullptr; }
  bool operator==(const Value&) const = default;

 private:
  friend class Graph;
  Value(Graph* graph, int node, int port) : graph_(graph), node_(node), port_(port) {}

  Graph* graph_ = nullptr;
  int node_ = -1;
  int port_ = 0;
};

/// A Value, or a number that becomes a constant of the graph where it is used.
class Operand {
 public:
  Operand(Value value) : content_(value) {}
  Operand(double number) : content_(number) {}

  Value in(Graph& graph) const;
  /// Returns null if the operand is a number.
  const Value* value() const { return std::get_if<Value>(&content_); }
  /// Throws if the operand is a Value.
  double number() const { return std::get<double>(content_); }

 private:
  std::variant<Value, double> content_;
};

}  // namespace knode
