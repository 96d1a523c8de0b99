#pragma once

#include "commands.hpp"
#include "console.hpp"

#include <knode/core/activity.hpp>
#include <knode/io/job.hpp>
#include <knode/io/output_file.hpp>

#include <functional>

namespace knode::app {

/// The parts that all commands on a job share: reading the job, applying the flags to it, and
/// writing the output file.
class JobCommand {
 public:
  /// Says whether the ranks share the events among them, or each rank has all events.
  enum class Events { shared, whole };

  /// `other_inputs` are further files that the output must not replace.
  explicit JobCommand(const JobFlags& flags, std::vector<std::filesystem::path> other_inputs = {},
                      Events events = Events::shared);

  const io::Job& job() const { return *job_; }
  const Graph& graph() const { return job_->graph(); }
  const std::vector<io::Job::Output>& outputs() const { return job_->outputs(); }
  const std::string& text() const { return job_->text(); }
  /// Throws an InputError that names the job unless the condition holds.
  void require(bool condition, const std::string& message) const;
  /// Throws unless the job has an objective. `user` names what needs it, such as "a fit".
  void require_objective(const std::string& user) const;
  /// Returns the arrays that the job's nodes add to the output file, or none if there is no file.
  std::vector<io::Job::Output> attachments() const;

  /// Prints the notes of the job's nodes, such as how many events lie outside the range.
  void print_notes(Evaluator& evaluator) const;
  /// Calls `write` to fill the output file, if there is one, and then commits the file. Only the
  /// first rank has the file, so `write` must not evaluate anything.
  void save(const std::function<void(io::OutputFile&)>& write);
  /// Prints the report if --report was given.
  void report(const Evaluator& evaluator) const;

 private:
  const Graph& load(const Split& split);

  const JobFlags& flags_;
  /// With --asimov, `job_` is made from `real_job_`, which must outlive it.
  std::unique_ptr<io::Job> real_job_, job_;
  std::optional<io::OutputFile> output_;
  std::optional<Activity> activity_;
};

/// Applies the flags to a job as JobCommand does, and returns its graph. The pointer keeps the job
/// alive.
std::shared_ptr<const Graph> graph_of(std::unique_ptr<io::Job> job, const JobFlags& flags);
/// Returns the split that --split gives, or else equal shares.
Split split_of(const JobFlags& flags);
/// Throws unless this rank has the same text as the first rank. Ranks with different jobs would
/// wait for each other at different exchanges.
void check_same_on_all_ranks(const std::string& text);
/// Records the back end and the command line in the file, and commits the file.
void commit_results(io::OutputFile& file, const JobFlags& flags);

/// The number of an array's values that are printed.
inline constexpr std::size_t shown_values = 6;

/// Prints a line with an array's shape and first values. `values` needs to hold only the first
/// `shown_values` of them.
void print_array(const std::string& label, const Shape& shape, std::span<const double> values);
void print_activity(const Activity& activity);
void print_report(const Evaluator& evaluator, const Activity& activity);

}  // namespace knode::app
