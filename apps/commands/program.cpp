#include "program.hpp"

#include "console.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/parallel/ranks.hpp>

#include <iostream>

namespace knode::app {
namespace {

constexpr int computation_failed = 1, bad_input = 2;

void add_minimizer_flags(CLI::App& command, MinimizerOptions& options) {
  command
      .add_option("--tolerance", options.tolerance,
                  "A fit has converged when its estimated distance to the minimum is below this")
      ->capture_default_str();
  command
      .add_option("--max-evaluations", options.max_evaluations,
                  "The most evaluations of a fit. Default: 1000, plus 100 for each free parameter")
      ->check(CLI::PositiveNumber);
  command.add_flag("--kinks", options.kinks, "Fits an objective that has many small kinks");
}

void add_campaign_flags(CLI::App& command, JobFlags& job, CampaignFlags& flags) {
  add_result_flags(command, job);
  add_minimizer_flags(command, job.minimizer);
  command
      .add_option("--batch", flags.toys.batch,
                  "The number of fits at a time on each rank. Default: chosen from the free memory")
      ->check(CLI::PositiveNumber);
  command
      .add_option("--checkpoint", flags.checkpoint,
                  "The file that the run saves to and resumes from. Default: OUT.h5.checkpoint")
      ->type_name("FILE");
  command
      .add_option("--checkpoint-every", flags.checkpoint_seconds,
                  "The least time between two saves of the checkpoint")
      ->type_name("SECONDS")
      ->capture_default_str();
}

void add_grid_flag(CLI::App& command, CampaignFlags& flags) {
  command
      .add_option("--over", flags.over,
                  "An axis of the grid: N values of a parameter, including LO and HI. Give one for "
                  "each axis")
      ->type_name("NAME=LO:HI:N")
      ->required();
}

void add_toy_flags(CLI::App& command, ToyOptions& options) {
  command
      .add_option("--seed", options.seed,
                  "The seed of the random numbers. Give each independent run its own")
      ->capture_default_str();
  add_choice<ToyKind>(
      command, "--kind", options.kind,
      {{"natural", ToyKind::natural},
       {"asimov", ToyKind::asimov},
       {"poisson", ToyKind::poisson},
       {"gaussian", ToyKind::gaussian},
       {"covariance", ToyKind::covariance}},
      "How binned data is drawn. Default: natural, which is as its statistic assumes");
}

// A program may have a flag of that name already, as knode-dayabay has.
void add_asimov_flag(CLI::App& command, JobFlags& job) {
  if (command.get_option_no_throw("--asimov")) return;
  command.add_flag("--asimov", job.asimov,
                   "Replaces the data by the expectation at the parameters' values");
}

void add_save_data_flag(CLI::App& command, ToyOptions& options) {
  command.add_flag("--save-data", options.save_data, "Also writes each toy's data to the output");
}

void add_statistic_flag(CLI::App& command, CampaignFlags& flags,
                        const std::vector<TestStatistic>& choices) {
  using detail::inference::name_of;
  std::map<std::string, std::optional<TestStatistic>> words;
  for (const TestStatistic each : choices) words[name_of(each)] = each;
  add_choice(command, "--test-statistic", flags.statistic, words,
             detail::text("The test statistic. Default: ", name_of(choices[0])));
}

void add_poi_flags(CLI::App& command, JobFlags& job, CampaignFlags& campaign, TestFlags& flags) {
  command
      .add_option("--poi", flags.poi,
                  "The parameter of interest. Default: the job's, or the only free one without a "
                  "constraint")
      ->type_name("NAME");
  add_asimov_flag(command, job);
  add_campaign_flags(command, job, campaign);
}

void add_test_flags(CLI::App& command, CampaignFlags& campaign, TestFlags& flags,
                    const std::vector<TestStatistic>& statistics) {
  add_statistic_flag(command, campaign, statistics);
  command.add_option("--null", flags.null, "The parameter's value without a signal")
      ->capture_default_str();
  command.add_option(
      "--toys", flags.toys,
      "The number of toys for each hypothesis. Without toys, the test is asymptotic");
  add_toy_flags(command, campaign.toys);
}

// Makes the flags drop the leading zeros of integers and refuse empty values. CLI11 would read 010
// as eight, and an empty word as 0.
void guard_numbers(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (option->get_positional() || option->get_expected_min() == 0) continue;
    const std::string type = option->get_type_name();
    const bool is_integer = type.starts_with("INT") || type.starts_with("UINT");
    const auto guard = [=](std::string& word) {
      while (is_integer && word.size() > 1 && word[0] == '0' && word[1] >= '0' && word[1] <= '9')
        word.erase(0, 1);
      return word.empty() ? "its value is empty" : "";
    };
    option->transform(CLI::Validator(guard, ""));
  }
  for (CLI::App* inner : command.get_subcommands({})) guard_numbers(*inner);
}

}  // namespace

CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& words,
                      const std::string& type, const std::string& help) {
  return command.add_option(flag, words, help)->type_name(type)->allow_extra_args(false);
}

void add_split_flags(CLI::App& command, JobFlags& flags, const std::string& work) {
  CLI::Option* split = command
                           .add_option("--split", flags.split,
                                       "Shares the " + work + " out among ranks and host threads")
                           ->type_name("DEVICE[+HOST],...");
  command.add_flag("--balance", flags.balance, "Finds the fastest split by timing, and prints it")
      ->excludes(split);
}

void add_result_flags(CLI::App& command, JobFlags& flags) {
  command.add_option("-o,--output", flags.output, "Writes the results to an HDF5 file")
      ->type_name("OUT.h5");
  command.add_flag(
      "--report", flags.report,
      "Prints each node's time, the kernel launches and the bytes copied to and from the device");
  command.add_flag("-q,--quiet", flags.quiet, "Prints no results");
}

void Program::drive(const std::vector<std::string>& words) {
  CLI::App app(summary_, name_);
  app.set_version_flag("--version", KNODE_VERSION);
  app.footer("Kokkos's own flags, such as --kokkos-num-threads=4, go anywhere.");
  app.require_subcommand(0, 1);
  JobFlags job{.load = [this](const Split& split) { return load(split); },
               .load_signals = [this] { return load_signals(); },
               .command_line = detail::join(words, " ")};
  const auto add_job_command = [&](const std::string& name, const std::string& summary) {
    CLI::App* command = app.add_subcommand(name, summary);
    add_options(*command);
    add_list(*command, "--set", job.values, "NAME=VALUE", "Changes a parameter's value");
    add_list(*command, "--fix", job.fixed, "NAME", "Fixes a parameter");
    add_list(*command, "--free", job.freed, "NAME", "Frees a parameter");
    return command;
  };

  RunFlags run_flags;
  CLI::App* run = add_job_command("run", "Evaluates a job's outputs");
  add_result_flags(*run, job);
  add_split_flags(*run, job, "events");
  run->add_flag("--gradient", run_flags.gradient, "Also computes the objective's derivatives");
  run->add_option(
         "--points", run_flags.points,
         "Evaluates at every row of this file, which has a dataset for each parameter that it sets")
      ->type_name("FILE.h5");

  FitFlags fit_flags;
  CLI::App* fit = add_job_command("fit", "Minimises a job's objective");
  add_result_flags(*fit, job);
  add_split_flags(*fit, job, "events");
  add_minimizer_flags(*fit, job.minimizer);
  fit->add_option("--minos", fit_flags.minos, "Finds profile errors for these parameters")
      ->type_name("NAME");
  fit->add_option("--minimizer", fit_flags.minimizer,
                  "knode's own minimiser, or Minuit2 for a cross-check. Default: builtin")
      ->check(CLI::IsMember({"builtin", "minuit2"}));
  fit->add_option(
         "--refresh", fit_flags.refreshes,
         "How often to recompute the frozen covariances at the best fit and fit again. Default: 0")
      ->check(CLI::Range(0, 100));
  fit->add_flag("--no-errors", fit_flags.no_errors,
                "Leaves out the errors, which saves most of a large fit's time and memory");
  fit->add_option("--start", fit_flags.start, "Starts from the values of an earlier fit")
      ->type_name("FIT.h5");
  fit->add_option("--starts", fit_flags.starts,
                  "The number of starts, all but one of which are random. The best fit is kept")
      ->capture_default_str();
  fit->add_option("--seed", fit_flags.seed, "The seed of the random starts")->capture_default_str();

  CampaignFlags campaign;
  CLI::App* scan = add_job_command("scan", "Evaluates or profiles the objective on a grid");
  add_grid_flag(*scan, campaign);
  scan->add_flag("--profile", campaign.profile,
                 "Minimises over the other parameters at each point");
  add_campaign_flags(*scan, job, campaign);

  CLI::App* toys = add_job_command("toys", "Draws and fits pseudo-experiments, and reports pulls");
  toys->add_option("-n,--toys", campaign.toys.count, "The number of toys")->capture_default_str();
  add_toy_flags(*toys, campaign.toys);
  add_list(*toys, "--fit-set", campaign.fit_values, "NAME=VALUE",
           "Changes a parameter's value in the fits, but not in the data");
  add_list(*toys, "--fit-fix", campaign.toys.fit_fixed, "NAME", "Fixes a parameter in the fits");
  add_list(*toys, "--fit-free", campaign.toys.fit_free, "NAME", "Frees a parameter in the fits");
  add_save_data_flag(*toys, campaign.toys);
  toys->add_flag_callback(
      "--no-errors", [&] { campaign.toys.errors = false; },
      "Leaves out the errors, which saves most of a large fit's time");
  add_campaign_flags(*toys, job, campaign);

  CLI::App* interval = add_job_command("interval", "Finds a Feldman-Cousins interval or region");
  add_grid_flag(*interval, campaign);
  interval->add_option("--level", campaign.level, "The confidence level")->capture_default_str();
  interval
      ->add_option("--starts", campaign.starts,
                   "The number of grid points at which a toy's free fit looks for a lower start. "
                   "Default: none if the real data has one minimum")
      ->check(CLI::NonNegativeNumber);
  interval->add_option("--toys", campaign.toys.count, "The number of toys at each point")
      ->capture_default_str();
  add_toy_flags(*interval, campaign.toys);
  using enum TestStatistic;
  add_statistic_flag(*interval, campaign, {t, q, q_tilde, q0});
  add_campaign_flags(*interval, job, campaign);
  for (CLI::App* command : {fit, scan, interval}) add_asimov_flag(*command, job);

  TestFlags test;
  CLI::App* cls = add_job_command("cls", "Tests one strength of a signal with CLs");
  cls->add_option("--at", test.value, "The tested value of the parameter of interest")->required();
  add_test_flags(*cls, campaign, test, {q_tilde, q});
  add_save_data_flag(*cls, campaign.toys);

  CLI::App* limit = add_job_command("limit", "Finds the observed and expected CLs upper limits");
  limit->add_option("--level", test.level, "The confidence level")->capture_default_str();
  CLI::Option* points =
      limit
          ->add_option("--points", test.points,
                       "The number of points of the CLs curve, which lie around the limits")
          ->capture_default_str();
  add_list(*limit, "--over", campaign.over, "NAME=LO:HI:N",
           "The points of the CLs curve: N values, including LO and HI")
      ->excludes(points);
  add_test_flags(*limit, campaign, test, {q_tilde, q});

  CLI::App* significance = add_job_command("significance", "Finds the significance of an excess");
  significance->add_option(
      "--signal", test.signal,
      "The parameter's value for the expected significance. Default: its value in the job");
  significance->add_option("--starts", campaign.starts,
                           "The number of places at which the fits look for a signal whose "
                           "position is free. Default: 100");
  add_test_flags(*significance, campaign, test, {q0, t});
  add_save_data_flag(*significance, campaign.toys);

  CLI::App* impacts = add_job_command("impacts", "Ranks the nuisance parameters by their impacts");
  for (CLI::App* command : {cls, limit, significance, impacts})
    add_poi_flags(*command, job, campaign, test);

  const std::vector<Tool> tools = add_tools(app, job);
  const CLI::App* graph = add_job_command("graph", "Prints a job's graph for Graphviz");
  std::string op;
  CLI::App* ops = app.add_subcommand("ops", "Lists the nodes and their settings");
  ops->add_option("OP", op, "Lists only this kind of node");
  const CLI::App* info =
      app.add_subcommand("info", "Prints the back end, the device and the versions");

  std::vector<std::string> ours = words, kokkos{words.front()};
  const auto is_kokkos = [](const std::string& word) { return word.starts_with("--kokkos-"); };
  std::ranges::copy_if(words, std::back_inserter(kokkos), is_kokkos);
  std::erase_if(ours, is_kokkos);
  job.arguments = detail::join({ours.begin() + 1, ours.end()}, " ");
  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  const bool names_command = ours.size() > 1 && !ours[1].starts_with('-');
  if (names_command) {
    detail::require(std::ranges::count(commands, ours[1]) > 0, "unknown command '", ours[1], "'",
                    detail::suggestion(ours[1], commands));
  }
  const std::string hint = "; see '" + name_ + (names_command ? " " + ours[1] : "") + " --help'";
  guard_numbers(app);
  try {
    app.parse(std::vector(ours.rbegin(), ours.rend() - 1));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what() + hint);
  }

  const auto tool = std::ranges::find_if(tools, [](const Tool& t) { return t.command->parsed(); });
  std::optional<HeldOutput> held;
  if (job.output) held.emplace();
  // A command that needs no device does not start Kokkos, so it also works on a login node.
  if (tool != tools.end() && !tool->needs_device) {
    tool->run();
  } else if (*graph) {
    graph_command(job);
  } else if (*ops) {
    ops_command(op);
  } else {
    detail::require(!app.get_subcommands().empty(), "name a command: ", detail::join(commands),
                    hint);
    std::vector<char*> argv;
    argv.reserve(kokkos.size() + 1);
    for (std::string& word : kokkos) argv.push_back(word.data());
    int argc = static_cast<int>(argv.size());
    argv.push_back(nullptr);
    const Runtime runtime(argc, argv.data());
    if (*run) run_command(job, run_flags);
    if (*fit) fit_command(job, fit_flags);
    if (*scan) scan_command(job, campaign);
    if (*toys) toys_command(job, campaign);
    if (*interval) interval_command(job, campaign);
    if (*cls) cls_command(job, campaign, test);
    if (*limit) limit_command(job, campaign, test);
    if (*significance) significance_command(job, campaign, test);
    if (*impacts) impacts_command(job, campaign, test);
    if (*info) info_command();
    if (tool != tools.end()) tool->run();
  }
  held.reset();
  finish_printing();
}

int Program::main(int argc, char** argv) {
  // MPI stays initialised until an error has been printed. All ranks know the error, but only the
  // first prints it.
  std::optional<Ranks> ranks;
  try {
    ranks.emplace();
    handle_signals();
    if (Ranks::own() > 0) {
      std::cout.setstate(std::ios::badbit);
      std::cerr.setstate(std::ios::badbit);
    }
    warn(Ranks::warnings());
    Ranks::together([&] { drive({argv, argv + argc}); });
  } catch (const std::bad_alloc&) {
    std::cerr << name_ + ": out of memory\n";
    return computation_failed;
  } catch (const std::exception& error) {
    std::cerr << name_ + ": " + one_line(error.what()) + '\n';
    return dynamic_cast<const InputError*>(&error) ? bad_input : computation_failed;
  }
  return 0;
}

}  // namespace knode::app
