#include <knode/core/detail/dense.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/penalty.hpp>
#include <knode/graph/parameters.hpp>

#include <algorithm>
#include <cmath>

namespace knode {

using detail::require;

namespace {

void check(const Parameter& p) {
  const std::string what = "parameter '" + p.name + "': ";
  require(std::isfinite(p.value), what, "the value must be finite");
  require(p.min < p.max, what, "min (", p.min, ") must be below max (", p.max, ")");
  const bool is_inside = p.min <= p.value && p.value <= p.max;
  // This message omits the value of a blind parameter, which may be the true result of a fit.
  require(is_inside || !p.blind, what, "the value is outside its limits [", p.min, ", ", p.max,
          "]");
  require(is_inside, what, "the value ", p.value, " is outside its limits [", p.min, ", ", p.max,
          "]");
  require(!p.sigma || (*p.sigma > 0 && std::isfinite(*p.sigma)), what,
          "sigma must be positive and finite");
  require(!p.center || p.sigma, what, "a center needs a sigma");
  require(!p.center || std::isfinite(*p.center), what, "the center must be finite");
  require(!p.blind || (p.blind->scale > 0 && std::isfinite(p.blind->scale)), what,
          "the scale of its blinding must be positive and finite");
}

}  // namespace

void Parameters::add(const std::string& name, const Shape& shape,
                     const std::vector<ParameterSettings>& settings, int node) {
  require(shape.size() == std::ssize(settings) && shape.size() > 0, "parameter '", name,
          "': the shape ", shape, " needs at least one element and settings for each, not ",
          settings.size());
  std::vector<Parameter> added;
  for (const ParameterSettings& element : settings) {
    Parameter p{element, shape.rank() == 0 ? name : detail::text(name, '[', added.size(), ']'),
                node};
    if (p.sigma && !p.center) p.center = p.value;
    check(p);
    require(!positions_.contains(p.name), "the name '", p.name, "' is used twice");
    added.push_back(std::move(p));
  }
  require(!positions_.contains(name), "the name '", name, "' is used twice");
  for (Parameter& p : added) {
    positions_[name].push_back(size());
    positions_[p.name] = {size()};
    list_.push_back(std::move(p));
  }
  grouped_.resize(list_.size());
}

std::vector<Index> Parameters::find(std::string_view name) const {
  if (const auto found = positions_.find(name); found != positions_.end()) return found->second;
  throw InputError(detail::text("there is no parameter '", name, "'",
                                detail::suggestion(name, detail::keys_of(positions_))));
}

std::vector<Index> Parameters::free() const {
  std::vector<Index> positions;
  for (Index i = 0; i < size(); ++i) {
    if (!list_[i].fixed) positions.push_back(i);
  }
  return positions;
}

std::vector<double> Parameters::values() const {
  std::vector<double> values(list_.size());
  std::ranges::transform(list_, values.begin(), &Parameter::value);
  return values;
}

void Parameters::fix(std::string_view name, bool fixed) {
  for (const Index i : find(name)) list_[i].fixed = fixed;
  ++changes_;
}

void Parameters::set(std::string_view name, double value) {
  const std::vector<Index> positions = find(name);
  for (const Index i : positions) {
    Parameter changed = list_[i];
    changed.value = value;
    check(changed);
  }
  for (const Index i : positions) list_[i].value = value;
  ++changes_;
}

void Parameters::correlate(const std::vector<std::string>& names, const HostArray& correlation) {
  Group group;
  for (const std::string& name : names) {
    for (const Index i : find(name)) {
      require(list_[i].sigma.has_value(), "parameter '", list_[i].name,
              "' needs a sigma to be correlated");
      require(!grouped_[i] && std::ranges::count(group.members, i) == 0, "parameter '",
              list_[i].name, "' is correlated twice");
      group.members.push_back(i);
    }
  }
  const Index n = std::ssize(group.members);
  require(correlation.shape() == Shape{n, n}, "the correlation matrix of ", n,
          " parameters must have the shape ", Shape{n, n}, ", not ", correlation.shape());
  constexpr double rounding = 1e-9;
  const detail::Matrix matrix(n, correlation.values());
  for (Index i = 0; i < n; ++i) {
    require(std::abs(matrix(i, i) - 1) <= rounding, "the correlation matrix has ", matrix(i, i),
            " on its diagonal in row ", i, ", where 1 belongs");
    for (Index j = 0; j < i; ++j) {
      require(std::abs(matrix(i, j) - matrix(j, i)) <= rounding,
              "the correlation matrix is not symmetric at row ", i, ", column ", j);
    }
  }
  const detail::Cholesky factor(matrix, 1e-14);
  if (!factor) {
    throw InputError("the correlation matrix is not positive definite at the row of '" +
                     list_[group.members[factor.failed_pivot()]].name + "'");
  }
  group.correlation = correlation.values();
  group.precision = factor.inverse().values;
  for (const Index i : group.members) grouped_[i] = true;
  groups_.push_back(std::move(group));
  ++changes_;
}

std::vector<Constraint> Parameters::constraints() const {
  const auto sigma = [&](Index i) { return *list_[i].sigma; };
  std::vector<Constraint> all;
  for (Index i = 0; i < size(); ++i) {
    if (list_[i].sigma && !grouped_[i]) all.push_back({{i}, {sigma(i) * sigma(i)}});
  }
  for (const Group& group : groups_) {
    auto element =
        all.emplace_back(Constraint{group.members, group.correlation}).covariance.begin();
    for (const Index i : group.members) {
      for (const Index j : group.members) *element++ *= sigma(i) * sigma(j);
    }
  }
  return all;
}

double Parameters::penalty(std::span<const double> values, std::span<double> gradient) const {
  return detail::graph::Penalty(*this)(values, gradient);
}

}  // namespace knode
