#include "support/on_device.hpp"
#include "support/support.hpp"

#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

enum Kind { even, lattice, clumps, line, same, kinds };

HostArray draw(Random& random, Index size, Index dimensions, int kind) {
  return tabulate({size, dimensions}, [&](Index i) {
    if (kind == lattice) return random.integer(-4, 12) / 8.0;
    if (kind == clumps) return i / dimensions % 3 / 4.0 + std::pow(random.uniform(0, 0.9), 30);
    if (kind == line) return i % dimensions == 0 ? random.uniform(-1, 2) : 0.0;
    return kind == same ? 0.25 : random.uniform(0, 1);
  });
}

using Sorted = std::vector<std::pair<double, Index>>;

// The distances of all points from a query, nearest first.
Sorted by_brute_force(const HostArray& points, const double* query, Metric metric,
                      const std::vector<double>& box) {
  const Index dimensions = points.shape()[1];
  Sorted all;
  for (Index i = 0; i < points.shape()[0]; ++i) {
    double sum = 0;
    for (Index d = 0; d < dimensions; ++d) {
      const double length = box.empty() ? infinity : box[d];
      const auto inside = [&](double x) {
        return std::isinf(length) ? x : x - length * std::floor(x / length);
      };
      const double direct = std::abs(inside(points[i * dimensions + d]) - inside(query[d]));
      const double gap = std::min(direct, length - direct);
      const volatile double term = metric == Metric::manhattan ? gap : gap * gap;
      sum += term;
    }
    all.emplace_back(sum, i);
  }
  std::ranges::sort(all);
  for (auto& [distance, index] : all)
    distance = metric == Metric::manhattan ? distance : std::sqrt(distance);
  return all;
}

// Checks all four searches for some of the queries.
void check_searches(Random& random, const HostArray& points, const std::optional<HostArray>& others,
                    Index k, Metric metric, const TreeOptions& options) {
  const ExecutionSpace& space = default_space();
  const HostArray& queries = others.value_or(points);
  const Index count = queries.shape()[0], dimensions = points.shape()[1];
  const OnDevice<double> on_device(queries.shape(), queries.values());
  const ConstArrayRef given = others ? on_device.ref() : ArrayRef();
  const KdTree tree(space, OnDevice(points.shape(), points.values()).ref(), options);
  // A radius on which a point lies.
  const Sorted first = by_brute_force(points, queries.data(), metric, options.box);
  const SearchOptions within{metric, first[std::min<Index>(k / 2, 20)].first};

  const OnDevice<Index> indices({count, k}), near_indices({count, k}), counts({count});
  const OnDevice<double> distances({count, k}), near_distances({count, k}), kth({count});
  knn(space, tree, given, k, indices.ref(), distances.ref(), {metric});
  knn(space, tree, given, k, near_indices.ref(), near_distances.ref(), within);
  kth_distance(space, tree, given, k, kth.ref(), {metric});
  radius_count(space, tree, given, counts.ref(), within);
  // Of many duplicates, the lists take the first few.
  std::vector<Index> offsets{0};
  for (const Index each : counts.values())
    offsets.push_back(offsets.back() + std::min<Index>(each, 50));
  const OnDevice<Index> listed({offsets.back()});
  const OnDevice<double> listed_distances({offsets.back()});
  radius_search(space, tree, given, OnDevice({count + 1}, offsets).ref(), listed.ref(),
                listed_distances.ref(), within);

  const auto zipped = [](const OnDevice<double>& a, const OnDevice<Index>& b) {
    Sorted pairs;
    std::ranges::transform(a.values(), b.values(), std::back_inserter(pairs),
                           [](double x, Index i) { return std::pair(x, i); });
    return pairs;
  };
  const Sorted nearest = zipped(distances, indices), near = zipped(near_distances, near_indices);
  const Sorted lists = zipped(listed_distances, listed), lasts = zipped(kth, counts);
  for (Index q = 0; q < count; q += random.integer(1, 1 + count / 10)) {
    INFO("query " << q);
    Sorted all = by_brute_force(points, queries.data() + q * dimensions, metric, options.box);
    REQUIRE(std::equal(all.begin(), all.begin() + k, nearest.begin() + q * k));
    CHECK(lasts[q].first == all[k - 1].first);
    std::erase_if(all, [&](const auto& pair) { return pair.first > within.radius; });
    REQUIRE(lasts[q].second == std::ssize(all));
    CHECK(std::equal(lists.begin() + offsets[q], lists.begin() + offsets[q + 1], all.begin()));
    all.resize(k, {infinity, -1});
    CHECK(std::equal(all.begin(), all.end(), near.begin() + q * k));
  }
}

}  // namespace

TEST_CASE("every search agrees with brute force", "[search]") {
  Random random(1);
  for (int trial = 0; trial < (is_sanitized ? 60 : 200); ++trial) {
    const Index size = std::llround(std::pow(2500, random.uniform(0, 1)));
    const Index dimensions = std::array{1, 2, 3, 3, 3, 5, 16, 19}[random.integer(0, 7)];
    const Index k =
        random.integer(1, std::min<Index>(size, std::array{33, 100, 33, 450}[trial % 4]));
    TreeOptions options{.method = dimensions > 16 || trial % 7 == 0 ? SearchMethod::brute_force
                                  : random.integer(0, 1) == 0       ? SearchMethod::tree
                                                                    : SearchMethod::morton};
    for (Index d = 0; trial % 3 == 0 && d < dimensions; ++d)
      options.box.push_back(d == 1 ? infinity : 1);
    const int kind = trial % kinds;
    std::optional<HostArray> queries;
    if (random.integer(0, 1) == 1)
      queries =
          draw(random, trial % 11 == 0 ? 2100 : 37, dimensions, kind == lattice ? lattice : even);
    INFO("trial " << trial << ": " << k << " of " << size << " in " << dimensions << " dimensions");
    check_searches(random, draw(random, size, dimensions, kind), queries, k,
                   static_cast<Metric>(random.integer(0, 1)), options);
  }
}

TEST_CASE("so do those of a large tree, and of more than 1024 neighbours", "[search]") {
  Random random(2);
  for (const int kind : {even, lattice, clumps}) {
    INFO("kind " << kind);
    const HostArray points = draw(random, is_sanitized ? 40009 : 140009, 3, kind);
    for (const SearchMethod method : {SearchMethod::tree, SearchMethod::morton}) {
      check_searches(random, points, draw(random, 9, 3, kind), 1100, Metric::euclidean,
                     {.method = method});
    }
  }
  check_searches(random, draw(random, 20011, 17, lattice), draw(random, 130, 17, lattice), 2100,
                 Metric::euclidean, {});
}

TEST_CASE("each kind of list is right at both ends of its range of k", "[search]") {
  Random random(3);
  const HostArray points = draw(random, 9001, 3, GENERATE(even, lattice));
  for (const Index k :
       {4, 5, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257, 384, 385, 1536, 1537, 1728, 1729}) {
    INFO("k = " << k);
    check_searches(random, points, draw(random, 5, 3, lattice), k, Metric::euclidean, {});
  }
}

TEST_CASE("Morton order is used wherever its grid separates the points", "[search]") {
  Random random(4);
  constexpr Index size = 5000;
  const auto check = [&](const HostArray& points, SearchMethod expected) {
    CHECK(KdTree(default_space(), OnDevice(points.shape(), points.values()).ref()).method() ==
          expected);
    check_searches(random, points, std::nullopt, 3, Metric::euclidean, {});
  };
  for (const int kind : {even, lattice, line, same}) {
    for (const Index dimensions : {1, 2, 3, 4}) {
      INFO("kind " << kind << " in " << dimensions << " dimensions");
      check(draw(random, size, dimensions, kind), SearchMethod::morton);
    }
  }
  check(draw(random, size, 5, even), SearchMethod::tree);

  // One far point leaves all others in one cell.
  HostArray points = draw(random, size, 3, even);
  points[7] = -1e30;
  check(points, SearchMethod::tree);
  // In each group of 64 points, 31 close in on the others and take a leaf each. There is no room
  // for so many leaves.
  check(tabulate({size, 1},
                 [](Index i) {
                   return std::floor(i / 64.0) + (i % 64 < 31 ? std::ldexp(0.75, -(i % 64)) : 0);
                 }),
        SearchMethod::tree);
}

TEST_CASE("exoplanets have exactly their stored neighbours", "[search]") {
  const std::string file = reference_file("data/points.h5");
  const SearchMethod method =
      GENERATE(SearchMethod::tree, SearchMethod::morton, SearchMethod::brute_force);
  Graph graph;
  const Neighbours found =
      knn(graph.constant(io::read_dataset(file, "/points")), {}, 10, {}, {.method = method});
  check_close(evaluate(found.indices), io::read_dataset(file, "/knn_index"), 0);
  const HostArray squares = io::read_dataset(file, "/knn_distance2");
  check_close(evaluate(found.distances),
              tabulate(squares.shape(), [&](Index i) { return std::sqrt(squares[i]); }), 0);
}

// With work in proportion to the duplicates, the search from all points would take minutes.
TEST_CASE("duplicates neither unbalance a tree nor slow it down", "[search]") {
  const HostArray points = tabulate({200000}, [](Index i) { return i < 100000 ? 1 : 2; });
  const TreeOptions tree{.method = GENERATE(SearchMethod::tree, SearchMethod::morton)};
  CHECK(KdTree(default_space(), OnDevice(points.shape(), points.values()).ref(), tree).depth() <=
        14);
  Graph graph;
  const Value all = graph.constant(points);
  check_close(evaluate(knn(all, graph.constant({1.9, 2.1, 1.5}), 2, {}, tree).indices),
              {{3, 2}, {100000, 100001, 100000, 100001, 0, 1}}, 0);
  check_close(evaluate(knn(all, {}, 2, {}, tree).indices),
              tabulate({200000, 2}, [](Index i) { return i % 2 + i / 200000 * 100000; }), 0);
  check_close(evaluate(radius_count(all, {}, {.radius = 0}, tree)), std::vector(200000, 1e5), 0);
}

TEST_CASE("a periodic box joins its faces", "[search]") {
  Graph graph;
  check_close(evaluate(kth_distance(graph.constant({0.05, 0.95}), {}, 2, {}, {{1}})), {0.1, 0.1});
  check_close(evaluate(kth_distance(graph.constant({-2.95, 6.95}), {}, 2, {}, {{1}})), {0.1, 0.1});
}

TEST_CASE("searches share a tree, which outlasts a change of the queries", "[search]") {
  Graph graph;
  const Value points = graph.input("points", {0, 1, 5, 9}),
              query = graph.parameter("at", Shape{1}, {{.value = 2}});
  const Value nearest = knn(points, query, 1).indices,
              count = radius_count(points, query, {.radius = 2});
  Evaluator evaluator(graph, {.batch = 2});
  check_close(evaluator.read(nearest).values(), {1, 1}, 0);
  evaluator.set_points(std::vector{8.0, 4.0});
  check_close(evaluator.read(nearest).values(), {3, 2}, 0);
  check_close(evaluator.read(count).values(), {1, 1}, 0);
  Index builds = 0;
  for (int n = 0; n < graph.size(); ++n)
    builds += graph.vertex(n).node.op == "kd_tree" ? evaluator.usage()[n].forward_runs : 0;
  CHECK(builds == 1);
}

TEST_CASE("each entry of a batch can have points of its own", "[search]") {
  Graph graph;
  const TreeOptions tree{.method = GENERATE(SearchMethod::tree, SearchMethod::morton)};
  const Value points = sum({graph.constant(linspace(0, 99, 100)), graph.parameter("shift", 0)});
  const Value nearest = knn(points, graph.constant({50.2, 0.0}), 1, {}, tree).indices;
  Evaluator evaluator(graph, {.batch = 2});
  for (const double shift : {10, 20, 30}) {
    evaluator.set_points(std::vector{-shift, shift});
    check_close(evaluator.read(nearest).values(), {50 + shift, shift, 50 - shift, 0}, 0);
  }
}

TEST_CASE("a search that cannot be made is refused", "[search]") {
  Graph graph;
  const Value three = graph.constant({0, 1, 2}), bad = graph.constant({0, not_a_number, 2});
  CHECK_THROWS_WITH(evaluate(knn(bad, {}, 1).indices),
                    ContainsSubstring("row 1 of the points is NaN"));
  CHECK_THROWS_WITH(evaluate(knn(three, bad, 1).indices),
                    ContainsSubstring("row 1 of the queries is NaN"));
  CHECK_THROWS_WITH(KdTree(default_space(), OnDevice<double>({2, 2}, {0, 0, 0, -infinity}).ref()),
                    ContainsSubstring("row 1 of the points"));
  const Value many = graph.constant(tabulate({99}, [](Index i) { return i == 70 ? 1e151 : i; }));
  CHECK_THROWS_WITH(evaluate(knn(many, {}, 1, {}, {.method = SearchMethod::morton}).indices),
                    ContainsSubstring("row 70 of the points"));
  CHECK_THROWS_WITH(knn(three, {}, 4), "knn: k is 4, but there are only 3 to choose from");
  CHECK_THROWS_WITH(knn(three, graph.constant(HostArray::zeros({3, 2})), 1),
                    ContainsSubstring("[m, 1], not [3, 2]"));
  CHECK_THROWS_WITH(knn(three, {}, 1, {}, {{1, 1}}), ContainsSubstring("the box has 2 lengths"));
  CHECK_THROWS_WITH(knn(three, {}, 1, {}, {{0}}), ContainsSubstring("must be positive"));
  CHECK_THROWS_WITH(radius_count(three, {}, {.radius = -1}), ContainsSubstring("radius"));
  CHECK_THROWS_WITH(
      knn(graph.constant(HostArray::zeros({3, 17})), {}, 1, {}, {.method = SearchMethod::tree}),
      ContainsSubstring("at most 16 dimensions"));
  CHECK_THROWS_WITH(KdTree(default_space(), {nullptr, {Index{1} << 32, 3}}),
                    ContainsSubstring("at most 4294967295 points"));
  check_close(evaluate(radius_count(graph.constant(HostArray::zeros({0})), three, {.radius = 1})),
              {0, 0, 0}, 0);
  CHECK(evaluate(knn(three, graph.constant(HostArray::zeros({0})), 2).indices).shape() ==
        Shape{0, 2});
}

}  // namespace knode::test
