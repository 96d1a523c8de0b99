// knode-dayabay beside the official model, whose figures perf_tests/dayabay.py has stored.

#include "support/support.hpp"

#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

namespace fs = std::filesystem;
using io::read_dataset;

const std::string oracle = "unit_tests/dayabay/oracle.h5";

std::string release() {
  const char* folder = std::getenv("KNODE_DAYABAY_DATA");
  if (!folder || !fs::exists(folder))
    SKIP("KNODE_DAYABAY_DATA does not lead to Daya Bay's release");
  return folder;
}

std::string write_points(const Folder& folder, double sign = 1) {
  std::map<std::string, HostArray> points;
  for (const std::string& name : io::list_group(oracle, "/points"))
    points[name] = read_dataset(oracle, "/points/" + name);
  for (Index row = 0; row < points["dm2_32"].size(); ++row) points["dm2_32"][row] *= sign;
  return folder.write_datasets("points.h5", points);
}

}  // namespace

TEST_CASE("the prediction and the statistics are the official ones at six points", "[dayabay]") {
  const int bins = GENERATE(208, 546);
  const Folder folder;
  const std::string out = folder / "out.h5";
  const std::string run =
      text("knode-dayabay run --data ", release(), " --bins ", bins, " -o ", out, " --points ");
  const auto check = [&](const char* ours, const char* theirs) {
    INFO(bins << " bins, " << theirs);
    check_close(read_dataset(out, ours), read_dataset(oracle, text('/', bins, '/', theirs)), 1e-10);
  };
  run_or_fail(run + write_points(folder));
  check("/outputs/prediction", "prediction");
  check("/outputs/statistic", "cnp");
  check("/objective", "cnp_pulls");
  run_or_fail(run + write_points(folder) + " --statistic poisson");
  check("/objective", "poisson_pulls");
  if (bins == 208 || !is_sanitized) {
    run_or_fail(run + write_points(folder) + " --systematics covariance");
    check("/outputs/statistic", "cnp_covariance");
  }

  run_or_fail(run + write_points(folder, -1) + " --ordering inverted");
  const std::vector<double> rows = read_dataset(out, "/outputs/prediction").values();
  check_close(std::vector(rows.end() - bins, rows.end()),
              read_dataset(oracle, text('/', bins, "/inverted_prediction")), 1e-10);
}

TEST_CASE("the fits of the real data are the official ones, and near the published", "[dayabay]") {
  const int bins = GENERATE(208, 546);
  if (bins == 546 && is_sanitized) return;
  const Folder folder;
  const std::string out = folder / "out.h5", theirs = text('/', bins, "/fit/");
  const std::string flags = bins == 208 ? "" : " --bins 546 --systematics covariance";
  const Finished fit =
      run_or_fail(text("knode-dayabay fit --data ", release(), " -o ", out, flags));
  CHECK(fit.out.find("sin2_2theta13") < fit.out.find("dm2_32"));
  const HostArray values = read_dataset(out, "/fit/values"),
                  errors = read_dataset(out, "/fit/errors");
  CHECK(values.size() == (bins == 208 ? 173 : 21));
  CHECK_THAT(read_dataset(out, "/fit/minimum")[0],
             WithinAbs(read_dataset(oracle, theirs + "minimum")[0], 0.01));
  const double published[] = {0.0851, 2.466e-3}, published_errors[] = {0.0024, 0.060e-3};
  for (const Index p : {0, 1}) {
    CHECK_THAT(values[p], WithinAbs(read_dataset(oracle, theirs + "values")[p], 0.05 * errors[p]));
    CHECK_THAT(values[p], WithinAbs(published[p], 0.2 * published_errors[p]));
    CHECK_THAT(errors[p], WithinRel(published_errors[p], 0.12));
  }
}

TEST_CASE("Asimov data gives back its truth, in both orderings", "[dayabay]") {
  const Folder folder;
  const std::string out = folder / "out.h5";
  const std::string fit =
      text("knode-dayabay fit --data ", release(), " -o ", out,
           " --asimov --systematics none --fix spectrum_shape --tolerance 1e-8");
  run_or_fail(fit + " --bins 546 --set sin2_2theta13=0.07");
  CHECK_THAT(read_dataset(out, "/fit/values")[0], WithinRel(0.0856, 1e-5));
  run_or_fail(fit + " --ordering inverted --truth dm2_32=-2.6e-3");
  CHECK_THAT(read_dataset(out, "/fit/values")[1], WithinRel(-2.6e-3, 1e-5));
}

TEST_CASE("Daya Bay's toys converge and scatter as the fit's errors say", "[dayabay]") {
  const Index count = on_gpu ? 400 : is_sanitized ? 2 : 40;
  const Folder folder;
  const std::string out = folder / "out.h5";
  run_or_fail(
      text("knode-dayabay toys --data ", release(), " -n ", count, " --no-errors -o ", out));
  CHECK(read_dataset(out, "/toys/converged").values() == std::vector<double>(count, 1));
  const HostArray values = read_dataset(out, "/toys/values"),
                  minima = read_dataset(out, "/toys/minimum");
  double squares = 0, sum = 0;
  for (Index toy = 0; toy < count; ++toy) {
    squares += std::pow((values[toy * 173] - 0.0856) / 0.00226, 2) / count;
    sum += minima[toy] / count;
  }
  CHECK_THAT(squares, WithinAbs(1, 4 * std::sqrt(2.0 / count)));
  CHECK_THAT(sum, WithinAbs(208 - 21, 4 * std::sqrt(2.0 * 187 / count)));
}

TEST_CASE("a damaged release is refused with the place", "[dayabay]") {
  const Folder folder;
  const std::string copy = folder / "hdf5", run = "knode-dayabay run --data " + folder / "";
  fs::copy(release(), copy, fs::copy_options::recursive);
  const auto damage = [&](const std::string& file, const std::string& from, const std::string& to,
                          const std::string& message) {
    const std::string whole = read_file(text(copy, '/', file));
    REQUIRE(whole.find(from) != std::string::npos);
    folder.write("hdf5/" + file, std::string(whole).replace(whole.find(from), from.size(), to));
    check_failure(run, 2, message);
    folder.write("hdf5/" + file, whole);
  };
  run_or_fail(run);
  damage("dataset_info.yaml", "\"hdf5\"", "npz",
         "dataset_info.yaml:3: knode reads the release's hdf5 folder");
  damage("parameters/baselines.yaml", "362.38", "far", "baselines.yaml:");
  damage("parameters/detector_eres.yaml", "0.016, 30", "0.016", "needs the 2 numbers");
  damage("parameters/final_erec_bin_edges.tsv", "1.55", "1.05",
         "final_erec_bin_edges.tsv:4: '1.05'");
  damage("neutrino_rate.hdf5", "HDF", "PDF", "neutrino_rate.hdf5");
  check_failure(run + " -o " + copy + "/snf_correction.hdf5", 2, "also an input");
  check_failure(run + " --statistic poisson --systematics covariance", 2, "no covariance form");
}

TEST_CASE("a folder without the release is refused with the way to get it", "[dayabay]") {
  check_failure("knode-dayabay fit --data inputs", 2, "scripts/dayabay-data");
}

}  // namespace knode::test
