#pragma once

#include "job_command.hpp"

#include <knode/inference/detail/campaign_text.hpp>
#include <knode/inference/detail/progress.hpp>
#include <knode/inference/warnings.hpp>
#include <knode/io/campaign_output.hpp>
#include <knode/io/checkpoint.hpp>

#include <set>

namespace knode::app {

/// The parts that the commands for scans, toys, intervals and hypothesis tests share: the grid, the
/// checkpoint and the display of progress.
class CampaignCommand {
 public:
  /// `warnings_of` returns the warnings for the job, which are printed as soon as the work has
  /// begun. `own_settings` is a text with the command's further settings on which the checkpoint
  /// depends.
  CampaignCommand(const std::string& name, const JobFlags& job_flags, const CampaignFlags& flags,
                  std::vector<std::string> (*warnings_of)(const Graph&),
                  const std::string& own_settings = "");

  const io::Job& job() const { return job_.job(); }
  const Graph& graph() const { return job_.graph(); }
  const Grid& grid() const { return grid_; }
  const ToyOptions& options() const { return options_; }
  /// Returns a summary of the work done, such as "1000 toys in 2.5 s".
  std::string effort() const { return meter_.effort(); }

  /// Prints those of the warnings that have not been printed yet.
  void warn_once(const std::vector<std::string>& warnings);
  /// Saves the output, and then removes the checkpoint.
  void save(const std::function<void(io::OutputFile&)>& write);

 private:
  JobCommand job_;
  Grid grid_;
  std::optional<io::CheckpointFile> checkpoint_;
  ToyOptions options_;
  std::vector<std::string> warnings_;
  std::set<std::string> printed_;
  detail::inference::ProgressMeter meter_;
};

/// Warns on standard error if some of the items have failed, and throws a ComputeError if all have.
void report_failures(const std::vector<detail::inference::Failures>& all);

}  // namespace knode::app
