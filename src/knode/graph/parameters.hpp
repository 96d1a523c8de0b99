#pragma once

#include <knode/core/host_array.hpp>
#include <knode/core/numbers.hpp>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace knode {

/// Hides a parameter's fitted value. Results show the value plus an offset, which depends only on
/// the phrase and on the parameter's name. The size of the offset is between 0.1 and 1 times the
/// scale.
struct Blinding {
  std::string phrase;
  double scale = 1;
};

struct ParameterSettings {
  double value = 0;
  double min = -infinity;
  double max = infinity;
  bool fixed = false;
  /// The width of a Gaussian constraint, which adds ((x - center) / sigma)^2 to the objective.
  std::optional<double> sigma;
  /// The centre of the constraint. By default, it is the value that the parameter is declared with.
  std::optional<double> center;
  /// Even if this is set, the value, the limits and the centre above are the true ones, without the
  /// offset.
  std::optional<Blinding> blind;
};

/// A single parameter. The elements of an array of parameters `a` are named `a[0]`, `a[1]` and so
/// on.
struct Parameter : ParameterSettings {
  std::string name;
  int node = -1;
};

/// The Gaussian constraint of one parameter, or the joint constraint of several correlated ones.
struct Constraint {
  std::vector<Index> members;
  std::vector<double> covariance;  ///< row-major
};

namespace detail::graph {
class GraphCopy;
class Penalty;
}  // namespace detail::graph

/// A graph's parameters, in the order of their declaration, and the constraints on them.
class Parameters {
 public:
  Index size() const { return std::ssize(list_); }
  const Parameter& operator[](Index i) const { return list_[i]; }
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }

  /// Returns the position of the parameter with this name, or the positions of all elements of the
  /// array with this name. Throws an InputError if there is neither.
  std::vector<Index> find(std::string_view name) const;

  /// Returns the positions of the parameters that are not fixed.
  std::vector<Index> free() const;
  std::vector<double> values() const;

  /// Changes a value, which must be within its limits. The centre of its constraint does not move.
  void set(std::string_view name, double value);
  /// Fixes or frees a parameter, or all elements of an array.
  void fix(std::string_view name, bool fixed = true);

  /// Joins the constraints of these parameters into one, with this matrix of correlations.
  void correlate(const std::vector<std::string>& names, const HostArray& correlation);

  /// Returns all constraints. They are independent of each other.
  std::vector<Constraint> constraints() const;

  /// Returns the constraints' sum of squared pulls. `values` has one element for each parameter.
  /// Unless `gradient` is empty, the derivatives are added to it.
  double penalty(std::span<const double> values, std::span<double> gradient) const;

 private:
  friend class Graph;
  friend class detail::graph::GraphCopy;
  friend class detail::graph::Penalty;
  void add(const std::string& name, const Shape& shape,
           const std::vector<ParameterSettings>& settings, int node);

  struct Group {
    std::vector<Index> members;
    std::vector<double> correlation;
    std::vector<double> precision;  ///< the inverse of the correlation
  };

  std::vector<Parameter> list_;
  std::map<std::string, std::vector<Index>, std::less<>> positions_;
  std::vector<Group> groups_;
  std::vector<bool> grouped_;
  Index changes_ = 0;
};

}  // namespace knode
