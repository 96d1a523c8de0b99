// The driver for Daya Bay's data release.

#include "commands/program.hpp"
#include "model.hpp"

#include <knode/core/detail/text.hpp>

namespace {

using namespace knode;
using dayabay::Analysis;

class DayaBayProgram : public app::Program {
 public:
  DayaBayProgram()
      : Program("knode-dayabay", "Analyses the Daya Bay collaboration's public data.") {}

  void add_options(CLI::App& command) override {
    const auto add_choice = [&](const char* flag, std::string& word, const dayabay::Names& choices,
                                const char* help) {
      command.add_option(flag, word, help)->check(CLI::IsMember(choices))->capture_default_str();
    };
    command.add_option("--data", folder_, "The release, as scripts/dayabay-data leaves it")
        ->type_name("DIR")
        ->required();
    add_choice("--statistic", statistic_, {"cnp", "poisson"},
               "The combined Neyman-Pearson chi-square, or Poisson's");
    add_choice("--systematics", systematics_, {"pulls", "covariance", "none"},
               "How the constrained parameters enter");
    add_choice("--bins", bins_, {"208", "546"}, "With the periods summed, or each on its own");
    add_choice("--ordering", ordering_, {"normal", "inverted"},
               "Of the masses, and so the sign of dm2_32");
    if (command.get_name() == "toys") return;  // they use no data, and --set gives their truth
    CLI::Option* asimov =
        command.add_flag("--asimov", asimov_, "Takes the nominal prediction for the data");
    app::add_list(command, "--truth", truth_, "NAME=VALUE",
                  "Changes a parameter in that prediction")
        ->needs(asimov);
  }

  std::unique_ptr<io::Job> load(const Split& /*split*/) const override {
    Analysis analysis{.separate_periods = bins_ == "546",
                      .inverted_ordering = ordering_ == "inverted"};
    if (statistic_ == "poisson") analysis.statistic = Analysis::Statistic::poisson;
    if (systematics_ == "covariance") analysis.systematics = Analysis::Systematics::covariance;
    if (systematics_ == "none") analysis.systematics = Analysis::Systematics::none;
    if (asimov_) analysis.asimov.emplace();
    for (const std::string& assignment : truth_) {
      const auto [name, value] = app::split_number("--truth", assignment);
      (*analysis.asimov)[name] = value;
    }
    const dayabay::Release release(folder_);
    return std::make_unique<io::Job>(
        detail::text("Daya Bay: statistic ", statistic_, ", systematics ", systematics_, ", ",
                     bins_, " bins, ", ordering_, " ordering, ", asimov_ ? "Asimov" : "real",
                     " data"),
        release.files(), [&](Graph& graph) { return dayabay::build(graph, release, analysis); });
  }

 private:
  std::string folder_, statistic_ = "cnp", systematics_ = "pulls", bins_ = "208",
                       ordering_ = "normal";
  bool asimov_ = false;
  std::vector<std::string> truth_;
};

}  // namespace

int main(int argc, char** argv) { return DayaBayProgram().main(argc, argv); }
