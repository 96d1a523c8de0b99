#include <knode/arrays/axes.hpp>
#include <knode/density/detail/tables.hpp>
#include <knode/linalg/matrix_product.hpp>
#include <knode/spectra/detail/legendre.hpp>

namespace knode::detail::density {
namespace {

// Row i has the coefficients of the polynomial that is 1 at node i and 0 at the other nodes.
HostArray lagrange_polynomials(const HostArray& nodes) {
  const Index order = nodes.size();
  HostArray all = HostArray::zeros({order, order});
  for (Index i = 0; i < order; ++i) {
    double* row = &all[i * order];
    row[0] = 1;
    for (Index j = 0; j < order; ++j) {
      for (Index k = order - 1; k >= 0 && j != i; --k)
        row[k] = ((k > 0 ? row[k - 1] : 0) - nodes[j] * row[k]) / (nodes[i] - nodes[j]);
    }
  }
  return all;
}

// Returns the coefficients of each cell's polynomial, given the values at the cell's Gauss-Legendre
// nodes.
Value coefficients_of(const Value& values, int order) {
  const HostArray nodes = spectra::legendre_rule(order).first;
  return matrix_product(
      {reshape(values, {-1, order}), values.graph().constant(lagrange_polynomials(nodes))});
}

}  // namespace

int cells_for(double length, std::optional<double> width, int least, int most) {
  if (!(width > 0)) return 4 * least;
  int cells = least;
  while (cells < most && cells * width.value_or(0) < length) cells *= 2;
  return cells;
}

Expression tabulate(Calculus& calculus,
                    const std::function<Expression(const Assignment&)>& function,
                    const Variables& discrete, Variable x, const Interval& range,
                    const TableSize& size, const Expression& at) {
  const int cells = calculus.refined(size.cells);
  const double width = (range.high - range.low) / cells;
  const HostArray nodes = spectra::legendre_rule(size.order).first;
  std::vector<double> places;
  for (int cell = 0; cell < cells; ++cell) {
    for (const double node : nodes.values())
      places.push_back(range.low + width * (cell + (1 + node) / 2));
  }
  Points points = calculus.extended({}, {Rows{{{x, calculus.graph().constant(places)}}}});
  std::vector<Value> values;
  for (const Assignment& categories : calculus.combinations(discrete))
    values.push_back(calculus.apply(function(categories), points));

  Expression position = (at - range.low) * (1 / width);
  // The upper end of one category's table must not reach into the next.
  if (!discrete.empty())
    position = min(max(position, 0), cells - 1e-7) + cells * calculus.combination_index(discrete);
  return calculus.lookup(
      coefficients_of(values.size() == 1 ? values[0] : concatenate(values), size.order), position);
}

Expression tabulate(Calculus& calculus, const Expression& function, Variable x,
                    const Interval& range, const TableSize& size, const Expression& at) {
  Variables others = calculus.needs(function);
  others.erase(x);
  if (!calculus.are_discrete(others)) return calculus.substitute(function, {{x, at}});
  const auto in_category = [&](const Assignment& categories) {
    return calculus.substitute(function, categories);
  };
  return tabulate(calculus, in_category, others, x, range, size, at);
}

Expression tabulate_on_panels(Calculus& calculus, const Expression& function,
                              const Quadrature& quadrature) {
  const Panels panels = calculus.panels({}, quadrature);
  Points points{panels.points.shape(), {{quadrature.x, panels.points}}};
  return calculus.lookup(coefficients_of(calculus.apply(function, points), quadrature.rule.order),
                         calculus[quadrature.x], panels.edges);
}

}  // namespace knode::detail::density
