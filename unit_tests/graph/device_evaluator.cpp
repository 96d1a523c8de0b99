#include "support/support.hpp"

#include <knode/core/activity.hpp>
#include <knode/core/runtime.hpp>
#include <knode/graph/device_evaluator.hpp>

namespace knode::test {

TEST_CASE("points on the device give an Evaluator's results without crossing the bus", "[graph]") {
  Graph graph;
  graph.parameter("a", {3},
                  {{.value = 1, .sigma = 0.5},
                   {.value = 2, .fixed = true, .sigma = 1, .center = 1.2},
                   {.value = 1, .sigma = 2}});
  graph.parameter("held", {.value = 3, .fixed = true, .sigma = 1, .center = 1});
  graph.parameter("b", 1);
  graph.parameters().correlate({"a"}, {{3, 3}, {1, 0.4, 0.2, 0.4, 1, -0.3, 0.2, -0.3, 1}});
  const Value data = graph.input("n", {4, 0, 7});
  graph.minimize(poisson(formula(graph, "held * a * b"), data), 2);
  graph.minimize(graph["held"]);

  constexpr Index batch = 5;
  HostArray points = Random(51).array({batch, 3});
  points[2 * 3 + 2] = -1;
  const ExecutionSpace& space = default_space();
  const auto on_device = detail::uploaded("knode::test::points", space, points.values());
  const detail::Buffer results("knode::test::results", 4 * batch);
  DeviceEvaluator resident(graph, graph.parameters().free(),
                           {.batch = batch, .gradient = true, .varying = {{data}}});
  const auto run = [&](Index entries) {
    resident.evaluate({on_device.data(), {3}, entries}, {results.data(), {}, entries},
                      {results.data() + batch, {3}, entries});
  };
  const auto download = [&] {
    HostArray all = HostArray::zeros({4 * batch});
    detail::copy_to_host(space, all.data(), results.data(), all.size() * sizeof(double));
    return all;
  };

  Evaluator usual(graph, {.batch = batch, .gradient = true});
  usual.set_points(points.values());
  for (const Index entries : {batch, Index{1}, Index{4}, batch}) {
    run(entries);
    const HostArray all = download();
    for (Index b = 0; b < entries; ++b) {
      CHECK(std::isnan(all[b]) == (b == 2));
      if (b == 2) continue;
      CHECK_THAT(all[b], WithinRel(usual.gradient().objective[b], 1e-13));
      for (Index v = 3 * b; v < 3 * b + 3; ++v)
        CHECK_THAT(all[batch + v], WithinAbs(usual.gradient().gradient[v], 1e-12));
    }
  }
  {
    const Activity activity;
    run(batch);
    for (const auto kind : {Event::Kind::upload, Event::Kind::download, Event::Kind::allocation})
      CHECK(activity.count(kind) == 0);
  }

  const double negative = -1;
  detail::copy_to_device(space, resident.input(data, batch).entry(3).data, &negative,
                         sizeof(double));
  for (int again = 0; again < 2; ++again) {
    run(batch);
    CHECK(std::isnan(download()[3]));
    CHECK(!std::isnan(download()[4]));
  }
}

}  // namespace knode::test
