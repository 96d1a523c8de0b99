#include "job_command.hpp"

#include <knode/graph/graphviz.hpp>

#include <iostream>

namespace knode::app {

void graph_command(const JobFlags& job_flags) {
  write_graphviz(std::cout, JobCommand(job_flags).graph());
}

}  // namespace knode::app
