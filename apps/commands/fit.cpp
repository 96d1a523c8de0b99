#include "job_command.hpp"

#include <knode/io/detail/job_fit.hpp>
#include <knode/io/fit_file.hpp>

#include <algorithm>
#include <iostream>

namespace knode::app {
namespace {

// Reads the earlier fit of --start. A value that --set gives overrides that of the earlier fit.
FitResult read_start(const std::string& file, const JobFlags& flags, const Parameters& parameters) {
  FitResult start = io::read_fit(file);
  for (const std::string& word : flags.values) {
    for (const Index p : parameters.find(split_number("--set", word).first)) {
      const auto k = std::ranges::find(start.names, parameters[p].name) - start.names.begin();
      if (k == std::ssize(start.names)) continue;
      start.values[k] = parameters[p].value;
      if (!start.blind.empty()) start.blind[k] = false;
    }
  }
  return start;
}

}  // namespace

void fit_command(const JobFlags& job_flags, const FitFlags& flags) {
  JobCommand command(job_flags);
  command.require_objective("a fit");
  EvaluatorOptions evaluator_options = options_for_fitting(command.graph());
  evaluator_options.time_nodes = job_flags.report;
  Evaluator evaluator(command.graph(), evaluator_options);
  command.require(flags.refreshes == 0 || evaluator.refresh(), "--refresh needs a covariance node");

  FitOptions options{flags.minos, job_flags.minimizer};
  if (flags.minimizer == "minuit2") options.method = FitMethod::minuit2;
  options.errors = !flags.no_errors;
  options.starts = flags.starts;
  options.seed = flags.seed;
  if (flags.start)
    options.start = read_start(*flags.start, job_flags, command.graph().parameters());
  command.print_notes(evaluator);
  const io::detail::JobFit done = io::detail::fit_job(
      command.job(), evaluator, options, flags.refreshes, job_flags.output.has_value());
  if (!job_flags.quiet) std::cout << done.result;
  warn(done.result.warnings);
  command.save([&](io::OutputFile& file) { write(file, done.contents); });
  command.report(evaluator);
  if (!done.failure.empty()) throw ComputeError(done.failure);
}

}  // namespace knode::app
