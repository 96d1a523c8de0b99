#include "support/support.hpp"

#include <numbers>

namespace knode::test {
namespace {

double number(const std::string& expression) {
  Graph graph;
  return evaluate(formula(graph, expression))[0];
}

std::string repeat(const std::string& piece, int count) {
  return detail::join(std::vector(count, piece), "");
}

}  // namespace

TEST_CASE("formulas follow the usual precedence", "[nodes]") {
  const std::vector<std::pair<std::string, double>> cases{
      {"1 + 2 * 3", 7},    {"8 / 4 / 2", 1},      {"5 - 3 - 1", 1},      {"-2^2", -4},
      {"2^3^2", 512},      {"2**-1", 0.5},        {"(-2)^3", -8},        {"0^0", 1},
      {"1e2 + .5", 100.5}, {"- -+3", 3},          {"1 + 1 == 2", 1},     {"3 < 2", 0},
      {"3 > 2", 1},        {"2 >= 2", 1},         {"3 <= 2", 0},         {"1 != 2", 1},
      {"\tmax(1,\n2)", 2}, {"where(2, 5, 6)", 5}, {"where(0, 5, 6)", 6}, {"pi", std::numbers::pi}};
  for (const auto& [expression, expected] : cases) {
    INFO(expression);
    CHECK(number(expression) == expected);
  }
}

TEST_CASE("each function matches the C library and finite differences", "[nodes]") {
  using Function = double (*)(double, double);
  const std::vector<std::pair<std::string, Function>> functions{
      {"abs(x - y)", [](double x, double y) { return std::abs(x - y); }},
      {"sign(x - y) + floor(3 * x)",
       [](double x, double y) { return (x > y ? 1 : -1) + std::floor(3 * x); }},
      {"sqrt(x) + y^0.5 * x^-3",
       [](double x, double y) { return std::sqrt(x) + std::sqrt(y) * std::pow(x, -3); }},
      {"exp(x) * expm1(y)", [](double x, double y) { return std::exp(x) * std::expm1(y); }},
      {"log(x) * log1p(y) - ln(y)",
       [](double x, double y) { return std::log(x) * std::log1p(y) - std::log(y); }},
      {"log2(x) * log10(y)", [](double x, double y) { return std::log2(x) * std::log10(y); }},
      {"sin(x) * cos(y) / tan(x)", [](double x, double y) { return std::cos(x) * std::cos(y); }},
      {"asin(x) * acos(y)", [](double x, double y) { return std::asin(x) * std::acos(y); }},
      {"atan(x) * atan2(x, -y)",
       [](double x, double y) { return std::atan(x) * std::atan2(x, -y); }},
      {"sinh(x) * cosh(y) - tanh(x)",
       [](double x, double y) { return std::sinh(x) * std::cosh(y) - std::tanh(x); }},
      {"erf(x) * erfc(y)", [](double x, double y) { return std::erf(x) * std::erfc(y); }},
      {"lgamma(30 * x) + lgamma(-y)",
       [](double x, double y) {
         return std::log(std::abs(std::tgamma(30 * x) * std::tgamma(-y)));
       }},
      {"x^y + pow(2, x) + y^2.5",
       [](double x, double y) { return std::pow(x, y) + std::pow(2, x) + std::pow(y, 2.5); }},
      {"min(x, y) * 2 + max(x, y)",
       [](double x, double y) { return 2 * std::min(x, y) + std::max(x, y); }},
      {"where(x > y, log(x - y), y)",
       [](double x, double y) { return x > y ? std::log(x - y) : y; }}};
  const HostArray x{0.11, 0.23, 0.37, 0.41, 0.59, 0.61, 0.73, 0.83, 0.89};
  const HostArray y{0.55, 0.14, 0.77, 0.31, 0.88, 0.45, 0.2, 0.69, 0.35};
  for (const auto& entry : functions) {
    INFO(entry.first);
    Graph graph;
    graph.parameter("x", {9}, std::vector<ParameterSettings>(9));
    graph.parameter("y", {9}, std::vector<ParameterSettings>(9));
    for (int i = 0; i < 9; ++i) {
      graph.parameters().set(text("x[", i, "]"), x[i]);
      graph.parameters().set(text("y[", i, "]"), y[i]);
    }
    const Value f = formula(graph, entry.first);
    check_close(evaluate(f), tabulate({9}, [&](Index i) { return entry.second(x[i], y[i]); }));
    minimize_projection(f);
    check_gradient(graph);
  }
}

TEST_CASE("a formula broadcasts any shapes", "[nodes]") {
  Random random(4);
  for (int trial = 0; trial < 60; ++trial) {
    const Shape shape{random.integer(1, 3), random.integer(1, 5),
                      random.integer(1, trial % 2 == 0 ? 4 : 700)};
    const HostArray a = random.array(shape), b = random.array(random.broadcastable(shape));
    const HostArray c = random.array(random.broadcastable(shape));
    Graph graph;
    graph.input("a", a);
    graph.input("b", b);
    graph.input("θ_2", c);
    check_close(evaluate(formula(graph, "b / exp(θ_2) - a * b")), tabulate(shape, [&](Index i) {
                  return broadcast_at(b, shape, i) * (std::exp(-broadcast_at(c, shape, i)) - a[i]);
                }));
  }
}

TEST_CASE("a derivative is not spoiled where an element is constantly 0", "[nodes]") {
  Graph graph;
  graph.input("x", {0, 4});
  graph.parameter("p", 1);
  graph.minimize(sum_all(formula(graph, "sqrt(p * x) + x^p + where(x > 0, p * log(x), 0)")));
  check_close(Evaluator(graph, {.gradient = true}).gradient().gradient,
              std::vector{1 + 5 * std::log(4.0)});
}

TEST_CASE("a formula at the limits has the right value and gradient", "[nodes]") {
  Graph graph;
  const HostArray x = Random(1).array({300});
  graph.input("x", x);
  std::string expression = "1";
  HostArray expected = tabulate({300}, [](Index) { return 1; });
  for (int k = 0; k < 62; ++k) {
    const double p = 0.01 * k;
    graph.parameter(text("p", k), p);
    expression += text(" * (1 + sin(cos(p", k, " * x)) / 90)");
    for (Index i = 0; i < 300; ++i) expected[i] *= 1 + std::sin(std::cos(p * x[i])) / 90;
  }
  const Value f = formula(graph, expression);
  check_close(evaluate(f), expected);
  minimize_projection(f);
  check_gradient(graph);
  CHECK(number(repeat("(", 64) + "1" + repeat(")", 64)) == 1);
}

TEST_CASE("a bad formula is refused with its place", "[nodes]") {
  std::string many_names = "0", many_terms = "x";
  for (int k = 0; k < 64; ++k) many_names += text("+n", k);
  for (int k = 0; k < 300; ++k) many_terms += text("+", k);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "character 1: expected a name, a number or '(' but found the end"},
      {"(x + 1", "character 7: expected ')'"},
      {"2 x", "character 3: expected an operator but found 'x'"},
      {"θ $ 1", "character 3: expected an operator"},
      {"1 < x < 2", "character 7: comparisons cannot be chained"},
      {"x[0] * 2", "found '[0]'; to pick elements, use a node with the op slice or take"},
      {"(x > 0 && x < 2)", "found '&&'; join conditions with 'and' and 'or'"},
      {"x = 1", "found '='; to compare, write '=='"},
      {"!(x > 1)", "found '!(x'; negate a condition with 'not'"},
      {"x % 2 == 0", "found '%'; write the remainder"},
      {"1 + sum(x)",
       "character 5: a formula works on each element, so use a node with the op sum_"},
      {"1 + sine(x)", "character 5: unknown function 'sine'; did you mean 'sin'?"},
      {"atan2(x)", "'atan2' takes 2 arguments, not 1"},
      {"1e999", "range of a double"},
      {"xx + 1", "nothing is named 'xx'; did you mean 'x'?"},
      {"x + pair", "at 'pair': the shapes [3] and [2]"},
      {repeat("(", 65) + "1" + repeat(")", 65), "nested more than 64 deep"},
      {repeat("-", 4000) + "1", "nested more than 64 deep"},
      {repeat("x^", 4000) + "1", "nested more than 64 deep"},
      {repeat("x+", 5000) + "1", "the limit is 8192"},
      {many_names, "more than 63 names"},
      {many_terms, "the limit is 500"}};
  Graph graph;
  graph.input("x", {1, 2, 3});
  graph.input("pair", {1, 2});
  for (const auto& [expression, message] : cases)
    CHECK_THROWS_WITH(formula(graph, expression), ContainsSubstring(message));
}

}  // namespace knode::test
