#include "support/support.hpp"

#include <knode/io/input_file.hpp>
#include <knode/io/output_file.hpp>

namespace knode::test {
namespace {

using io::read_dataset;

// The command by itself, and then on three ranks.
template <class Check>
void on_one_and_three(const std::string& command, const Folder& folder, Check check) {
  for (const int ranks : {1, 3}) {
    if (ranks > 1 && !has_mpi) continue;
    INFO(command << " on " << ranks);
    run_or_fail(text(ranks > 1 ? mpirun(ranks) : "", command, " -o ", folder / "out.h5"));
    check([&](const std::string& name) {
      return read_dataset(folder / "out.h5", "/outputs/" + name);
    });
  }
}

}  // namespace

TEST_CASE("topk selects across the ranks' slices and rows", "[search]") {
  const Folder folder;
  Random random(1);
  const HostArray values = tabulate({60001}, [&](Index) { return random.integer(-40, 40) / 4.0; });
  const HostArray rows = random.array({7, 2, 300});
  const std::string file = folder.write_datasets(
      "in.h5",
      {{"x", values}, {"rows", rows}, {"two", {5, 9}}, {"none", HostArray::zeros({0, 5})}});
  Graph graph;
  const Value x = graph.constant(values), r = graph.constant(rows);
  const auto check = [&](const std::string& flags, const std::string& node,
                         const Selected& expected) {
    on_one_and_three(text("knode topk ", file, flags), folder, [&](auto output) {
      check_close(output(node + "/values"), evaluate(expected.values), 0);
      check_close(output(node + "/indices"), evaluate(expected.indices), 0);
    });
  };
  check(":/x -k 25000", "top_k", top_k(x, 25000));
  check(":/x --kth 30500 --smallest", "kth_value", kth_value(x, 30500, {false}));
  check(":/rows -k 3 --smallest", "top_k", top_k(r, 3, {false}));
  check(":/none -k 2", "top_k", top_k(graph.constant(HostArray::zeros({0, 5})), 2));
  check(":two -k 2", "top_k", top_k(graph.constant({5, 9}), 2));
  for (const auto& [name, in] : {std::pair{":/x", x}, {":/rows", r}}) {
    const HostArray expected = evaluate(quantile(in, {0, 0.37, 1}));
    on_one_and_three(text("knode topk ", file, name, " --quantile 0,0.37,1"), folder,
                     [&](auto output) { check_close(output("quantile"), expected, 0); });
  }
}

TEST_CASE("topk keeps integers that a double cannot hold, in a column too", "[search]") {
  const Folder folder;
  constexpr Index big = Index{1} << 60;
  io::OutputFile file(folder / "in.h5");
  file.write_integers("/ids", {3, 1}, {big + 1, big + 2, -big});
  file.commit();
  CHECK_THAT(
      run_or_fail(text("knode topk ", folder / "in.h5", ":/ids -k 2 -o ", folder / "out.h5")).out,
      ContainsSubstring("1            1  1152921504606846978\n"));
  std::vector<Index> stored(2);
  io::read_numbers(folder / "out.h5", "/outputs/top_k/values", 0,
                   {stored.data(), NumberType::int64, {2}});
  CHECK(stored == std::vector{big + 2, big + 1});
  check_failure(text("knode knn ", folder / "in.h5", ":/ids -k 2"), 1, "cannot hold exactly");
}

TEST_CASE("knn gives the nodes' results, in chunks and on three ranks", "[search]") {
  const Folder folder;
  Random random(2);
  const HostArray points = random.array({900, 2}, 0, 1), queries = random.array({250, 2}, 0, 1);
  const std::string file = folder.write_datasets("in.h5", {{"points", points}, {"q", queries}});
  Graph graph;
  const Value p = graph.constant(points), q = graph.constant(queries);
  const Neighbours nearest = knn(p, {}, 5, {Metric::manhattan}, {{1, infinity}});
  on_one_and_three(text("knode knn ", file, " -k 5 --metric manhattan --box 1,inf --chunk 130"),
                   folder, [&](auto output) {
                     check_close(output("knn/indices"), evaluate(nearest.indices), 0);
                     check_close(output("knn/distances"), evaluate(nearest.distances), 0);
                   });
  const std::string command = text("knode knn ", file, ":/points --queries ", file, ":/q ");
  on_one_and_three(command + "--kth 40", folder, [&](auto output) {
    check_close(output("kth_distance"), evaluate(kth_distance(p, q, 40)), 0);
  });
  std::vector<double> within = evaluate(knn(p, q, 50, {.radius = 0.03}).indices).values();
  std::erase(within, -1);
  on_one_and_three(command + "--radius 0.03 --chunk 60", folder, [&](auto output) {
    check_close(output("radius_count"), evaluate(radius_count(p, q, {.radius = 0.03})), 0);
    check_close(output("radius_search/indices"), within, 0);
    CHECK(output("radius_search/offsets")[250] == within.size());
  });
}

TEST_CASE("a job finds neighbours, and histograms the distance to the third", "[search]") {
  const Folder folder;
  const io::Job job(folder.write("job.yaml", R"(
inputs: {xy: [[0, 0], [1, 0], [0, 2], [9, 0]]}
nodes:
  near: {op: knn, points: xy, queries: [[8, 1]], k: 2, metric: manhattan, box: [10, .inf]}
  third: {op: kth_distance, points: xy, k: 3}
  counts: {op: histogram, in: third, edges: [0, 3, 10]}
  crowd: {op: radius_count, points: xy, radius: 2, method: brute_force}
  loneliest: {op: top_k, in: third, k: 1}
  median: {op: quantile, in: crowd, levels: 0.5}
outputs: [near, loneliest])"),
                    builtin_ops());
  check_close(evaluate(job.graph()["near.indices"]), {{1, 2}, {3, 0}}, 0);
  check_close(evaluate(job.graph()["near.distances"]), {{1, 2}, {2, 3}}, 0);
  check_close(evaluate(job.graph()["counts"]), {3, 1}, 0);
  check_close(evaluate(job.graph()["loneliest.indices"]), std::vector{3.0}, 0);
  check_close(evaluate(job.graph()["median"]), 2.0, 0);
  CHECK(job.outputs()[1].path == "/outputs/near/distances");
}

TEST_CASE("the manual's jobs of searches run", "[search]") {
  const Folder folder;
  for (const auto& [page, line] : {std::pair{"search", "loneliest.indices [1] = 3\n"},
                                   {"cooccurrence", "best.indices [3, 1] = 1 0 0\n"}}) {
    const std::string job = folder.write("job.yaml", job_in(text("docs/", page, ".md")));
    CHECK_THAT(run_or_fail("knode run " + job).out, ContainsSubstring(line));
  }
}

TEST_CASE("topk and knn name what is wrong", "[search]") {
  const Folder folder;
  const std::string file = folder.write_datasets(
      "in.h5", {{"points", {0, not_a_number, 2}}, {"good", {0, 1, 2}}, {"one", 1.0}});
  check_failure(text("knode topk ", file, ":/good -k 5"), 2,
                "in.h5:/good: k is 5, but there are only 3");
  check_failure(text("knode topk ", file, " -k 1"), 2, "it holds: good, one, points");
  check_failure(text("knode topk ", file, ":/one -k 1"), 2, "a scalar");
  check_failure(text("knode topk ", file, ":/points --quantile 0.5"), 1, "element 1 is NaN");
  check_failure(text("knode topk ", file, ":/good -k 1 -o ", file), 2, "also an input");
  check_failure(text("knode knn ", file, " -k 1"), 1,
                "in.h5:/points: row 1 has the coordinate nan");
  check_failure(text("knode knn ", file, ":/good"), 2, "needs -k");
  CHECK(folder.list() == std::vector<std::string>{"in.h5"});
}

}  // namespace knode::test
