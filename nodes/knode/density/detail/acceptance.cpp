// Efficiencies: formulas, piecewise polynomials and maps.

#include <knode/arrays/axes.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/shape.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::density {
namespace {

using Numbers = std::vector<Expression>;

// Returns the second derivatives of the natural cubic spline at the knots, by the Thomas algorithm.
Numbers spline_second_derivatives(const std::vector<double>& x, const Numbers& y) {
  const Index last = std::ssize(x) - 1;
  Numbers second(x.size());
  std::vector<double> upper(x.size());
  for (Index k = 1; k < last; ++k) {
    const double before = x[k] - x[k - 1], after = x[k + 1] - x[k];
    const double pivot = 2 * (before + after) - before * upper[k - 1];
    upper[k] = after / pivot;
    second[k] =
        (6 * ((y[k + 1] - y[k]) / after - (y[k] - y[k - 1]) / before) - before * second[k - 1]) /
        pivot;
  }
  for (Index k = last - 2; k > 0; --k) second[k] = second[k] - upper[k] * second[k + 1];
  return second;
}

void add_interpolating_pieces(Piecewise& function, const ShapeInput& input) {
  const std::vector<double>& x = function.knots;
  const std::vector<double> degree =
      input.has("degree") ? input.constants("degree") : std::vector{1.0};
  require(degree.size() == 1 && (degree[0] == 0 || degree[0] == 1 || degree[0] == 3),
          "'degree' must be 0, 1 or 3");
  function.continuous = static_cast<int>(degree[0]);
  const Numbers y = input.list("values");
  const std::size_t wanted = x.size() - (degree[0] == 0 ? 1 : 0);
  require(y.size() == wanted, "with the degree ", degree[0], ", ", x.size(), " knots need ", wanted,
          wanted == 1 ? " value, not " : " values, not ", y.size());
  const Numbers second = degree[0] == 3 ? spline_second_derivatives(x, y) : Numbers();
  for (std::size_t k = 0; k + 1 < x.size(); ++k) {
    const double h = x[k + 1] - x[k];
    Numbers& piece = function.pieces.emplace_back(Numbers{y[k]});
    if (degree[0] > 0) piece.push_back((y[k + 1] - y[k]) / h);
    if (degree[0] < 3) continue;
    piece[1] = piece[1] - h / 6 * (2 * second[k] + second[k + 1]);
    piece.insert(piece.end(), {second[k] / 2, (second[k + 1] - second[k]) / (6 * h)});
  }
}

Piecewise piecewise_of(const ShapeInput& input) {
  constexpr std::size_t most_knots = 32, most_coefficients = 8;
  Piecewise function{input.constants("knots")};
  const std::vector<double>& x = function.knots;
  require(x.size() >= 2 && x.size() <= most_knots && std::ranges::is_sorted(x, std::less_equal()) &&
              std::ranges::all_of(x, [](double knot) { return std::isfinite(knot); }),
          "'knots' must be 2 to ", most_knots, " rising numbers");
  require(input.has("values") != input.has("coefficients"),
          "with 'knots' it needs either 'values' or 'coefficients'");
  if (input.has("values")) {
    add_interpolating_pieces(function, input);
  } else {
    const Numbers all = input.list("coefficients");
    input.check_rows("coefficients", std::ssize(x) - 1);
    const std::size_t each = all.size() / (x.size() - 1);
    require(each >= 1 && each <= most_coefficients && each * (x.size() - 1) == all.size(),
            "each of the ", x.size() - 1, " pieces needs as many coefficients, from 1 to ",
            most_coefficients, ", but there are ", all.size(), " in all");
    for (auto first = all.begin(); first != all.end(); first += static_cast<Index>(each))
      function.pieces.emplace_back(first, first + static_cast<Index>(each));
  }
  function.pieces.insert(function.pieces.begin(), Numbers{function.pieces[0][0]});
  function.pieces.push_back({function.derivative(std::ssize(x) - 1, 0, x.back())});
  return function;
}

// Builds an acceptance from a histogram with equal bins over the ranges of the observables.
Part map_of(const ShapeInput& input) {
  Calculus& calculus = input.calculus;
  const std::vector<Operand>& items = input.factor.settings.at("contents").items;
  const Value contents = input.array("contents");
  Shape shape = items[0].value() ? items[0].value()->shape() : Shape();
  if (items.size() > 1 || shape.rank() == 0) shape = shape.batched(std::ssize(items));
  require(shape.rank() == std::ssize(input.of) && shape.size() == contents.shape().size() &&
              shape.size() > 0,
          "'contents' needs an axis for each observable in 'of', but it has the shape ", shape);
  Part part{.sign = Part::Sign::any};
  Expression index = 0;
  for (int d = 0; d < shape.rank(); ++d) {
    const Variable v = input.of[d];
    const auto [low, high] = input.box.at(v);
    const auto bins = static_cast<double>(shape[d]);
    const Index categories = std::ssize(calculus.variable(v).categories);
    require(categories == 0 || categories == shape[d], "axis ", d,
            " of 'contents' needs a bin for each of the ", categories, " categories");
    index = index * bins +
            (categories > 0 ? calculus.combination_index({v})
                            : min(floor((calculus[v] - low) * (bins / (high - low))), bins - 1));
    for (Index k = 1; categories == 0 && k < shape[d]; ++k)
      part.other_features[v].kinks.emplace_back(low + (high - low) * static_cast<double>(k) / bins);
  }
  part.value = calculus.element(contents, index);
  return part;
}

}  // namespace

Expression Piecewise::derivative(Index piece, int order, const Expression& x) const {
  Expression sum = 0;
  for (auto power = std::ssize(pieces[piece]) - 1; power >= order; --power) {
    double factor = 1;
    for (int k = 0; k < order; ++k) factor *= static_cast<double>(power - k);
    const Expression term = factor * pieces[piece][power];
    sum = known(sum) == 0 ? term : sum * (x - origin(piece)) + term;
  }
  return sum;
}

Expression Piecewise::at(const Expression& x) const {
  Expression value = pieces.back()[0];
  for (auto k = std::ssize(knots) - 1; k >= 0; --k)
    value = where(x < knots[k], derivative(k, 0, x), value);
  return value;
}

Part acceptance_shape(const ShapeInput& input) {
  const bool is_formula = input.has("formula") || !input.factor.formula.empty();
  require(
      (is_formula ? 1 : 0) + (input.has("knots") ? 1 : 0) + (input.has("contents") ? 1 : 0) == 1,
      "it needs exactly one of 'formula', 'knots' and 'contents'");
  if (is_formula) return {input.tracer.formula(input.factor), Part::Sign::any};
  if (input.has("contents")) return map_of(input);
  const Piecewise function = piecewise_of(input);
  return {.value = function.at(input.x()), .sign = Part::Sign::any, .piecewise = function};
}

}  // namespace knode::detail::density
