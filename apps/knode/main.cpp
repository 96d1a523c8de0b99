#include "commands.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/parallel/ranks.hpp>

#include <CLI/CLI.hpp>

#include <iostream>

namespace {

using namespace knode::app;

constexpr int computation_failed = 1, bad_input = 2;

CLI::App* add_job_command(CLI::App& app, const std::string& name, const std::string& summary,
                          JobFlags& flags) {
  CLI::App* command = app.add_subcommand(name, summary);
  command->add_option("JOB", flags.job, "The job file")->required();
  command->add_option("--set", flags.values, "Changes a parameter's value")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command->add_option("--input", flags.inputs, "Replaces an input")
      ->type_name("NAME=FILE:/DATASET")
      ->allow_extra_args(false);
  return command;
}

void add_result_flags(CLI::App& command, JobFlags& flags) {
  command.add_option("-o,--output", flags.output, "Writes the results to an HDF5 file")
      ->type_name("OUT.h5");
  command.add_flag("--report", flags.report,
                   "Prints each node's time, the launches and the bytes across the bus");
  command.add_flag("-q,--quiet", flags.quiet, "Prints no results");
  CLI::Option* split =
      command
          .add_option("--split", flags.split, "Shares the events out among ranks and host threads")
          ->type_name("DEVICE[+HOST],...");
  command.add_flag("--balance", flags.balance, "Finds the fastest split by timing, and prints it")
      ->excludes(split);
}

void drive(const std::vector<std::string>& words) {
  CLI::App app("Evaluates and fits graphs of array computations, on a GPU or a CPU.", "knode");
  app.set_version_flag("--version", KNODE_VERSION);
  app.footer("Kokkos's own flags, such as --kokkos-num-threads=4, go anywhere.");
  app.require_subcommand(0, 1);
  JobFlags job{.command_line = knode::detail::join(words, " ")};

  RunFlags run_flags;
  CLI::App* run = add_job_command(app, "run", "Evaluates a job's outputs", job);
  add_result_flags(*run, job);
  run->add_flag("--gradient", run_flags.gradient, "Also the objective's derivatives");
  run->add_option("--points", run_flags.points,
                  "Evaluates at every row of one dataset for each parameter")
      ->type_name("FILE.h5");

  FitFlags fit_flags;
  CLI::App* fit = add_job_command(app, "fit", "Minimises a job's objective", job);
  add_result_flags(*fit, job);
  fit->add_option("--minos", fit_flags.minos, "Finds profile errors for these parameters")
      ->type_name("NAME");
  fit->add_option("--tolerance", fit_flags.tolerance,
                  "On the estimated distance to the minimum (1e-6)");
  fit->add_option("--max-evaluations", fit_flags.max_evaluations,
                  "1000 + 100 for each free parameter, if not given")
      ->check(CLI::PositiveNumber);
  fit->add_option("--minimizer", fit_flags.minimizer, "knode's own, or Minuit2 for a cross-check")
      ->check(CLI::IsMember({"builtin", "minuit2"}));

  const CLI::App* graph = add_job_command(app, "graph", "Prints a job's graph for Graphviz", job);
  std::string op;
  CLI::App* ops = app.add_subcommand("ops", "Lists the nodes and their settings");
  ops->add_option("OP", op, "Only this one");
  const CLI::App* info =
      app.add_subcommand("info", "Prints the back end, the device and the versions");

  std::vector<std::string> ours = words, kokkos{words.front()};
  const auto is_kokkos = [](const std::string& word) { return word.starts_with("--kokkos-"); };
  std::ranges::copy_if(words, std::back_inserter(kokkos), is_kokkos);
  std::erase_if(ours, is_kokkos);
  job.arguments = knode::detail::join({ours.begin() + 1, ours.end()}, " ");
  if (ours.size() > 1 && !ours[1].starts_with('-')) {
    std::vector<std::string> commands;
    for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
    knode::detail::require(std::ranges::count(commands, ours[1]) > 0, "unknown command '", ours[1],
                           "'", knode::detail::suggestion(ours[1], commands));
  }
  try {
    app.parse(std::vector(ours.rbegin(), ours.rend() - 1));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    throw knode::InputError(std::string(error.what()) + "; see 'knode --help'");
  }

  // These two need no device, and so also work on a login node.
  if (*graph) {
    graph_command(job);
  } else if (*ops) {
    ops_command(op);
  } else {
    knode::detail::require(*run || *fit || *info,
                           "name a command: run, fit, graph, ops or info; see 'knode --help'");
    std::vector<char*> argv;
    argv.reserve(kokkos.size() + 1);
    for (std::string& word : kokkos) argv.push_back(word.data());
    int argc = static_cast<int>(argv.size());
    argv.push_back(nullptr);
    const knode::Runtime runtime(argc, argv.data());
    if (*run) run_command(job, run_flags);
    if (*fit) fit_command(job, fit_flags);
    if (*info) info_command();
  }
  if (knode::Ranks::own() == 0 && !std::cout.flush())
    throw knode::ComputeError("standard output cannot be written");
}

}  // namespace

int main(int argc, char** argv) {
  // The ranks outlive the message, which all of them know but only the first prints.
  std::optional<knode::Ranks> ranks;
  try {
    ranks.emplace();
    if (knode::Ranks::own() > 0) {
      std::cout.setstate(std::ios::badbit);
      std::cerr.setstate(std::ios::badbit);
    }
    knode::Ranks::together([&] { drive({argv, argv + argc}); });
  } catch (const std::bad_alloc&) {
    std::cerr << "knode: out of memory\n";
    return computation_failed;
  } catch (const std::exception& error) {
    std::cerr << std::string("knode: ") + error.what() + '\n';
    return dynamic_cast<const knode::InputError*>(&error) ? bad_input : computation_failed;
  }
}
