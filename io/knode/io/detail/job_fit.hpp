#pragma once

// The fit of a job, with all that goes into its output file.

#include <knode/io/detail/contents.hpp>
#include <knode/io/job.hpp>

namespace knode::io::detail {

/// What the job's nodes have to say, such as "3 events lie outside the range in 'nll'".
std::vector<std::string> notes_of(const Job& job, Evaluator& evaluator);

/// The texts that the job's nodes add to an output file.
Contents labels_of(const Job& job);

struct JobFit {
  /// With the job's derived quantities.
  FitResult result;
  /// That of the result, or else why an output or a derived quantity is left out.
  std::string failure;
  /// Empty unless they were asked for.
  Contents contents;
};

/// Before the last fit, it fits and takes the frozen covariances again `refreshes` times.
JobFit fit_job(const Job& job, Evaluator& evaluator, const FitOptions& options, int refreshes,
               bool with_contents);

}  // namespace knode::io::detail
