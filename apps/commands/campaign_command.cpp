#include "campaign_command.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/parallel/ranks.hpp>

#include <fmt/format.h>

#include <cmath>
#include <iostream>
#include <utility>

namespace knode::app {
namespace {

using detail::require;

GridAxis read_axis(const std::string& word) {
  constexpr double most = 1e8;
  const auto [name, range] = split_assignment("--over", word);
  std::vector<double> numbers;
  std::istringstream parts(range + ":");
  for (std::string part; std::getline(parts, part, ':');)
    numbers.push_back(detail::parse_number(part).value_or(detail::not_a_number));
  require(numbers.size() == 3 && std::isfinite(numbers[1] - numbers[0]), "--over ", word,
          ": expected NAME=LO:HI:N, with numbers");
  const double count = numbers[2];
  require(count >= 1 && count <= most && count == std::floor(count), "--over ", word,
          ": N must be a whole number from 1 to ", most);
  return {name, linspace(numbers[0], numbers[1], static_cast<Index>(count)).values()};
}

}  // namespace

CampaignCommand::CampaignCommand(const std::string& name, const JobFlags& job_flags,
                                 const CampaignFlags& flags,
                                 std::vector<std::string> (*warnings_of)(const Graph&),
                                 const std::string& own_settings)
    : job_(job_flags, {}, JobCommand::Events::whole),
      options_(flags.toys),
      meter_(progress_meter(job_flags.quiet)) {
  job_.require_objective(name);
  printed_.insert(job().warnings().begin(), job().warnings().end());
  warnings_ = warnings_of(graph());
  std::string settings = detail::text(name, ' ', flags.profile, ' ', options_.count, ' ',
                                      options_.seed, ' ', static_cast<int>(options_.kind), ' ',
                                      options_.errors, ' ', flags.starts.value_or(-1), ' ');
  for (const std::string& word : flags.over) {
    const auto& [parameter, values] = grid_.emplace_back(read_axis(word));
    settings +=
        fmt::format("{} {} {} {} ", parameter, values.front(), values.back(), values.size());
  }
  const MinimizerOptions& minimizer = options_.minimizer = job_flags.minimizer;
  settings += fmt::format("{} {} {} {}", minimizer.tolerance, minimizer.max_evaluations,
                          minimizer.kinks, job_.text());
  // What is not given adds nothing, so that the checkpoints of earlier releases stay valid.
  settings += own_settings;
  if (flags.statistic) settings += detail::text(" statistic ", static_cast<int>(*flags.statistic));
  if (options_.save_data) settings += " with data";
  for (const std::string& word : flags.fit_values) {
    const auto [parameter, value] = split_number("--fit-set", word);
    options_.fit_at[parameter] = value;
    settings += " set " + word;
  }
  for (const std::string& parameter : options_.fit_fixed) settings += " fix " + parameter;
  for (const std::string& parameter : options_.fit_free) settings += " free " + parameter;
  require(!options_.save_data || job_flags.output, "--save-data needs an output file; add -o");

  if ((flags.checkpoint || job_flags.output) && Ranks::own() == 0) {
    namespace fs = std::filesystem;
    const fs::path file = flags.checkpoint.value_or(job_flags.output.value_or("") + ".checkpoint");
    const auto whole = [](const fs::path& path) {
      std::error_code ignored;
      return io::detail::final_target(path, ignored);
    };
    require(!job_flags.output || whole(file) != whole(*job_flags.output),
            "--checkpoint cannot be the output file");
    options_.checkpoint = &checkpoint_.emplace(file, graph(), settings, flags.checkpoint_seconds);
  }
  options_.progress = [this](std::string_view items, Index done, Index total) {
    warn_once(std::exchange(warnings_, {}));
    meter_.show(items, done, total);
  };
  if (job_flags.report)
    options_.inspect = [this](const Evaluator& evaluator) { job_.report(evaluator); };
}

void CampaignCommand::warn_once(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (printed_.insert(warning).second) warn({warning});
  }
}

void CampaignCommand::save(const std::function<void(io::OutputFile&)>& write) {
  job_.save(write);
  if (checkpoint_) checkpoint_->remove();
}

void report_failures(const std::vector<detail::inference::Failures>& all) {
  for (const detail::inference::Failures& failures : all) warn(failures.warnings());
}

}  // namespace knode::app
