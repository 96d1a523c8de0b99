#include "job_command.hpp"

#include <knode/inference/fit.hpp>

#include <iostream>

namespace knode::app {

void fit_command(const JobFlags& job_flags, const FitFlags& flags) {
  JobCommand command(job_flags);
  command.require_objective("a fit");
  EvaluatorOptions evaluator_options = options_for_fitting(command.graph());
  evaluator_options.time_nodes = job_flags.report;
  Evaluator evaluator(command.graph(), evaluator_options);

  FitOptions options{flags.minos, job_flags.minimizer};
  if (flags.minimizer == "minuit2") options.method = FitMethod::minuit2;
  command.print_notes(evaluator);
  for (int round = 0; round < flags.refreshes; ++round) {
    fit(evaluator, {{}, options.minimizer, options.method});
    command.require(evaluator.refresh(), "--refresh needs a covariance node");
  }
  const FitResult result = fit(evaluator, options);
  if (!job_flags.quiet) std::cout << result;
  warn(result.warnings);

  // An output that is invalid at the best fit does not cost the fit itself.
  std::string failure = result.failure;
  std::vector<std::pair<io::Job::Output, HostArray>> datasets;
  std::vector<io::Job::Output> outputs = command.attachments();
  if (job_flags.output)
    outputs.insert(outputs.begin(), command.outputs().begin(), command.outputs().end());
  for (const io::Job::Output& output : outputs) {
    const std::vector<Fault> faults = evaluator.compute({output.value});
    if (faults.empty()) {
      datasets.emplace_back(output, evaluator.read(output.value));
    } else if (failure.empty()) {
      failure = faults[0].message + ", so the output '" + output.name + "' is left out";
    }
  }
  command.save([&](io::OutputFile& file) {
    io::write_fit(file, result);
    file.write("/objective", result.minimum);
    for (const auto& [output, array] : datasets)
      write_value(file, output.path, output.value, array);
  });
  command.report(evaluator);
  if (!failure.empty()) throw ComputeError(failure);
}

}  // namespace knode::app
