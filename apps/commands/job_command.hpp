#pragma once

#include "commands.hpp"
#include "console.hpp"

#include <knode/core/activity.hpp>
#include <knode/io/job.hpp>
#include <knode/io/output_file.hpp>

#include <functional>

namespace knode::app {

/// What the commands that take a job share: reading it with the flags applied, and the output file.
class JobCommand {
 public:
  /// Whether the ranks share the events out, or each has them all.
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
  void require_objective(const std::string& user) const;
  /// Unless there is no output file, what the job's nodes add to it.
  std::vector<io::Job::Output> attachments() const;

  /// Prints what the nodes have to say, such as how many events lie outside the range.
  void print_notes(Evaluator& evaluator) const;
  /// Has `write` fill the output file, if there is one, and puts that in place. Only the first rank
  /// has the file, so `write` must not evaluate anything.
  void save(const std::function<void(io::OutputFile&)>& write);
  /// With --report, prints it.
  void report(const Evaluator& evaluator) const;

 private:
  const Graph& load(const Split& split);

  const JobFlags& flags_;
  /// With --asimov, `job_` is made from `real_job_`, which must outlive it.
  std::unique_ptr<io::Job> real_job_, job_;
  std::optional<io::OutputFile> output_;
  std::optional<Activity> activity_;
};

/// The graph of a job with the flags applied, as JobCommand would have it. It keeps the job alive.
std::shared_ptr<const Graph> graph_of(std::unique_ptr<io::Job> job, const JobFlags& flags);
/// That of --split, or else equal shares.
Split split_of(const JobFlags& flags);
/// Ranks with different jobs would wait for each other at different exchanges.
void check_same_on_all_ranks(const std::string& text);
/// Says in the file how it was made, and puts it in place.
void commit_results(io::OutputFile& file, const JobFlags& flags);

inline constexpr std::size_t shown_values = 6;

/// A line with the array's first values, which are all that it needs.
void print_array(const std::string& label, const Shape& shape, std::span<const double> values);
void print_activity(const Activity& activity);
void print_report(const Evaluator& evaluator, const Activity& activity);

}  // namespace knode::app
