#include "support/on_device.hpp"
#include "support/support.hpp"

#include <knode/core/activity.hpp>
#include <knode/search/detail/pivots.hpp>

#include <catch2/catch_template_test_macros.hpp>

#include <cstring>

namespace knode::test {
namespace {

enum Kind { any_bits, few_values, equal, rising, falling, narrow, extremes, sawtooth, kinds };

template <class T>
std::vector<T> draw(Random& random, Index size, int kind) {
  using Limits = std::numeric_limits<T>;
  const T special[] = {Limits::lowest(),
                       Limits::max(),
                       Limits::infinity(),
                       static_cast<T>(-Limits::infinity()),
                       Limits::quiet_NaN(),
                       static_cast<T>(-Limits::quiet_NaN()),
                       T{0},
                       static_cast<T>(-T{0}),
                       Limits::denorm_min(),
                       T{1}};
  std::vector<T> values(size, T{3});
  for (Index i = 0; i < size; ++i) {
    const Index bits =
        random.integer(std::numeric_limits<Index>::min(), std::numeric_limits<Index>::max());
    if (kind == any_bits) std::memcpy(&values[i], &bits, sizeof(T));
    if (kind == few_values) values[i] = static_cast<T>(bits & 3);
    if (kind == rising || kind == falling)
      values[i] = static_cast<T>(kind == rising ? i : size - i);
    if (kind == narrow) *reinterpret_cast<unsigned char*>(&values[i]) = bits & 255;
    if (kind == extremes) values[i] = special[(bits & 1023) % std::size(special)];
    if (kind == sawtooth) values[i] = static_cast<T>(i % 64);
  }
  return values;
}

template <class T>
std::vector<Index> by_sorting(std::span<const T> row, bool largest) {
  std::vector<Index> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index i, Index j) {
    if (std::isnan(row[i]) || std::isnan(row[j])) return !std::isnan(row[i]);
    return largest ? row[i] > row[j] : row[i] < row[j];
  });
  return order;
}

// Checks both kernels for each k, and returns how often they took each number of passes.
template <class T>
std::map<Index, int> check_against_sort(const std::vector<T>& values, Index rows,
                                        const std::vector<Index>& ks,
                                        const SelectOptions& options) {
  const Index size = std::ssize(values) / rows;
  std::vector<std::vector<Index>> orders;
  for (Index r = 0; r < rows; ++r)
    orders.push_back(by_sorting(std::span(values).subspan(r * size, size), options.largest));
  const OnDevice<T> in({rows, size}, values);
  std::map<Index, int> passes_taken;
  for (const Index k : ks) {
    for (const Index length : {k, Index{1}}) {
      INFO(rows << " rows of " << size << ", the last " << length << " of the best " << k);
      const OnDevice<T> best({rows, length});
      const OnDevice<Index> indices({rows, length}), passes({rows});
      const SelectResults results{best.ref(), indices.ref(), passes.ref()};
      length == k ? top_k(default_space(), in.ref(), k, results, options)
                  : kth_value(default_space(), in.ref(), k, results, options);
      std::vector<Index> expected;
      std::vector<T> expected_values;
      for (Index i = 0; i < rows * length; ++i) {
        expected.push_back(orders[i / length][k - length + i % length]);
        expected_values.push_back(values[i / length * size + expected.back()]);
      }
      CHECK((indices.values() == expected));
      CHECK(std::ranges::equal(std::as_bytes(std::span<const T>(best.values())),
                               std::as_bytes(std::span(expected_values))));
      for (const Index count : passes.values()) ++passes_taken[count];
    }
  }
  return passes_taken;
}

HostArray indices_of(const HostArray& values, Index k, bool largest = true) {
  Graph graph;
  return evaluate(top_k(graph.constant(values), k, {largest}).indices);
}

}  // namespace

TEMPLATE_TEST_CASE("top_k and kth_value agree with a stable sort", "[search]", float, double,
                   std::int32_t, std::int64_t, std::uint32_t, std::uint64_t) {
  Random random(1);
  for (const Index size : {1, 2, 12, 13, 65, 128, 129, 257, 2049, 5000, 16385, 70001}) {
    for (int kind = 0; kind < kinds; ++kind) {
      if (size > 10000 && random.integer(0, is_sanitized ? 7 : 1) > 0) continue;
      INFO("kind " << kind);
      const Index rows = random.integer(1, size < 300 ? 40 : 2);
      check_against_sort(
          draw<TestType>(random, rows * size, kind), rows,
          {1, random.integer(1, std::min<Index>(size, 100)), random.integer(1, size), size},
          {.largest = random.integer(0, 1) == 1, .seed = static_cast<std::uint64_t>(size)});
    }
  }
}

TEST_CASE("the few best of a short row are found for each number of candidates", "[search]") {
  Random random(5);
  const std::vector<Index> ks{1, 31, 32, 33, 64, 65, 192, 193};
  for (const Index size : {193, 255, 4095, 4096, 4097, 16384}) {
    for (int kind = 0; kind < kinds; ++kind) {
      INFO("kind " << kind);
      check_against_sort(draw<float>(random, size, kind), 1, ks, {});
    }
    // All the best are in the elements of a few lanes, so a GPU's threshold lets many through.
    std::vector<double> striped(size);
    for (Index i = 0; i < size; ++i) striped[i] = random.uniform(0, 1) + (i % 64 < 30 ? 1 : 0);
    check_against_sort(striped, 1, ks, {});
  }
}

TEST_CASE("pivots that miss are moved, and the result stays the same", "[search]") {
  Random random(2);
  std::map<Index, int> passes;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const auto values = draw<float>(random, 6 * 20011, seed % 3 == 2 ? few_values : any_bits);
    for (const auto& [count, rows] :
         check_against_sort(values, 6, {7, 900, 9000}, {true, 1e-9, seed}))
      passes[count] += rows;
  }
  // Some hit at once, some after a move, and some never.
  for (const Index count : {1, 2, 3, 5}) CHECK(passes[count] > 0);
}

TEST_CASE("at the usual confidence, no order of the input makes the pivots miss", "[search]") {
  Random random(3);
  for (int kind = 0; kind < kinds; ++kind) {
    INFO("kind " << kind);
    const Index size = is_sanitized ? 40009 : 400009;
    const auto passes =
        check_against_sort(draw<double>(random, size, kind), 1, {10, 3000, size / 2}, {});
    CHECK(passes == std::map<Index, int>{{1, 6}});
  }
}

TEST_CASE("the pivots come from the binomial distribution", "[search]") {
  // Of 10 tosses of a coin, at most 2 are heads with a chance of 56 / 1024.
  CHECK(detail::search::binomial_quantile(10, 0.5, 55.9 / 1024) == 2);
  CHECK(detail::search::binomial_quantile(10, 0.5, 56.1 / 1024) == 3);
  CHECK(detail::search::binomial_quantile(100000, 1e-5, std::exp(-1) * 2.49) == 2);
  CHECK(detail::search::binomial_quantile(100000, 1e-5, std::exp(-1) * 2.51) == 3);
  CHECK(detail::search::binomial_quantile(1000000, 0.5, 0.8413) == 500500);
}

TEST_CASE("selection's memory is far from growing like its input", "[search]") {
  const auto bytes = [](Index size) {
    const OnDevice<float> in({size}), out({100});
    const Activity activity(true);
    top_k(default_space(), in.ref(), 100, {out.ref()});
    CHECK(activity.count(Event::Kind::download) == 0);
    for (const Event& event : activity.events()) CHECK(event.label.starts_with("knode::"));
    return activity.bytes(Event::Kind::allocation);
  };
  CHECK(bytes(6400000) < 12 * bytes(100000));
}

TEST_CASE("ties go to the lower index, and a NaN ranks last", "[search]") {
  check_close(indices_of({3, 2, 3, 2, 1, 1}, 2), {0, 2}, 0);
  check_close(indices_of({2, 2, 2, 3, 4}, 3), {4, 3, 0}, 0);
  check_close(indices_of({0.0, -0.0, 0.0}, 3, false), {0, 1, 2}, 0);
  for (const double nan : {not_a_number, -not_a_number}) {
    check_close(indices_of({nan, infinity, infinity, 3}, 4, false), {3, 1, 2, 0}, 0);
    check_close(indices_of({nan, -infinity, infinity, 3}, 4, true), {2, 3, 1, 0}, 0);
  }
  CHECK(indices_of({1, 2}, 0).shape() == Shape{0});
  CHECK(indices_of(HostArray::zeros({0, 5}), 2).shape() == Shape{0, 2});
}

TEST_CASE("quantiles interpolate between the sorted values", "[search]") {
  Random random(4);
  std::vector<double> levels = linspace(0, 1, 19).values();
  for (const Index size : {1, 2, 5, 1000, 30001}) {
    const HostArray values = random.array({2, size}, -5, 5);
    Graph graph;
    check_close(evaluate(quantile(graph.constant(values), levels)), tabulate({2, 19}, [&](Index i) {
                  std::vector<double> row(values.data() + i / 19 * size,
                                          values.data() + (i / 19 + 1) * size);
                  std::ranges::sort(row);
                  const double place = levels[i % 19] * (size - 1.0);
                  return std::lerp(row[std::floor(place)], row[std::ceil(place)],
                                   place - std::floor(place));
                }));
  }
  const OnDevice<std::int32_t> integers({4}, {7, -1, 2, 3});
  const OnDevice<double> out({2});
  quantile(default_space(), integers.ref(), {0.5, 0.25}, out.ref());
  CHECK(out.values() == std::vector{2.5, 1.25});
  Graph graph;
  CHECK(evaluate(quantile(graph.constant({-infinity, 1, 2, infinity, infinity}), {0.1, 0.25, 0.9}))
            .values() == std::vector{-infinity, 1.0, infinity});
  CHECK_THROWS_WITH(evaluate(quantile(graph.constant({1, not_a_number}), {0.5})),
                    ContainsSubstring("element 1 is NaN"));
}

TEST_CASE("a selection that cannot be made is refused", "[search]") {
  Graph graph;
  const Value three = graph.constant({1, 2, 3});
  CHECK_THROWS_WITH(top_k(three, 4), "top_k: k is 4, but there are only 3 to choose from");
  CHECK_THROWS_WITH(kth_value(three, 0), ContainsSubstring("at least 1, not 0"));
  CHECK_THROWS_WITH(top_k(graph.constant(1.0), 1), ContainsSubstring("a scalar"));
  CHECK_THROWS_WITH(quantile(three, {50}), ContainsSubstring("from 0 to 1, not 50"));
  const OnDevice<float> in({3}), out({2});
  const OnDevice<double> wide({2});
  const ExecutionSpace& space = default_space();
  CHECK_THROWS_WITH(top_k(space, in.ref(), 3, {out.ref()}),
                    ContainsSubstring("the shape [3], not [2]"));
  CHECK_THROWS_WITH(top_k(space, in.ref(), 2, {wide.ref()}), ContainsSubstring("the input's type"));
  CHECK_THROWS_WITH(top_k(space, in.ref(), 2, {{}, out.ref()}), ContainsSubstring("64-bit"));
  CHECK_THROWS_WITH(top_k(space, in.ref(), 3, {in.ref()}),
                    ContainsSubstring("the place of the input"));
  CHECK_THROWS_WITH(top_k(space, in.ref(), 2, {out.ref()}, {.confidence = 1}),
                    ContainsSubstring("confidence"));
  CHECK_THROWS_WITH(
      top_k(space, {in.ref().data, NumberType::float32, {Index{1} << 32}}, 2, {out.ref()}),
      ContainsSubstring("at most 4294967295 elements"));
}

TEST_CASE("a quantile on an element takes nothing from an infinite neighbour", "[search]") {
  for (Index rank = 1; rank < 100; ++rank) {
    // 0.07 * 100 is above 7, and 0.29 * 100 is below 29.
    Graph graph;
    const HostArray row = tabulate({101}, [&](Index i) {
      return i < rank ? -infinity : i == rank ? 7 : infinity;
    });
    CHECK(evaluate(quantile(graph.constant(row), {static_cast<double>(rank) / 100}))[0] == 7);
  }
}

}  // namespace knode::test
