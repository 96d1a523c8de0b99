#include "job_command.hpp"

#include <knode/graph/graphviz.hpp>

#include <iostream>

namespace knode::app {

void graph_command(const JobFlags& job_flags) {
  JobFlags flags = job_flags;
  flags.quiet = true;
  write_graphviz(std::cout, JobCommand(flags).graph());
}

}  // namespace knode::app
