// The likelihood of a workspace. python/test_workspaces.py compares it with pyhf.

#include "support/support.hpp"

#include <knode/inference/signal_grid.hpp>
#include <knode/io/workspace.hpp>

#include <numbers>

namespace knode::test {
namespace {

HistFactoryModel example(const std::string& point = "signal_400_100") {
  return io::Workspace("inputs/workspace.json")
      .patched(io::Patch::read("inputs/patchset.json:" + point))
      .model();
}

std::shared_ptr<Graph> graph_of(const HistFactoryModel& model, bool barlow_beeston = false) {
  auto graph = std::make_shared<Graph>();
  graph->minimize(histfactory(*graph, model, {barlow_beeston}).statistic);
  return graph;
}

HistFactoryModel one_channel(const std::string& samples, const std::string& data) {
  const std::string json =
      text(R"({"channels": [{"name": "c", "samples": [)", samples,
           R"(]}], "observations": [{"name": "c", "data": )", data,
           R"(}], "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": []}}]})");
  return io::Workspace(io::JsonDocument(json, "one channel")).model();
}

constexpr const char* signal_sample =
    R"({"name": "s", "data": [4, 2], "modifiers": [{"name": "mu", "type": "normfactor", "data": null}]})";

}  // namespace

TEST_CASE("a workspace is the template fit that its pieces make", "[templates]") {
  const HistFactoryModel model =
      one_channel(text(signal_sample, R"(, {"name": "b", "data": [10, 0], "modifiers": [
      {"name": "a", "type": "normsys", "data": {"hi": 23.9, "lo": 0.01}},
      {"name": "a", "type": "histosys", "data": {"hi_data": [13, 1], "lo_data": [9, 0.5]}},
      {"name": "f", "type": "shapefactor", "data": null},
      {"name": "stat", "type": "staterror", "data": [2, 1]},
      {"name": "shape", "type": "shapesys", "data": [5, 0]}]})"),
                  "[12.5, 0]");
  Graph graph;
  const HistFactory built = histfactory(graph, model);
  graph.minimize(built.statistic);
  const Value a = graph["a"], nominal = graph.constant({10, 0});
  const Value background =
      (nominal + histosys(a, graph.constant({9, 0.5}), graph.constant({13, 1}), nominal)) *
      normsys(a, 0.01, 23.9) * graph["f"] * graph["stat"] * graph["shape"];
  const Value signal = graph["mu"] * graph.constant({4, 2});
  const Value samples = concatenate({signal, background});
  // The second bin's staterror has the width 1, and its shapesys has tau = 1.
  const Value by_hand = poisson(signal + background, graph.constant({12.5, 0})) +
                        poisson_constraint(graph["shape"], graph.constant({4, 1})) +
                        (3 * std::log(2 * std::numbers::pi) + std::log(0.04));
  CHECK(graph.parameters().free().size() == 6);
  CHECK(graph.parameters()[graph.parameters().find("stat[0]")[0]].sigma == 0.2);

  for (const double alpha : {-1.7, -0.02, 0.0, 0.6, 1.4}) {
    graph.parameters().set("a", alpha);
    graph.parameters().set("stat[0]", 1.1 + alpha / 10);
    graph.parameters().set("shape[0]", 0.8);
    check_close(evaluate(built.samples), evaluate(samples), 1e-12);
    check_close(evaluate(built.statistic), evaluate(by_hand), 1e-12);
    check_gradient(graph);
  }
}

TEST_CASE("a workspace's gradient is right where factors are 0, and has the same bits in a batch",
          "[templates]") {
  for (const bool barlow_beeston : {false, true}) {
    const auto graph = graph_of(example(), barlow_beeston);
    for (const char* name : {"mu", "top_norm", "lumi"}) {
      check_gradient(*graph);
      if (name != std::string("lumi")) graph->parameters().set(name, 0);
    }
    Evaluator together(*graph, {.batch = 3, .gradient = true}), alone(*graph, {.gradient = true});
    const Index n = std::ssize(alone.variables());
    const HostArray points = Random(2).array({3, n});
    together.set_points(points.values());
    alone.set_points(std::span(points.values()).last(n));
    CHECK(together.gradient().objective[2] == alone.gradient().objective[0]);
    CHECK(std::ranges::equal(std::span(together.gradient().gradient).last(n),
                             alone.gradient().gradient));
  }
}

TEST_CASE("solving for per-bin factors changes neither the fit nor the tests", "[templates]") {
  const std::string counted =
      R"(, {"name": "b", "data": [9, 3], "modifiers": [{"name": "g", "type": "shapesys", "data": [3, 2]}]})";
  for (const HistFactoryModel& model :
       {example(), one_channel(signal_sample + counted, "[27, 0]")}) {
    const auto plain = graph_of(model), solved = graph_of(model, true);
    CHECK(solved->parameters().size() < plain->parameters().size());
    const FitResult full = fit(*plain), reduced = fit(*solved);
    CHECK_THAT(reduced.minimum, WithinAbs(full.minimum, 1e-5));
    // The error of a parameter on its limit is that with all others held.
    for (const std::string& name : reduced.names) {
      if (!full.at_limit[full.position(name)])
        CHECK_THAT(reduced.error(name), WithinRel(full.error(name), 2e-3));
    }
    const ClsResult with = cls(*solved, 1.5, {.poi = "mu"}),
                    without = cls(*plain, 1.5, {.poi = "mu"});
    CHECK_THAT(with.observed, WithinRel(without.observed, 1e-4));
    CHECK_THAT(with.expected[2], WithinRel(without.expected[2], 1e-4));
    const TestOptions options{.poi = "mu", .toys = is_sanitized ? 30 : 1500};
    const ClsResult drawn = cls(*solved, 1, options), other = cls(*plain, 1, options);
    CHECK(drawn.failed + other.failed == 0);
    CHECK_THAT(drawn.clb, WithinAbs(other.clb, 2.5 / std::sqrt(options.toys)));
    CHECK_THAT(drawn.clsb, WithinAbs(other.clsb, 2 / std::sqrt(options.toys)));
    CHECK_THAT(toys(*solved, {.count = 2}).warnings.at(0), ContainsSubstring("suit the real data"));
  }
}

TEST_CASE("workspaces share the parameters that have one name", "[templates]") {
  const HistFactoryModel model = one_channel(signal_sample, "[6, 3]");
  Graph graph;
  graph.minimize(histfactory(graph, model).statistic);
  graph.minimize(histfactory(graph, model).statistic);
  graph.minimize(histfactory(graph, model, {.parameters = {{"mu", 1 * graph["mu"]}}}).statistic);
  const FitResult result = fit(graph);
  check_close(result.values, {1.5}, 1e-3);
  check_close(result.errors, {std::sqrt(27) / 18}, 1e-3);
  CHECK_THROWS_WITH(histfactory(graph, model, {.parameters = {{"mv", graph["mu"]}}}),
                    ContainsSubstring("no parameter 'mv'"));

  Graph other;
  other.parameter("energy_scale", 0);
  other.minimize(histfactory(other, example()).statistic);
  CHECK_THAT(fit(other).warnings.at(0), ContainsSubstring("constrains 'energy_scale'"));
  Graph third;
  third.parameter("lumi", {.value = 1, .sigma = 0.3});
  third.minimize(histfactory(third, example()).statistic);
  CHECK_THAT(fit(third).warnings.at(0), ContainsSubstring("'lumi' has another constraint"));
  CHECK_THROWS_WITH(histfactory(other, example()), ContainsSubstring("already in use"));
}

TEST_CASE("a test warns of a nuisance parameter that its limit holds", "[templates]") {
  const auto graph = graph_of(one_channel(
      text(
          signal_sample,
          R"(, {"name": "b", "data": [1, 9], "modifiers": [{"name": "k", "type": "normfactor"}]})"),
      "[30, 270]"));
  CHECK_THAT(detail::join(significance(*graph, {{.poi = "mu"}}).warnings),
             ContainsSubstring("a limit holds 'k'"));
}

TEST_CASE("the points of a patchset get the results of their own tests", "[templates]") {
  const io::Patchset patchset(io::Workspace("inputs/workspace.json"),
                              io::JsonDocument("inputs/patchset.json"));
  SignalGrid grid{{{"first", "second", "third", "invalid"}}, [&](Index point) {
                    if (point == 3) return graph_of(one_channel(signal_sample, "[6, 3]"));
                    return graph_of(patchset[15 * point].model());
                  }};
  const SignalGridResult tested = cls(grid, 1, {.poi = "mu"}),
                         limits = limit(grid, {{.poi = "mu"}, 0.9});
  for (Index point = 0; point < 3; ++point) {
    const auto graph = grid.graph(point);
    const ClsResult single = cls(*graph, 1, {.poi = "mu"});
    CHECK_THAT(tested.observed[point], WithinRel(single.observed, 1e-3));
    CHECK_THAT(tested.expected[point][1], WithinRel(single.expected[1], 1e-3));
    CHECK_THAT(limits.observed[point],
               WithinRel(limit(*graph, {{.poi = "mu"}, 0.9}).observed, 1e-3));
  }
  // Without its signal, the last one expects nothing.
  CHECK(std::isnan(tested.observed[3]));
  CHECK_THAT(tested.warnings.back(), ContainsSubstring("for 'invalid': the results are NaN") &&
                                         ContainsSubstring("(that is bin 0 of the channel 'c')"));

  grid.graph = [&](Index point) {
    return graph_of(point == 1 ? example() : io::Workspace("inputs/workspace.json").model());
  };
  const SignalGridResult mostly_empty = limit(grid, {{.poi = "mu"}});
  CHECK(mostly_empty.observed[0] == infinity);
  CHECK_THAT(mostly_empty.observed[1], WithinRel(0.956, 1e-3));
  CHECK_THAT(mostly_empty.warnings.at(0),
             ContainsSubstring("likewise for 2 more: it has no parameter 'mu'"));
}

}  // namespace knode::test
