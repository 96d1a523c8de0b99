#include "support/support.hpp"

#include <knode/core/runtime.hpp>
#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

using io::read_dataset;

const char* const line_job = R"(
inputs: {x: [1, 2, 3]}
parameters:
  a: 2
  w: [1, 1, 1]
  held: {value: 5, fixed: true}
nodes:
  y: {op: formula, formula: a * x * w + held}
  total: {op: sum_axis, in: y}
  "x/2 \"%": {op: product, in: [x, 0.5]}
outputs: [y, "x/2 \"%"]
minimize: total
)";

}  // namespace

TEST_CASE("run writes outputs, objective, gradient and provenance", "[apps]") {
  const Folder folder;
  const std::string job = folder.write("job.yaml", line_job), out = folder / "out.h5";
  const Finished run =
      shell(text("knode run --set a=3 ", job, " --gradient --set 'w[2]=2' --report -o ", out));
  REQUIRE(run.status == 0);
  CHECK(run.err.empty());
  CHECK_THAT(run.out, ContainsSubstring("y [3] = 8 11 23\n") && ContainsSubstring("launches") &&
                          ContainsSubstring("uploads"));
  check_close(read_dataset(out, "/outputs/y"), {8, 11, 23});
  check_close(read_dataset(out, "/outputs/x%2F2 \"%25"), {0.5, 1, 1.5});
  check_close(read_dataset(out, "/objective"), 42.0);
  check_close(read_dataset(out, "/gradient/a"), 9.0);
  check_close(read_dataset(out, "/gradient/w"), {3, 6, 9});
  CHECK(io::list_group(out, "/gradient") == std::vector<std::string>{"a", "w"});
  for (const char* stored : {line_job, "format_version", "knode_version", "backend", "--set a=3"}) {
    CHECK(read_file(out).find(stored) != std::string::npos);
  }
}

TEST_CASE("run --points gives every result a leading axis", "[apps]") {
  const Folder folder;
  const std::string out = folder / "out.h5",
                    command = text("knode run ", folder.write("job.yaml", line_job),
                                   " --gradient -q -o ", out, " --points ");
  const Finished run =
      shell(command + folder.write_datasets("points.h5", {{"a", {1, 2}}, {"held", {0, 10}}}));
  REQUIRE(run.status == 0);
  CHECK(run.out.empty());
  check_close(read_dataset(out, "/outputs/y"), {{2, 3}, {1, 2, 3, 12, 14, 16}});
  check_close(read_dataset(out, "/outputs/x%2F2 \"%25"), {{2, 3}, {0.5, 1, 1.5, 0.5, 1, 1.5}});
  check_close(read_dataset(out, "/objective"), {6, 42});
  check_close(read_dataset(out, "/gradient/w"), {{2, 3}, {1, 2, 3, 2, 4, 6}});
  REQUIRE(
      shell(command + folder.write_datasets("points.h5", {{"w", {{1, 3}, {0, 0, 1}}}})).status ==
      0);
  check_close(read_dataset(out, "/outputs/y"), {{1, 3}, {5, 5, 11}});

  check_failure(command + folder.write_datasets("points.h5", {{"aa", {1, 2}}}), 2,
                "did you mean 'a'?");
  check_failure(command + folder.write_datasets("points.h5", {{"a", {1, 2}}, {"held", {1, 2, 3}}}),
                2, "/held: expected the shape [2]");
  check_failure(command + folder.write_datasets("points.h5", {{"a", {1, 1e308}}}), 1,
                "in row 1 of");
}

TEST_CASE("graph, ops, info and help", "[apps]") {
  CHECK_THAT(shell("knode graph inputs/z_peak.yaml").out,
             ContainsSubstring(R"(expected\nweighted_sum [60])"));
  CHECK_THAT(shell("knode ops").out,
             ContainsSubstring("cholesky") && ContainsSubstring("weighted_sum"));
  CHECK_THAT(shell("knode ops normalize").out,
             ContainsSubstring("segment") && !ContainsSubstring("cholesky"));
  CHECK_THAT(shell("knode info").out,
             ContainsSubstring(backend_info().name) && ContainsSubstring(KNODE_VERSION));
  CHECK_THAT(shell("knode fit --help").out, ContainsSubstring("--minos"));
}

TEST_CASE("a failure is one message and an exit status, and spares the output file", "[apps]") {
  const Folder folder;
  const std::string out = folder.write("out.h5", "precious"),
                    good = folder.write("good.yaml", line_job);
  const auto run = [&](const std::string& job) {
    return text("knode run -o ", out, " ", folder.write("job.yaml", job));
  };
  check_failure("knode", 2, "name a command");
  check_failure("knode fit", 2, "JOB");
  check_failure("knode fitt job.yaml", 2, "did you mean 'fit'?");
  check_failure("knode info --kokkos-num-threads=0", 2, "expected a whole number from 1");
  check_failure("KOKKOS_DEVICE_ID=x knode info", 2, "KOKKOS_DEVICE_ID=x");
  check_failure("knode fit inputs/z_peak.yaml --tolerance inf", 2, "at most 1");
  check_failure("knode run " + good + " --gradeint", 2, "--gradeint");
  check_failure("knode ops nrmalize", 2, "did you mean 'normalize'?");
  check_failure("knode graph " + folder / "none.yaml", 2, "none.yaml: No such file");
  check_failure("knode graph " + good + " --set b=1", 2, "--set b=1: there is no parameter 'b'");
  check_failure("knode graph " + good + " --set a=one", 2, "'one' is not a number");
  check_failure("knode graph " + good + " --input y=f.h5:/y", 2, "it has no input 'y'");
  check_failure("knode run " + good + " -o " + good, 2, "also an input");
  check_failure(run("inputs: {x: none.h5:/x}"), 2, "job.yaml:1: input 'x': ");
  check_failure(run("inputs: {x: good.yaml:/x}"), 2, "cannot be opened as HDF5");
  check_failure(run("inputs: {x: 1}"), 2, "nothing to compute");
  check_failure(
      run("nodes:\n  l: {op: cholesky, in: [[1, 2], [2, 1]]}\noutputs: l"), 1,
      "job.yaml:2: node 'l' (cholesky): the matrix is not positive definite: it fails at pivot 2");
  // A limit on the size of files stands in for a full disk.
  check_failure(
      "trap '' XFSZ; ulimit -f 64; " + run("inputs: {x: {linspace: [0, 1, 99999]}}\noutputs: x"), 1,
      "out.h5: it cannot be written: File too large");
  CHECK(read_file(out) == "precious");
  CHECK(folder.list() == std::vector<std::string>{"good.yaml", "job.yaml", "out.h5"});
}

TEST_CASE("a job too large for the device says how much it needs", "[apps]") {
  const Folder folder;
  const std::string job = folder.write("job.yaml", R"(
inputs: {x: {linspace: [0, 1, 400000]}}
nodes:
  column: {op: reshape, in: x, shape: [-1, 1]}
  square: {op: product, in: [column, x]}
outputs: square)");
  check_failure("knode run " + job, 2,
                "the graph needs 1.2 TiB for a batch of 1, but the device has");
  check_failure("knode run " + folder.write("job.yaml", "inputs: {x: {linspace: [0, 1, 2e11]}}"), 2,
                "needs 1.5 TiB, but the host has");
}

TEST_CASE("a flag's number is decimal and not empty, and a message is one line", "[apps]") {
  const Folder folder;
  const std::string topk =
      "knode topk " + folder.write_datasets("in.h5", {{"x", linspace(1, 12, 12)}}) + ":/x ";
  CHECK(run_or_fail(topk + "--kth 010").out == run_or_fail(topk + "--kth 10").out);
  check_failure(topk + "--quantile ''", 2, "its value is empty");
  check_failure("knode run " + folder.write("job.yaml", R"(outputs: "a\nb\e[2J")"), 2, "'a b [2J'");
}

TEST_CASE("a fit that does not converge exits with 1 and says so in its file", "[apps]") {
  const Folder folder;
  check_failure("knode fit inputs/z_peak.yaml --max-evaluations 3 -o " + folder / "out.h5", 1,
                "did not converge");
  check_close(read_dataset(folder / "out.h5", "/fit/converged"), 0.0);
}

}  // namespace knode::test
