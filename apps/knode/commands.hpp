#pragma once

// The driver's commands. main.cpp parses the command line into these, and each has its own file.

#include <optional>
#include <string>
#include <vector>

namespace knode::app {

struct JobFlags {
  std::string job;
  std::optional<std::string> output;
  std::vector<std::string> values;  ///< NAME=VALUE
  std::vector<std::string> inputs;  ///< NAME=FILE:/DATASET
  std::optional<std::string> split;
  bool balance = false;
  bool report = false;
  bool quiet = false;
  std::string command_line;
  /// Without the program's path and Kokkos's flags, which may differ from rank to rank.
  std::string arguments;
};

struct RunFlags {
  bool gradient = false;
  std::optional<std::string> points;
};

struct FitFlags {
  std::vector<std::string> minos;
  std::optional<double> tolerance;
  long max_evaluations = 0;
  std::string minimizer = "builtin";
};

void run_command(const JobFlags& job_flags, const RunFlags& flags);
void fit_command(const JobFlags& job_flags, const FitFlags& flags);
void graph_command(const JobFlags& job_flags);
/// All ops if the name is empty.
void ops_command(const std::string& name);
void info_command();

}  // namespace knode::app
