#include "job_command.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/nodes.hpp>

namespace knode::app {
namespace {

std::pair<std::string, std::string> split(const char* flag, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  detail::require(equals != std::string::npos, flag, " ", assignment, ": expected NAME=...");
  return {assignment.substr(0, equals), assignment.substr(equals + 1)};
}

std::map<std::string, std::string> sources_of(const JobFlags& flags) {
  std::map<std::string, std::string> sources;
  for (const std::string& assignment : flags.inputs) {
    const auto [name, source] = split("--input", assignment);
    sources[name] = source;
  }
  return sources;
}

void apply(const std::string& assignment, Parameters& parameters) {
  const auto [name, word] = split("--set", assignment);
  try {
    const std::optional<double> value = detail::parse_number(word);
    if (!value) throw InputError("'" + word + "' is not a number");
    parameters.set(name, *value);
  } catch (const InputError& error) {
    throw InputError("--set " + assignment + ": " + error.what());
  }
}

}  // namespace

JobCommand::JobCommand(const JobFlags& flags, std::vector<std::filesystem::path> other_inputs)
    : flags_(flags), job_(flags.job, builtin_ops(), sources_of(flags)) {
  for (const std::string& assignment : flags.values) apply(assignment, job_.graph().parameters());
  other_inputs.insert(other_inputs.end(), job_.files().begin(), job_.files().end());
  if (flags.output) output_.emplace(*flags.output, other_inputs);
  if (flags.report) activity_.emplace();
}

void JobCommand::save(const std::function<void(io::OutputFile&)>& write) {
  if (!output_) return;
  write(*output_);
  output_->set_attribute("backend", backend_info().name);
  output_->set_attribute("command_line", flags_.command_line);
  output_->set_attribute("job", job_.text());
  output_->commit();
}

void JobCommand::report(const Evaluator& evaluator) const {
  if (activity_) print_report(evaluator, *activity_);
}

}  // namespace knode::app
