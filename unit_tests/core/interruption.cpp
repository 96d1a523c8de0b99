#include "support/support.hpp"

#include <knode/core/detail/interruption.hpp>
#include <knode/inference/toys.hpp>

namespace knode::test {
namespace {

using detail::Interrupted;
using detail::InterruptScope;

// A scope asks only now and then, so the work is repeated until it has.
void repeat_until(const bool& is_done, const std::function<void()>& work) {
  while (!is_done) work();
}

}  // namespace

TEST_CASE("a scope asks only on its own thread, and then stops all of them", "[core]") {
  const auto seen_by_another_thread = [] {
    bool is_stopping = false;
    std::thread([&] { is_stopping = InterruptScope::is_stopping(); }).join();
    return is_stopping;
  };
  int questions = 0;
  {
    const InterruptScope scope([&] { return ++questions > 0; });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    CHECK(!seen_by_another_thread());
    CHECK(questions == 0);
    while (!InterruptScope::is_stopping()) std::this_thread::yield();
    CHECK(seen_by_another_thread());
    CHECK_THROWS_AS(InterruptScope::check(), Interrupted);
    CHECK(questions == 1);
  }
  CHECK_NOTHROW(InterruptScope::check());
}

TEST_CASE("fits and toys stop when a scope says so, and the graph can be used again", "[core]") {
  constexpr Index events = 20000;
  Graph graph;
  const Value mean = graph.parameter("mean", 0.1), n = graph.parameter("n", events);
  const Model model{{{"x", {-5, 5}}}, {{n, {{"gauss", "x", {{"mean", mean}, {"sigma", 1}}}}}}};
  const Value x = graph.input("x", Random(1).array({events}, -1, 1));
  graph.minimize(GENERATE(true, false) ? unbinned_nll(graph, model)
                                       : chi2(mean + n * x * x / events, x, 1));
  const bool draws_toys = GENERATE(false, true);
  const auto compute = [&] {
    return draws_toys ? toys(graph, {.count = 2}).values.values() : fit(graph).values;
  };
  const std::vector<double> expected = compute();

  bool was_asked = false;
  {
    const InterruptScope scope([&] { return !(was_asked = true); });
    repeat_until(was_asked, [&] { REQUIRE(compute() == expected); });
  }
  was_asked = false;
  {
    const InterruptScope scope([&] { return was_asked = true; });
    CHECK_THROWS_AS(repeat_until(was_asked, compute), Interrupted);
  }
  CHECK(compute() == expected);
}

}  // namespace knode::test
