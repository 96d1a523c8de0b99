// Workspaces and patchsets on the command line, and in jobs.

#include "support/interrupt.hpp"

#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

using io::read_dataset;

constexpr const char* whole = " inputs/workspace.json --patch inputs/patchset.json";
constexpr const char* point = " inputs/workspace.json --patch inputs/patchset.json:signal_400_100";

}  // namespace

// The figures are those of pyhf 0.7.6.
TEST_CASE("every command takes a workspace", "[templates]") {
  const Folder folder;
  const std::string out = folder / "out.h5", job = text(point, " --measurement search -o ", out);
  CHECK(run_or_fail("knode limit" + job).err.empty());
  check_close(read_dataset(out, "/limit/observed"), 0.956, 1e-3);
  check_close(read_dataset(out, "/limit/expected"), {0.558, 0.757, 1.071, 1.540, 2.160}, 1e-3);
  run_or_fail("knode cls" + job + " --at 1 --barlow-beeston");
  check_close(read_dataset(out, "/cls/observed"), 0.0415, 1e-4);
  run_or_fail("knode run" + job + " --set mu=0 --set top_norm=2 --set 'stat_control[3]=0.5'");
  check_close(read_dataset(out, "/outputs/expected"),
              {1730, 1090, 630, 155, 520, 310, 170, 84, 40});
  for (const char* command :
       {"significance", "impacts", "toys -n 3", "scan --over mu=0:1:2 --profile",
        "interval --over mu=0:1:2 --toys 3", "fit --asimov --no-errors"})
    run_or_fail(text("knode ", command, job));
  CHECK_THAT(run_or_fail(text("knode graph", point)).out, ContainsSubstring("yields"));

  check_failure("knode limit inputs/workspace.json", 2,
                "'mu' belongs to no modifier; add the patch");
  check_failure(text("knode fit", whole), 2, "this patchset has 33 patches");
  check_failure("knode fit inputs/search.yaml --measurement a", 2, "are for a workspace");
  check_failure(text("knode fit", point, " --input a=b"), 2, "has no inputs");
  const std::string copy = folder.write("copy.json", read_file("inputs/patchset.json"));
  check_failure(text("knode limit inputs/workspace.json --patch ", copy, " -o ", copy), 2, "input");
}

TEST_CASE("a fit writes each channel's yields with their errors", "[templates]") {
  const Folder folder;
  const std::string out = folder / "out.h5", group = "/channels/workspace/c/";
  const std::string workspace = folder.write("w.json", R"({"channels": [{"name": "c", "samples": [
      {"name": "a", "data": [100], "modifiers": [{"name": "g", "type": "shapesys", "data": [10]}]},
      {"name": "b", "data": [0], "modifiers": [{"name": "x", "type": "histosys", "data": {"hi_data": [0.001], "lo_data": [-0.001]}}]}]}],
      "observations": [{"name": "c", "data": [140]}], "measurements": [{"name": "m", "config": {"poi": "", "parameters": []}}]})");
  for (const char* flag : {"", " --barlow-beeston"}) {
    run_or_fail(text("knode fit ", workspace, flag, " -o ", out));
    check_close(read_dataset(out, group + "data"), {140});
    check_close(read_dataset(out, group + "prefit"), {{2, 1}, {100, 0}});
    check_close(read_dataset(out, group + "prefit_errors"), {10}, 1e-5);
    check_close(read_dataset(out, group + "postfit"), {{2, 1}, {120, 0}}, 1e-4);
    check_close(read_dataset(out, group + "postfit_errors"), {std::sqrt(240) / 2}, 1e-3);
  }
}

TEST_CASE("a job combines a workspace with other terms", "[templates]") {
  const Folder folder;
  folder.write("w.json", read_file("inputs/workspace.json"));
  folder.write("p.json", read_file("inputs/patchset.json"));
  const std::string job = folder.write("job.yaml", R"(
parameters: {rate: {value: 2, min: 0}}
nodes:
  search: {op: histfactory, file: w.json, patch: "p.json:signal_400_100", parameters: {mu: rate / 2}}
  other: {op: chi2, in: [rate, 1], variance: 1e-8}
minimize: [search, other]
outputs: [search.expected]
)");
  run_or_fail(text("knode fit ", job, " -o ", folder / "job.h5"));
  run_or_fail(text("knode fit", point, " --set mu=0.5 --fix mu -o ", folder / "alone.h5"));
  check_close(read_dataset(folder / "job.h5", "/objective"),
              read_dataset(folder / "alone.h5", "/objective"), 1e-6);
  check_close(read_dataset(folder / "job.h5", "/channels/search/control/postfit"),
              read_dataset(folder / "alone.h5", "/channels/workspace/control/postfit"), 1e-3);
}

TEST_CASE("a patchset has the same bits after an interruption and on any number of ranks",
          "[templates]") {
  const Folder folder;
  const std::string alone = folder / "alone.h5", out = folder / "out.h5";
  const std::string command =
      text("knode cls", whole, " --at 1 --toys ", is_sanitized ? 2 : 40, " -q -o ");
  run_or_fail(command + alone);
  CHECK(read_dataset(alone, "/patchset/values").shape() == Shape{33, 2});
  const auto check_same = [&] {
    for (const char* path : {"/patchset/observed", "/patchset/expected"}) {
      const auto is_same = [](double a, double b) {
        return a == b || (std::isnan(a) && std::isnan(b));
      };
      CHECK(std::ranges::equal(read_dataset(out, path).values(), read_dataset(alone, path).values(),
                               is_same));
    }
  };
  interrupt(command + out, out + ".checkpoint");
  run_or_fail(command + out);
  check_same();
  run_or_fail(mpirun(3) + command + out);
  check_same();
}

}  // namespace knode::test
