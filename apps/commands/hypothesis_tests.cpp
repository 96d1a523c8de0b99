// The commands cls, limit, significance and impacts.

#include "campaign_command.hpp"

#include <knode/core/detail/text.hpp>

#include <fmt/format.h>

#include <iostream>

namespace knode::app {
namespace {

using detail::require;

std::vector<std::string> no_warnings(const Graph& /*graph*/) { return {}; }

// For a whole patchset, the command loads the job of the first point, from which it takes the list
// of input files and the warnings.
JobFlags with_first_point(JobFlags flags, const std::optional<SignalJobs>& signals) {
  if (signals) flags.load = [load = signals->load](const Split&) { return load(0); };
  return flags;
}

class TestCommand {
 public:
  TestCommand(const std::string& name, const JobFlags& job_flags, const CampaignFlags& campaign,
              const TestFlags& flags, const std::optional<SignalJobs>& signals = {})
      : job_flags_(with_first_point(job_flags, signals)),
        command_(
            name, job_flags_, campaign, flags.toys > 0 && !signals ? toy_warnings : no_warnings,
            fmt::format("{} {} {} {} {} {} {}{}", flags.poi, flags.toys, flags.null, flags.value,
                        flags.level, flags.points, flags.signal.value_or(detail::not_a_number),
                        signals ? signals->digest : "")) {
    if (signals) {
      signal_grid = {signals->points, [this, load = signals->load](Index point) {
                       return graph_of(load(point), job_flags_);
                     }};
    }
    const ToyOptions& toys = command_.options();
    options = {toys,
               signals && flags.poi.empty() ? command_.job().poi()
                                            : command_.job().tested_parameter(flags.poi),
               campaign.statistic,
               flags.null,
               flags.toys,
               toys.seed,
               toys.kind,
               toys.save_data};
  }

  const Graph& graph() const { return command_.graph(); }
  const Grid& grid() const { return command_.grid(); }

  template <class Result>
  void finish(const Result& result, void (*write)(io::OutputFile&, const Result&)) {
    if (!job_flags_.quiet && options.toys > 0) std::cout << command_.effort() << "\n\n";
    if (!job_flags_.quiet) std::cout << result;
    command_.warn_once(result.warnings);
    command_.save([&](io::OutputFile& file) { write(file, result); });
  }

  TestOptions options;
  std::optional<SignalGrid> signal_grid;

 private:
  JobFlags job_flags_;
  CampaignCommand command_;
};

}  // namespace

void cls_command(const JobFlags& job_flags, const CampaignFlags& campaign, const TestFlags& flags) {
  TestCommand command("cls", job_flags, campaign, flags, job_flags.load_signals());
  if (const std::optional<SignalGrid>& grid = command.signal_grid)
    return command.finish(cls(*grid, flags.value, command.options), io::write_signal_grid);
  command.finish(cls(command.graph(), flags.value, command.options), io::write_cls);
}

void limit_command(const JobFlags& job_flags, const CampaignFlags& campaign,
                   const TestFlags& flags) {
  TestCommand command("limit", job_flags, campaign, flags, job_flags.load_signals());
  LimitOptions options{command.options, flags.level, {}, flags.points};
  require(command.grid().size() <= 1, "a limit has one parameter, so --over takes one axis");
  for (const auto& [parameter, values] : command.grid()) {
    require(options.poi.empty() || options.poi == parameter, "--over names '", parameter, "', but ",
            flags.poi.empty() ? "the job's key 'poi'" : "--poi", " names '", options.poi, "'");
    options.poi = parameter;
    options.values = values;
  }
  if (const std::optional<SignalGrid>& grid = command.signal_grid)
    return command.finish(limit(*grid, options), io::write_signal_grid);
  command.finish(limit(command.graph(), options), io::write_limit);
}

void significance_command(const JobFlags& job_flags, const CampaignFlags& campaign,
                          const TestFlags& flags) {
  TestCommand command("significance", job_flags, campaign, flags);
  SignificanceOptions options{command.options, flags.signal};
  options.starts = campaign.starts.value_or(options.starts);
  command.finish(significance(command.graph(), options), io::write_significance);
}

void impacts_command(const JobFlags& job_flags, const CampaignFlags& campaign,
                     const TestFlags& flags) {
  TestCommand command("impacts", job_flags, campaign, flags);
  command.finish(impacts(command.graph(), {command.options, command.options.poi}),
                 io::write_impacts);
}

}  // namespace knode::app
