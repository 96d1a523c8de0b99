#include "campaign_command.hpp"

#include <iostream>

namespace knode::app {

void toys_command(const JobFlags& job_flags, const CampaignFlags& flags) {
  CampaignCommand command("toys", job_flags, flags, toy_warnings);
  const ToyResult result = toys(command.graph(), command.options());
  if (!job_flags.quiet)
    std::cout << command.effort() << "; " << result.failed() << " failed\n\n" << result;
  command.warn_once(result.warnings);
  command.save([&](io::OutputFile& file) { io::write_toys(file, result); });
  report_failures(detail::inference::failures_of(result));
}

}  // namespace knode::app
