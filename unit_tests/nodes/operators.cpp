#include "support/support.hpp"

namespace knode::test {
namespace {

struct Case {
  std::string name;
  std::function<Value(const Value&, const Value&)> node;
  std::function<double(double, double)> naive;
};

#define KNODE_CASE(node, naive)                                                                   \
  Case {                                                                                          \
#node, [](const Value& a,                                                                     \
              [[maybe_unused]] const Value&                                                       \
                  b) { return node; }, [](double a, [[maybe_unused]] double                       \
                                                        b) { return static_cast<double>(naive); } \
  }
#define KNODE_SAME(expression) KNODE_CASE(expression, expression)
#define KNODE_FUNCTION_CASE(call) KNODE_CASE(call, std::call)

const std::vector<Case> cases{KNODE_SAME(-a),
                              KNODE_SAME(a + b),
                              KNODE_SAME(2 - a - b),
                              KNODE_SAME(3 * a * b),
                              KNODE_SAME(a / b / 3),
                              KNODE_SAME(a < b),
                              KNODE_SAME(a <= 0.5),
                              KNODE_SAME(a > b),
                              KNODE_SAME(0.5 >= a),
                              KNODE_CASE(equal(floor(4 * a), 2), std::floor(4 * a) == 2),
                              KNODE_CASE(not_equal(floor(4 * a), 2), std::floor(4 * a) != 2),
                              KNODE_CASE((a > 0.3) & (b > 0.5), a > 0.3 && b > 0.5),
                              KNODE_CASE((a > 0.6) | ~(b > 0.5), a > 0.6 || b <= 0.5),
                              KNODE_CASE(where(a > b, log(a - b), b), a > b ? std::log(a - b) : b),
                              KNODE_CASE(sign(a - b), a > b ? 1 : -1),
                              KNODE_FUNCTION_CASE(abs(a - b)),
                              KNODE_FUNCTION_CASE(sqrt(a)),
                              KNODE_FUNCTION_CASE(exp(a)),
                              KNODE_FUNCTION_CASE(expm1(a)),
                              KNODE_FUNCTION_CASE(log(a)),
                              KNODE_FUNCTION_CASE(log1p(a)),
                              KNODE_FUNCTION_CASE(log2(a)),
                              KNODE_FUNCTION_CASE(log10(a)),
                              KNODE_FUNCTION_CASE(sin(a)),
                              KNODE_FUNCTION_CASE(cos(a)),
                              KNODE_FUNCTION_CASE(tan(a)),
                              KNODE_FUNCTION_CASE(asin(a)),
                              KNODE_FUNCTION_CASE(acos(a)),
                              KNODE_FUNCTION_CASE(atan(a)),
                              KNODE_FUNCTION_CASE(sinh(a)),
                              KNODE_FUNCTION_CASE(cosh(a)),
                              KNODE_FUNCTION_CASE(tanh(a)),
                              KNODE_FUNCTION_CASE(asinh(a)),
                              KNODE_FUNCTION_CASE(acosh(a + 1)),
                              KNODE_FUNCTION_CASE(atanh(a)),
                              KNODE_FUNCTION_CASE(erf(a)),
                              KNODE_FUNCTION_CASE(erfc(a)),
                              KNODE_FUNCTION_CASE(lgamma(20 * a)),
                              KNODE_FUNCTION_CASE(lgamma(a - 2)),
                              KNODE_FUNCTION_CASE(pow(a, b)),
                              KNODE_FUNCTION_CASE(pow(a, -3)),
                              KNODE_FUNCTION_CASE(pow(2, a)),
                              KNODE_FUNCTION_CASE(atan2(a, b)),
                              KNODE_FUNCTION_CASE(hypot(a, b)),
                              KNODE_FUNCTION_CASE(min(a, b)),
                              KNODE_FUNCTION_CASE(max(a, b))};

Value parameters(Graph& graph, const std::string& name, const HostArray& values) {
  std::vector<ParameterSettings> settings;
  for (Index i = 0; i < values.size(); ++i) settings.push_back({.value = values[i]});
  return graph.parameter(name, values.shape(), settings);
}

}  // namespace

TEST_CASE("each operator and function of Values gives what C++ gives, and its derivative",
          "[nodes]") {
  Random random(3);
  const HostArray a = random.array({2, 5}, 0.1, 0.9), b = random.array({5}, 0.1, 0.9);
  for (const Case& each : cases) {
    CAPTURE(each.name);
    Graph graph;
    const Value first = parameters(graph, "a", a),
                result = each.node(first, parameters(graph, "b", b));
    check_close(evaluate(result),
                tabulate({2, 5}, [&](Index i) { return each.naive(a[i], b[i % 5]); }));
    minimize_projection(result);
    check_gradient(graph);
  }
}

TEST_CASE("an operator's fault names it and the element", "[nodes]") {
  Graph graph;
  const Value x = graph.input("x", {3, 1, 0});
  CHECK_THROWS_WITH(evaluate(sum_all(2 * log(x))),
                    ContainsSubstring("log") && ContainsSubstring("element 2"));
  CHECK_THROWS_WITH(evaluate(where(x < 2, sqrt(x - 1), 0)),
                    ContainsSubstring("where") && ContainsSubstring("element 2"));
  CHECK_THROWS_WITH(x + graph.input("y", {1, 2}),
                    ContainsSubstring("[3]") && ContainsSubstring("[2]"));
}

TEST_CASE("a chain longer than one kernel can hold is split", "[nodes]") {
  Graph graph;
  const Value a = graph.parameter("a", 0.3);
  Value y = graph.input("x", {0.1, 0.2});
  HostArray expected{0.1, 0.2};
  for (int k = 0; k < 600; ++k) {
    y = sin(y + a);
    expected = tabulate({2}, [&](Index i) { return std::sin(expected[i] + 0.3); });
  }
  check_close(evaluate(y), expected);
  minimize_projection(y);
  check_gradient(graph);
}

}  // namespace knode::test
