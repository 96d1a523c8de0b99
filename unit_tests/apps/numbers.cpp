// Numbers keep their kind and their digits on the way into a job and out of it.

#include "support/support.hpp"

#include <knode/io/input_file.hpp>
#include <knode/io/output_file.hpp>

namespace knode::test {

TEST_CASE("integers that a double cannot hold do not pass in silence", "[apps]") {
  const Folder folder;
  const Index base = Index{1} << 60;
  io::OutputFile file(folder / "in.h5");
  file.write_integers("/ids", {4}, {base + 1, base + 5, base + 3, base + 2});
  file.write_integers("/round", {3}, {base, -base, 2 * base});
  file.commit();
  const auto run = [&](const std::string& input, const std::string& node) {
    return "knode run " + folder.write("job.yaml", text("inputs: {x: ", input,
                                                        "}\nnodes: {r: ", node, "}\noutputs: r"));
  };
  const std::string top = "{op: top_k, in: x, k: 2}", refusal = "a double cannot hold exactly";
  check_failure(run("'in.h5:/ids'", top), 2, "job.yaml:1: 'x' has the integer 1152921504606846977");
  check_failure(run("[9007199254740993, 9007199254740992]", top), 2, refusal);
  check_failure(run("[[-9007199254740993], [0]]", "{op: knn, points: x, k: 1}"), 2, refusal);
  check_failure(run("0", "{op: kth_value, in: [9007199254740993, 1], k: 1}"), 2, refusal);
  CHECK_THAT(run_or_fail(run("'in.h5:/ids'", "{op: sum_axis, in: x}")).err,
             ContainsSubstring("warning") && ContainsSubstring("so it is rounded"));
  const Finished exact = run_or_fail(run("'in.h5:/round'", top));
  CHECK_THAT(exact.out, ContainsSubstring("r.indices [2] = 2 0"));
  CHECK(exact.err.empty());
}

TEST_CASE("indices, statuses and counts are stored as integers", "[apps]") {
  const Folder folder;
  const std::string out = folder / "out.h5", job = folder.write("job.yaml", R"(
inputs: {x: [3, 9, 4, 1], p: [[0], [1], [5]], field: {uniform: [0, 0, 1]}, m: [[1, 0], [1, 1]]}
parameters: {n: 4}
nodes:
  best: {op: top_k, in: x, k: 2}
  second: {op: slice, in: best.indices, start: 1}
  halves: {op: product, in: [best.indices, 0.5]}
  near: {op: knn, points: p, k: 2, radius: 2}
  within: {op: radius_count, points: p, radius: 2}
  counts: {op: histogram, in: x, edges: [0, 5, 10]}
  sums: {op: histogram, in: x, edges: [0, 5, 10], weights: x}
  bits: {op: pack_bits, in: m}
  shared: {op: cooccurrence, in: bits}
  gun: {op: particle_gun, events: 2, seed: 1}
  moved: {op: propagate, field: field, from: gun, length: 1}
  nll: {op: unbinned_nll, observables: {x: [0, 5]}, species: [{yield: n, factors: [{pdf: flat}]}]}
outputs: [best, second, halves, near, within, counts, sums, shared, gun, moved]
minimize: nll)");
  run_or_fail(text("knode ", GENERATE("run ", "fit "), job, " -o ", out));
  const std::map<std::string, HostArray> integers{
      {"/outputs/best/indices", {1, 2}},
      {"/outputs/second", std::vector{2.0}},
      {"/outputs/near/indices", {{3, 2}, {0, 1, 1, 0, 2, -1}}},
      {"/outputs/within", {2, 2, 1}},
      {"/outputs/counts", {3, 1}},
      {"/outputs/shared", {{2, 2}, {1, 1, 1, 2}}},
      {"/outputs/gun/offsets", {0, 1, 2}},
      {"/outputs/moved/status", {0, 0}},
      {"/events/nll/outside", 1.0}};
  for (const auto& [path, expected] : integers) {
    INFO(path);
    CHECK(io::dataset_type(out, path) == NumberType::int64);
    check_close(io::read_dataset(out, path), expected, 0);
  }
  for (const char* path : {"best/values", "halves", "near/distances", "sums"})
    CHECK(io::dataset_type(out, text("/outputs/", path)) == NumberType::float64);

  run_or_fail(text("knode propagate ", out, ":/outputs/gun --uniform 0,0,1 --length 1 -o ",
                   folder / "moved.h5"));
  CHECK(io::dataset_type(folder / "moved.h5", "/outputs/propagate/status") == NumberType::int64);
}

TEST_CASE("a printed value shows two digits of its error", "[apps]") {
  FitResult result{.converged = true,
                   .names = {"time", "plain"},
                   .values = {1126259462.42, 2.5},
                   .errors = {0.0058, 0.1},
                   .at_limit = {false, false}};
  CHECK_THAT(text(result), ContainsSubstring(" 1126259462.4200 ") && ContainsSubstring(" 2.5 "));
  CHECK(detail::format_resolved(1.23456789012e-30, 3e-39, 8) == "1.2345678901e-30");
  CHECK(detail::format_resolved(1234567890, 30, 8) == "1234567890");
  CHECK(detail::format_resolved(0, not_a_number, 8) == "0");

  const Folder folder;
  const std::string job = folder.write("job.yaml", R"(
parameters: {t: 1126259462.4}
nodes: {s: {op: chi2, in: [t, 1126259462.42], variance: 0.25}}
minimize: s)");
  CHECK_THAT(run_or_fail("knode scan " + job + " --over t=1126259462:1126259463:5").out,
             ContainsSubstring("1126259462.25"));
  CHECK_THAT(run_or_fail("knode toys -n 5 " + job).out, ContainsSubstring("1126259462.4"));
}

TEST_CASE("a number below the range of a double is 0", "[apps]") {
  const Folder folder;
  const auto run = [&](const std::string& number) {
    return "knode run " +
           folder.write("job.yaml", text("inputs: {x: [", number, ", 4e-320]}\n",
                                         "nodes: {y: {op: formula, formula: '(x > 0) + 1e-999'}}\n",
                                         "outputs: y"));
  };
  CHECK(run_or_fail(run("1e-400")).out == "y [2] = 0 1\n");
  check_failure(run("1e400"), 2, "expected a number but found '1e400'");
}

}  // namespace knode::test
