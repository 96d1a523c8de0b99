// What the programs compute, from end to end.

#include "support/support.hpp"

#include <knode/core/runtime.hpp>
#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

using io::read_dataset;

// Every family of nodes, at sizes that are shared among threads.
const char* const large_job = R"(
inputs:
  x: {linspace: [0.5, 1.5, 360000]}
  edges: {linspace: [0, 3, 601]}
  index: {linspace: [0, 599, 600]}
parameters: {a: 1.1, b: 0.7}
nodes:
  wave: {op: formula, formula: 1.5 + sin(a * 9000 * x^2) * exp(-b * x)}
  mixed: {op: weighted_sum, in: [wave, power, growth], weights: [a, b], fill: b}
  power: {op: self_power, in: wave, scale: a}
  growth: {op: exp, in: wave}
  shape: {op: normalize, in: mixed}
  square: {op: reshape, in: wave, shape: [600, 600]}
  response: {op: renormalize, in: square, scale: b, diagonals: 5}
  flipped: {op: transpose, in: response}
  gram: {op: matrix_product, in: [response, flipped]}
  column: {op: reshape, in: index, shape: [600, 1]}
  covariance: {op: formula, formula: 1000 * gram + (column == index)}
  lower: {op: cholesky, in: covariance}
  binned: {op: histogram, in: x, edges: edges, weights: shape}
  folded: {op: sum_axis, in: square, axis: 0}
  stat: {op: poisson, in: [mixed, x]}
  pearson: {op: chi2, in: [mixed, x], variance: pearson}
  correlated: {op: chi2, in: [binned, folded], covariance: covariance}
outputs: [shape, gram, lower, binned, folded, stat, pearson, correlated]
minimize: [stat, pearson, correlated]
)";

}  // namespace

TEST_CASE("the CMS Z sample fits to iminuit's result", "[apps]") {
  const std::string data = reference_file("fits/dimuon_z.h5");
  const Folder folder;
  const std::string out = folder / "out.h5",
                    flags = text(" inputs/z_peak.yaml --input mass=", data, ":/mass -o ", out);
  run_or_fail("knode run" + flags);
  CHECK_THAT(read_dataset(out, "/objective")[0], WithinRel(977.4240183177858, 1e-12));

  const bool through_api = GENERATE(false, true);
  run_or_fail(through_api ? text("knode-peak-fit ", data, " ", out) : "knode fit" + flags);
  const HostArray values{9602.89, 1248.13, 90.764391, 3.885256, -0.0658031};
  const HostArray errors{109.78, 60.81, 0.028577, 0.064765, 0.0041085};
  check_close(read_dataset(out, "/fit/converged"), 1.0);
  CHECK_THAT(read_dataset(out, "/fit/minimum")[0], WithinAbs(599.18232, 1e-4));
  for (Index i = 0; i < 5; ++i) {
    CHECK_THAT(read_dataset(out, "/fit/values")[i], WithinAbs(values[i], 0.05 * errors[i]));
    CHECK_THAT(read_dataset(out, "/fit/errors")[i], WithinRel(errors[i], 0.01));
  }
}

TEST_CASE("the example fit finds the values that its sample was made with", "[apps]") {
  const Folder folder;
  const std::string out = folder / "out.h5";
  run_or_fail("knode fit inputs/z_peak.yaml --minos mean width -o " + out);
  const HostArray truth{8000, 2000, 91.19, 4.5, -0.05};
  const HostArray values = read_dataset(out, "/fit/values"),
                  errors = read_dataset(out, "/fit/errors");
  for (Index i = 0; i < 5; ++i) CHECK_THAT(values[i], WithinAbs(truth[i], 3 * errors[i]));
  check_close(read_dataset(out, "/fit/minos/mean"), {-errors[2], errors[2]}, 0.02 * errors[2]);
  CHECK(read_dataset(out, "/fit/covariance").shape() == Shape{5, 5});
  CHECK(read_dataset(out, "/outputs/stat")[0] == read_dataset(out, "/fit/minimum")[0]);
}

TEST_CASE("the generated example finds its true values, and unfolds the signal's times", "[apps]") {
  const Folder folder;
  const std::string out = folder / "out.h5";
  run_or_fail("knode fit inputs/generated.yaml -o " + out);
  const HostArray truth{2.5e5, 7.5e5, 5.28, 0.02, 0.8, -2};
  const HostArray values = read_dataset(out, "/fit/values"),
                  errors = read_dataset(out, "/fit/errors");
  for (Index i = 0; i < 6; ++i) CHECK_THAT(values[i], WithinAbs(truth[i], 4 * errors[i]));
  check_close(read_dataset(out, "/outputs/signal_times"),
              tabulate({5},
                       [](Index bin) {
                         return 2.5e5 * std::exp(-0.66 * bin) * std::expm1(-0.66) /
                                std::expm1(-6.6);
                       }),
              0.05);
}

TEST_CASE("the jobs in the manual fit", "[apps]") {
  const Folder folder;
  folder.write("z_peak.h5", read_file("inputs/z_peak.h5"));
  const auto fit_job_of = [&](const std::string& page) {
    const std::string job = folder.write("job.yaml", job_in(page));
    run_or_fail(text("knode fit ", job, " -o ", folder / "out.h5"));
  };
  fit_job_of("docs/unbinned.md");
  CHECK_THAT(read_dataset(folder / "out.h5", "/fit/values")[2], WithinAbs(91.19, 0.15));
  CHECK(read_dataset(folder / "out.h5", "/projections/nll/mass/species").shape() == Shape{2, 50});
  fit_job_of("docs/jobs.md");
  CHECK_THAT(read_dataset(folder / "out.h5", "/fit/values")[0], WithinAbs(91.19, 0.15));
  CHECK(read_dataset(folder / "out.h5", "/outputs/stat.per_pair").shape() == Shape{1});
}

TEST_CASE("1, 2 and 3 threads give the same bits, and so do repeated runs", "[apps]") {
  const Folder folder;
  const std::string job = folder.write("job.yaml", large_job), first = folder / "1";
  for (const int threads : {1, 2, 3}) {
    const std::string out = folder / text(threads),
                      knode = text("knode --kokkos-num-threads=", threads);
    if (backend_info().name == "OpenMP") {
      CHECK_THAT(shell(knode + " info").out, ContainsSubstring(text("threads:  ", threads)));
    }
    run_or_fail(
        text("OPENBLAS_NUM_THREADS=", threads, " ", knode, " run --gradient ", job, " -o ", out));
    for (const std::string group : {"/outputs/", "/gradient/"}) {
      for (const std::string& name : io::list_group(first, group)) {
        INFO(name << " with " << threads << " threads");
        check_close(read_dataset(out, group + name), read_dataset(first, group + name), 0);
      }
    }
  }
}

}  // namespace knode::test
