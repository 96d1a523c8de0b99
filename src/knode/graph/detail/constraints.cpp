#include <knode/core/detail/dense.hpp>
#include <knode/graph/detail/constraints.hpp>

namespace knode::detail::graph {

SparseMatrix::SparseMatrix(const ExecutionSpace& space, const Rows& rows) {
  std::vector<Index> starts{0};
  std::vector<Element> elements;
  for (const std::vector<Element>& row : rows) {
    elements.insert(elements.end(), row.begin(), row.end());
    starts.push_back(std::ssize(elements));
  }
  starts_ = uploaded("knode::sparse::starts", space, starts);
  elements_ = uploaded("knode::sparse::elements", space, elements);
}

VariableConstraints::VariableConstraints(const Parameters& parameters,
                                         std::span<const Index> variables)
    : center(variables.size()), precision(variables.size()), spread(variables.size()) {
  std::vector<Index> variable_of(parameters.size(), -1);
  for (Index v = 0; v < std::ssize(variables); ++v) variable_of[variables[v]] = v;
  Vector lowest = parameters.values();

  for (const auto& [members, covariance] : parameters.constraints()) {
    std::vector<Index> moving;
    Vector held_pull;
    for (const Index p : members) {
      if (variable_of[p] >= 0) moving.push_back(std::ssize(held_pull));
      held_pull.push_back(variable_of[p] >= 0 ? 0 : parameters[p].value - *parameters[p].center);
    }
    const Matrix whole = Cholesky(Matrix(std::ssize(members), covariance)).inverse();
    const Matrix block = whole.block(moving), inverse = Cholesky(block).inverse();
    const Cholesky root(inverse);
    // A fixed parameter that is off its centre shifts the centres of those that it is correlated
    // with.
    Vector force;
    for (const Index k : moving) force.push_back(dot(whole.row(k), held_pull));
    const Vector shift = multiply(inverse, force);

    for (Index i = 0; i < block.size; ++i) {
      const Index p = members[moving[i]], v = variable_of[p];
      lowest[p] = center[v] = *parameters[p].center - shift[i];
      for (Index j = 0; j < block.size; ++j) {
        const Index column = variable_of[members[moving[j]]];
        precision[v].push_back({column, block(i, j)});
        if (j <= i) spread[v].push_back({column, root.lower(i, j)});
      }
    }
  }
  offset = parameters.penalty(lowest, {});
}

}  // namespace knode::detail::graph
