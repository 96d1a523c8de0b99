#pragma once

// The commands that all drivers have, and their flags. program.cpp parses the command line into
// these structs, and calls the command.

#include <knode/inference/signal_grid.hpp>
#include <knode/io/job.hpp>

#include <memory>
#include <optional>

namespace knode::app {

/// The jobs of a whole patchset.
struct SignalJobs {
  SignalPoints points;
  std::function<std::unique_ptr<io::Job>(Index point)> load;
  /// A hash that changes if the signal of any point changes.
  std::string digest;
};

/// The flags that many commands share, and the functions that load the job.
struct JobFlags {
  std::function<std::unique_ptr<io::Job>(const Split&)> load;
  /// Returns nothing unless the flags name a whole patchset.
  std::function<std::optional<SignalJobs>()> load_signals;
  std::optional<std::string> output;
  std::vector<std::string> values;  ///< NAME=VALUE
  std::vector<std::string> fixed, freed;
  std::optional<std::string> split;
  bool balance = false;
  bool report = false;
  bool quiet = false;
  MinimizerOptions minimizer;
  std::string command_line;
  /// The command line without the program's path and Kokkos's flags, which may differ from rank to
  /// rank.
  std::string arguments;
  bool asimov = false;
};

struct RunFlags {
  bool gradient = false;
  std::optional<std::string> points;
};

struct FitFlags {
  std::vector<std::string> minos;
  std::string minimizer = "builtin";
  int refreshes = 0;
  bool no_errors = false;
  std::optional<std::string> start;
  Index starts = 1;
  std::uint64_t seed = 0;
};

/// The flags of the commands that make many fits: scans, toys, intervals and hypothesis tests.
struct CampaignFlags {
  std::vector<std::string> over;  ///< NAME=LO:HI:N
  bool profile = false;
  ToyOptions toys;
  std::optional<Index> starts;
  double level = 0.9;
  std::optional<std::string> checkpoint;
  double checkpoint_seconds = 10;
  std::vector<std::string> fit_values;  ///< NAME=VALUE
  std::optional<TestStatistic> statistic;
};

/// The flags of cls, limit, significance and impacts.
struct TestFlags {
  std::string poi;
  Index toys = 0, points = 15;
  double null = 0, value = 0, level = 0.95;
  std::optional<double> signal;
};

void run_command(const JobFlags& job_flags, const RunFlags& flags);
void fit_command(const JobFlags& job_flags, const FitFlags& flags);
void scan_command(const JobFlags& job_flags, const CampaignFlags& flags);
void toys_command(const JobFlags& job_flags, const CampaignFlags& flags);
void interval_command(const JobFlags& job_flags, const CampaignFlags& flags);
void cls_command(const JobFlags& job_flags, const CampaignFlags& campaign, const TestFlags& flags);
void limit_command(const JobFlags& job_flags, const CampaignFlags& campaign,
                   const TestFlags& flags);
void significance_command(const JobFlags& job_flags, const CampaignFlags& campaign,
                          const TestFlags& flags);
void impacts_command(const JobFlags& job_flags, const CampaignFlags& campaign,
                     const TestFlags& flags);
void graph_command(const JobFlags& job_flags);
/// Describes the op with this name, or all ops if the name is empty.
void ops_command(const std::string& name);
void info_command();

/// Splits a flag's NAME=TEXT at the equals sign. `flag` is the flag's name for the error message.
std::pair<std::string, std::string> split_assignment(const char* flag,
                                                     const std::string& assignment);
/// Splits a flag's NAME=NUMBER, and parses the number.
std::pair<std::string, double> split_number(const char* flag, const std::string& assignment);

}  // namespace knode::app
