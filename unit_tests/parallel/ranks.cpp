// The driver under mpirun.

#include "support/support.hpp"

#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

using io::read_dataset;

Index occurrences(const std::string& whole, const std::string& part) {
  Index count = 0;
  for (std::size_t at = whole.find(part); at != std::string::npos; at = whole.find(part, at + 1))
    ++count;
  return count;
}

void check_same(const std::string& file, const std::string& other, const std::string& group,
                double tolerance = 0) {
  for (const std::string& name : io::list_group(file, group)) {
    INFO(group << name);
    if (name == "label" || name == "unit" || name == "names") {
      CHECK(io::read_texts(file, group + name) == io::read_texts(other, group + name));
      continue;
    }
    check_close(read_dataset(file, group + name), read_dataset(other, group + name), tolerance);
  }
}

// Nine chunks of events, of which the last is short.
std::string write_job(const Folder& folder, const std::map<Index, double>& changes = {}) {
  Random random(6);
  HostArray x =
      tabulate({4321}, [&](Index) { return random.uniform(0, 6) + random.uniform(0, 5); });
  for (const auto& [row, value] : changes) x[row] = value;
  folder.write_datasets("events.h5", {{"x", x}, {"w", random.array({4321, 1})}});
  return folder.write("job.yaml", R"yaml(
inputs: {x: "events.h5:/x", w: "events.h5:/w"}
parameters: {peak: 3000, rest: 1000, mean: 5, sigma: 2}
nodes:
  nll:
    op: unbinned_nll
    observables: {x: [0.5, 13]}
    ranges: {x: [[0.5, 10], [12, 13]]}
    weights: w
    species:
      - {yield: peak, factors: [{pdf: formula, formula: "exp(-((x - mean) / sigma)^2 / 2) * (x < 12)"}]}
      - {yield: rest, factors: [{pdf: argus, endpoint: 11, slope: 1}]}
outputs: [nll.sweights]
minimize: nll
)yaml");
}

}  // namespace

TEST_CASE("the NLL and its gradient have the same bits on 1, 2 and 3 ranks and 1 and 2 threads",
          "[parallel]") {
  const Folder folder;
  const std::string first = folder / "first.h5", out = folder / "out.h5";
  const std::string run = "knode run --gradient inputs/five_species.yaml -o ";
  run_or_fail(run + first + " --kokkos-num-threads=1");
  const auto check = [&](const std::string& launcher, const std::string& flags) {
    INFO(launcher << flags);
    run_or_fail(text(launcher, run, out, " ", flags));
    CHECK(read_dataset(out, "/objective")[0] == read_dataset(first, "/objective")[0]);
    for (const char* group : {"/gradient/", "/projections/nll/mes/", "/events/nll/"})
      check_same(first, out, group);
  };
  check("", "--kokkos-num-threads=2");
  check(mpirun(1), "");
  check(mpirun(2), "--kokkos-num-threads=2");
  check(mpirun(3), "");
  check(mpirun(3), "--split 5,0,2");
}

TEST_CASE("a weighted fit with sWeights is the same on 3 ranks", "[parallel]") {
  const Folder folder;
  const std::string fit = text("knode fit ", write_job(folder), " --minos mean -o ");
  const Finished alone = run_or_fail(fit + folder / "1.h5"),
                 three = run_or_fail(mpirun(3) + fit + folder / "3.h5");
  CHECK(three.out == "The events are shared out as by --split 1,1,1\n\n" + alone.out);
  CHECK_THAT(alone.out, ContainsSubstring("events lie outside the range in 'nll'"));
  check_close(read_dataset(folder / "3.h5", "/fit/covariance"),
              read_dataset(folder / "1.h5", "/fit/covariance"), 0);
  check_same(folder / "1.h5", folder / "3.h5", "/outputs/", 1e-12);
}

TEST_CASE("ranks with unequal arrays still take the same batches", "[parallel]") {
  const Folder folder;
  std::string job = read_file("inputs/generated.yaml");
  job.replace(job.find("1000000"), 7, "700000");
  const std::string fit = text("knode fit ", folder.write("job.yaml", job));
  const Finished shared = run_or_fail(mpirun(2) + fit + " --split 3,1"), alone = run_or_fail(fit);
  CHECK_THAT(shared.out, ContainsSubstring(alone.out));
}

TEST_CASE("a rank reads only its own rows", "[parallel]") {
  const Folder folder;
  const Finished graph = run_or_fail(text(mpirun(2), "knode graph ", write_job(folder)));
  CHECK(occurrences(graph.out, "digraph") == 1);
  CHECK_THAT(graph.out, ContainsSubstring("x[0:2560]\\ninput [2560]") &&
                            ContainsSubstring("input [2560, 1]") &&
                            !ContainsSubstring("input [4321"));
}

TEST_CASE("a balanced split is printed, and gives the same result when it is given back",
          "[parallel]") {
  const Folder folder;
  const std::string run = mpirun(2) + "knode run --gradient inputs/five_species.yaml ";
  const Finished balanced = run_or_fail(run + "--balance");
  const std::size_t flag = balanced.out.find("--split");
  REQUIRE(flag != std::string::npos);
  CHECK(run_or_fail(run + balanced.out.substr(flag, balanced.out.find('\n') - flag)).out ==
        balanced.out);
}

TEST_CASE("the host's share gives the device's result", "[parallel]") {
  const Folder folder;
  const std::string run = "knode run --gradient inputs/five_species.yaml -o ";
  run_or_fail(run + folder / "device.h5");
  run_or_fail(run + folder / "both.h5" + " --split 2+1");
  check_same(folder / "device.h5", folder / "both.h5", "/gradient/", on_gpu ? 1e-10 : 0);
}

TEST_CASE("an error on one rank ends all of them with one message", "[parallel]") {
  const Folder folder;
  const auto check = [&](const std::string& command, int status, const std::string& message) {
    INFO(command);
    const Finished finished = shell(command);
    CHECK(finished.status == status);
    CHECK(occurrences(finished.err, "knode: ") == 1);
    CHECK_THAT(finished.err, ContainsSubstring(message));
  };
  const auto fit = [&](const std::map<Index, double>& changes) {
    return text("knode fit ", write_job(folder, changes));
  };
  check(mpirun(3) + fit({{4000, not_a_number}, {2500, not_a_number}}), 1, "'x' is NaN in row 2500");
  check(mpirun(3) + fit({{4300, 12.5}}), 1, "the density at event 4300 is not positive");
  check(text(mpirun(2), fit({}), " -o /no/such/folder/out.h5"), 2, "it cannot be written");
  check(text(mpirun(2), fit({}), " : -n 1 knode fit missing.yaml"), 2, "rank 2: missing.yaml");
  check(text(mpirun(1), fit({}), " : -n 1 ", fit({}), " --minos mean"), 2,
        "differs from that of rank 0");
}

}  // namespace knode::test
