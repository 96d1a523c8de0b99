// Two fits beside RooFit 6.38 with Minuit2 at strategy 2, through the driver.

#include "support/support.hpp"

#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

using io::read_dataset;

struct Reference {
  struct Row {
    std::string name;
    double slope_at_start, value, error;
  };
  double nll_at_start, nll_at_minimum;
  std::vector<Row> rows;
  std::map<std::string, std::pair<double, double>> minos;
};

void compare(const std::string& job, const Reference& reference) {
  const Folder folder;
  const std::string out = folder / "out.h5";
  run_or_fail(text("knode run --gradient ", job, " -o ", out));
  CHECK_THAT(read_dataset(out, "/objective")[0] / 2, WithinRel(reference.nll_at_start, 1e-10));
  for (const auto& [name, slope, value, error] : reference.rows) {
    INFO(name);
    CHECK_THAT(read_dataset(out, "/gradient/" + name)[0] / 2, WithinAbs(slope, 1e-6 / error));
  }

  const std::string minimizer = GENERATE("builtin", "minuit2");
  INFO(minimizer);
  if (minimizer == "minuit2" && !has_minuit2) SKIP("this build has no Minuit2");
  run_or_fail(text("knode fit ", job, " -o ", out, " --minimizer ", minimizer, " --minos ",
                   detail::join(detail::keys_of(reference.minos), " ")));
  CHECK_THAT(read_dataset(out, "/fit/minimum")[0] / 2, WithinAbs(reference.nll_at_minimum, 0.002));
  const HostArray values = read_dataset(out, "/fit/values"),
                  errors = read_dataset(out, "/fit/errors");
  REQUIRE(values.size() == std::ssize(reference.rows));
  for (Index i = 0; const auto& [name, slope, value, error] : reference.rows) {
    INFO(name);
    CHECK_THAT(values[i], WithinAbs(value, 0.05 * error));
    CHECK_THAT(errors[i++], WithinRel(error, 0.01));
  }
  for (const auto& [name, offsets] : reference.minos) {
    INFO(name);
    CHECK_THAT(read_dataset(out, "/fit/minos/" + name)[0], WithinRel(offsets.first, 0.01));
    CHECK_THAT(read_dataset(out, "/fit/minos/" + name)[1], WithinRel(offsets.second, 0.01));
  }
}

}  // namespace

TEST_CASE("the five-species fit matches RooFit", "[pdf]") {
  compare("inputs/five_species.yaml",
          {-229174.06904642086,
           -229605.269918,
           {{"n_sig", -0.244202100651, 2536.5558, 65.169},
            {"n_peak", 0.110286292723, 1445.7866, 75.785},
            {"n_bb", -0.0669254297657, 3523.6843, 86.809},
            {"n_comb", 0.0212490163955, 2534.4531, 104.04},
            {"n_qq", -0.0661265715592, 9959.5873, 140.86},
            {"sig_mes_mean", 86817.3128024, 5.2794909, 6.7145e-05},
            {"sig_mes_sigma", 94643.8875879, 0.0027206975, 5.7518e-05},
            {"sig_de_mean", 12924.6648528, -0.00040573237, 0.00059181},
            {"sig_de_sigma", 16500.7480926, 0.021919766, 0.00048955},
            {"sig_f_mean", 296.823577209, -0.59904217, 0.016984},
            {"sig_f_sigma", 52.688659485, 0.66952966, 0.013847},
            {"peak_de_mean", 2739.27944506, -0.11049657, 0.0023116},
            {"peak_de_sigma", -11091.7967393, 0.041227799, 0.0025709},
            {"bb_argus_c", 0.433917108038, -72.691354, 5.6452},
            {"bb_de_a1", 34.808332447, -2.837515, 0.18648},
            {"qq_argus_c", -0.159740680873, -22.036547, 3.1549},
            {"qq_de_a1", 96.6711545887, -1.3606648, 0.10206},
            {"qq_f_mean", -816.938906346, 0.5975061, 0.010584},
            {"qq_f_sigma", 641.43480403, 0.75266636, 0.0096577}},
           {{"n_sig", {-65.034, 65.352}}, {"peak_de_sigma", {-0.002451, 0.0027126}}}});
}

TEST_CASE("the unbinned fit of the CMS Z sample matches RooFit", "[pdf]") {
  compare(
      text("inputs/z_unbinned.yaml --input mass=", reference_file("fits/dimuon_z.h5"), ":/mass"),
      {-55966.25967564847,
       -56078.0167277,
       {{"n_core", 0.0118773359647, 7054.6634, 205.7},
        {"n_wide", -0.0824163329537, 2046.1108, 160.41},
        {"n_bkg", -0.108111591702, 1750.2652, 83.475},
        {"z_mean", 140.409894708, 90.892501, 0.033782},
        {"core_sigma", -392.318769887, 1.8702787, 0.049214},
        {"wide_sigma", -82.9850767542, 6.2168173, 0.43451},
        {"cb_alpha", 290.774511463, 1.4251629, 0.055236},
        {"bkg_slope", 1179.15612843, -0.038800502, 0.0024349}},
       {{"n_core", {-210.62, 201.23}}, {"z_mean", {-0.033378, 0.033612}}}});
}

}  // namespace knode::test
