#include "job_command.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/inference/fit.hpp>

#include <iostream>

namespace knode::app {

void fit_command(const JobFlags& job_flags, const FitFlags& flags) {
  JobCommand command(job_flags);
  detail::require(command.graph().has_objective(), job_flags.job,
                  ": a fit needs the key 'minimize'");
  EvaluatorOptions evaluator_options = options_for_fitting(command.graph());
  evaluator_options.time_nodes = job_flags.report;
  Evaluator evaluator(command.graph(), evaluator_options);

  FitOptions options{.minos = flags.minos, .minimizer = {.max_evaluations = flags.max_evaluations}};
  if (flags.tolerance) options.minimizer.tolerance = *flags.tolerance;
  const FitResult result = fit(evaluator, options);
  if (!job_flags.quiet) std::cout << result;

  // An output that is invalid at the best fit does not cost the fit itself.
  std::string failure = result.failure;
  command.save([&](io::OutputFile& file) {
    io::write_fit(file, result);
    file.write("/objective", result.minimum);
    for (const io::Job::Output& output : command.outputs()) {
      const std::vector<Fault> faults = evaluator.compute({output.value});
      if (faults.empty()) {
        file.write(output.path, evaluator.read(output.value));
      } else if (failure.empty()) {
        failure = faults[0].message + ", so the output '" + output.name + "' is left out";
      }
    }
  });
  command.report(evaluator);
  if (!failure.empty()) throw ComputeError(failure);
}

}  // namespace knode::app
