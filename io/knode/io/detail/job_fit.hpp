#pragma once

// The fit of a job, with all that goes into its output file.

#include <knode/io/detail/contents.hpp>
#include <knode/io/job.hpp>

namespace knode::io::detail {

/// Returns the notes of the job's nodes, such as "3 events lie outside the range in 'nll'".
std::vector<std::string> notes_of(const Job& job, Evaluator& evaluator);

/// Returns the lists of strings that the job's nodes add to an output file.
Contents labels_of(const Job& job);

struct JobFit {
  /// The result of the fit, including the job's derived quantities.
  FitResult result;
  /// Why the fit failed, or else why an output or a derived quantity is left out. It is empty on
  /// success.
  std::string failure;
  /// The datasets of the output file, if `with_contents` asked for them.
  Contents contents;
};

/// Fits a job. Before the final fit, it repeats two steps `refreshes` times: it fits, and then
/// recomputes the frozen covariances at the best point.
JobFit fit_job(const Job& job, Evaluator& evaluator, const FitOptions& options, int refreshes,
               bool with_contents);

}  // namespace knode::io::detail
