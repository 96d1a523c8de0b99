#include "campaign_command.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/parallel/ranks.hpp>

#include <fmt/format.h>
#include <unistd.h>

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

std::string duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
  return seconds < 6000 ? fmt::format("{:.1f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

CampaignCommand::CampaignCommand(const std::string& name, const JobFlags& job_flags,
                                 const CampaignFlags& flags,
                                 std::vector<std::string> (*warnings_of)(const Graph&))
    : flags_(job_flags), job_(job_flags, {}, JobCommand::Events::whole), options_(flags.toys) {
  job_.require_objective(name);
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
    show(items, done, total);
  };
  if (job_flags.report)
    options_.inspect = [this](const Evaluator& evaluator) { job_.report(evaluator); };
}

// A terminal gets one line that changes, and a log a new one now and then.
void CampaignCommand::show(std::string_view items, Index done, Index total) {
  const auto now = Clock::now();
  const auto since = [&](Clock::time_point then) {
    return std::chrono::duration<double>(now - then).count();
  };
  warn(std::exchange(warnings_, {}));
  done_ = done;
  if (items != items_) {
    items_ = items;
    stage_start_ = now;
    resumed_ = done;
    if (done > 0 && !flags_.quiet)
      std::cerr << fmt::format("Resuming from the checkpoint, after {} of {} {}\n", done, total,
                               items);
    return;
  }
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (done == total && std::exchange(line_is_open_, false)) std::cerr << "\r\033[K";
  if (flags_.quiet || done == total ||
      since(shown_) < (is_terminal ? 0.5 : std::clamp(since(start_) / 2, 2.0, 60.0)))
    return;
  shown_ = now;
  line_is_open_ = is_terminal;
  const double rate = static_cast<double>(done - resumed_) / since(stage_start_);
  std::cerr << fmt::format("{}{} of {} {} ({}%), {:.4g} a second, about {} left{}",
                           is_terminal ? "\r" : "", done, total, items, 100 * done / total, rate,
                           duration(static_cast<double>(total - done) / rate),
                           is_terminal ? "\033[K" : "\n");
}

std::string CampaignCommand::effort() const {
  const std::chrono::duration<double> seconds = Clock::now() - start_;
  return fmt::format("{} {}{} in {}", done_, items_,
                     resumed_ > 0 ? fmt::format(", the last {}", done_ - resumed_) : "",
                     duration(seconds.count()));
}

void CampaignCommand::save(const std::function<void(io::OutputFile&)>& write) {
  job_.save(write);
  if (checkpoint_) checkpoint_->remove();
}

std::string format_on(const GridAxis& axis, double value, int usual) {
  const double step = axis.values.size() > 1 ? axis.values[1] - axis.values[0] : 0;
  return detail::format_resolved(value, step, usual);
}

void report_failures(Index failed, Index total, const std::string& what) {
  if (failed == total) throw ComputeError(detail::text("all ", total, " ", what));
  if (failed > 0) warn({fmt::format("{} of {} {}", failed, total, what)});
}

}  // namespace knode::app
