#include "campaign_command.hpp"

#include <iostream>

namespace knode::app {

void scan_command(const JobFlags& job_flags, const CampaignFlags& flags) {
  CampaignCommand command("scan", job_flags, flags, scan_warnings);
  const ScanResult result =
      scan(command.graph(), command.grid(), {command.options(), flags.profile});
  if (!job_flags.quiet) std::cout << command.effort() << "\n\n" << result;
  command.save([&](io::OutputFile& file) { io::write_scan(file, result); });
  report_failures(detail::inference::failures_of(result));
}

}  // namespace knode::app
