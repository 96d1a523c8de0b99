#include "job_command.hpp"

#include <knode/io/detail/job_fit.hpp>

#include <iostream>

namespace knode::app {

void fit_command(const JobFlags& job_flags, const FitFlags& flags) {
  JobCommand command(job_flags);
  command.require_objective("a fit");
  EvaluatorOptions evaluator_options = options_for_fitting(command.graph());
  evaluator_options.time_nodes = job_flags.report;
  Evaluator evaluator(command.graph(), evaluator_options);
  command.require(flags.refreshes == 0 || evaluator.refresh(), "--refresh needs a covariance node");

  FitOptions options{flags.minos, job_flags.minimizer};
  if (flags.minimizer == "minuit2") options.method = FitMethod::minuit2;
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
