#pragma once

#include "job_command.hpp"

#include <knode/inference/warnings.hpp>
#include <knode/io/campaign_output.hpp>
#include <knode/io/checkpoint.hpp>

namespace knode::app {

/// What scan, toys and interval share: the grid, the checkpoint and the display of progress.
class CampaignCommand {
 public:
  /// `warnings_of` gives the warnings for the job. They are printed as soon as the work has begun.
  CampaignCommand(const std::string& name, const JobFlags& job_flags, const CampaignFlags& flags,
                  std::vector<std::string> (*warnings_of)(const Graph&));

  const Graph& graph() const { return job_.graph(); }
  const Grid& grid() const { return grid_; }
  const ToyOptions& options() const { return options_; }
  /// Such as "1000 toys in 2.5 s".
  std::string effort() const;

  /// Saves the output, and then removes the checkpoint.
  void save(const std::function<void(io::OutputFile&)>& write);

 private:
  using Clock = std::chrono::steady_clock;

  void show(std::string_view items, Index done, Index total);

  const JobFlags& flags_;
  JobCommand job_;
  Grid grid_;
  std::optional<io::CheckpointFile> checkpoint_;
  ToyOptions options_;

  Clock::time_point start_ = Clock::now(), stage_start_, shown_ = start_;
  std::vector<std::string> warnings_;
  std::string items_;
  Index resumed_ = 0, done_ = 0;
  bool line_is_open_ = false;
};

/// A value on an axis, with at least `usual` digits and enough to tell it from its neighbours.
std::string format_on(const GridAxis& axis, double value, int usual);

/// Warns on standard error if some of the items have failed, and throws a ComputeError if all have.
void report_failures(Index failed, Index total, const std::string& what);

}  // namespace knode::app
