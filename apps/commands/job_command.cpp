#include "job_command.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/graph/balanced_split.hpp>
#include <knode/io/detail/job_fit.hpp>
#include <knode/parallel/ranks.hpp>

#include <iostream>

namespace knode::app {
namespace {

// Runs the action, and puts the flag and its word in front of any InputError that it throws.
template <class Action>
void under_flag(const char* flag, const std::string& word, Action action) try {
  action();
} catch (const InputError& error) {
  throw InputError(detail::text(flag, ' ', word, ": ", error.what()));
}

void apply(const JobFlags& flags, Parameters& parameters) {
  for (const std::string& word : flags.values) {
    const auto change = split_number("--set", word);
    under_flag("--set", word, [&] { parameters.set(change.first, change.second); });
  }
  for (const std::string& name : flags.freed)
    under_flag("--free", name, [&] { parameters.fix(name, false); });
  for (const std::string& name : flags.fixed)
    under_flag("--fix", name, [&] { parameters.fix(name); });
}

}  // namespace

std::shared_ptr<const Graph> graph_of(std::unique_ptr<io::Job> job, const JobFlags& flags) {
  apply(flags, job->graph().parameters());
  const auto jobs = std::make_shared<std::pair<std::unique_ptr<io::Job>, std::optional<io::Job>>>();
  const io::Job& real = *(jobs->first = std::move(job));
  if (flags.asimov) jobs->second.emplace(real, real.graph().parameters().values());
  return {jobs, flags.asimov ? &jobs->second->graph() : &real.graph()};
}

Split split_of(const JobFlags& flags) try {
  return flags.split ? Split::parse(*flags.split) : Split::equal();
} catch (const InputError& error) {
  throw InputError("--split " + flags.split.value_or("") + ": " + error.what());
}

void check_same_on_all_ranks(const std::string& text) {
  const auto own = static_cast<double>(std::hash<std::string>()(text) >> 12);
  double first = own;
  detail::parallel::take_from_first_rank({&first, 1});
  detail::require(own == first, "its job or its command line differs from that of rank 0");
}

void commit_results(io::OutputFile& file, const JobFlags& flags) {
  file.set_attribute("backend", backend_info().name);
  file.set_attribute("command_line", flags.command_line);
  file.commit();
}

std::pair<std::string, std::string> split_assignment(const char* flag,
                                                     const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  detail::require(equals != std::string::npos, flag, " ", assignment, ": expected NAME=...");
  return {assignment.substr(0, equals), assignment.substr(equals + 1)};
}

std::pair<std::string, double> split_number(const char* flag, const std::string& assignment) {
  // A workspace's names may contain an equals sign, but no number does.
  const std::size_t equals = assignment.rfind('=');
  const std::string word =
      split_assignment(flag, assignment.substr(equals == std::string::npos ? 0 : equals)).second;
  const std::string name = assignment.substr(0, equals);
  const std::optional<double> value = detail::parse_number(word);
  if (!value)
    throw InputError(detail::text(flag, ' ', assignment, ": '", word, "' is not a number"));
  return {name, *value};
}

JobCommand::JobCommand(const JobFlags& flags, std::vector<std::filesystem::path> other_inputs,
                       Events events)
    : flags_(flags) {
  load(events == Events::shared ? split_of(flags) : Split());
  check_same_on_all_ranks(flags.arguments + job_->text());
  other_inputs.insert(other_inputs.end(), job_->files().begin(), job_->files().end());
  if (flags.output && Ranks::own() == 0) output_.emplace(*flags.output, other_inputs);
  const bool has_events = !job_->notes().empty();
  if (flags.balance && has_events)
    load(balanced_split([&](const Split& split) -> const Graph& { return load(split); }));
  if ((flags.balance || graph().split().spans_ranks()) && has_events && !flags.quiet) {
    std::cout << "The events are shared out as by --split " << graph().split() << "\n\n";
  }
  if (flags.asimov) {
    require_objective("--asimov");
    real_job_ = std::move(job_);
    job_ = std::make_unique<io::Job>(*real_job_, real_job_->graph().parameters().values());
  }
  warn(job_->warnings());
  if (flags.report) activity_.emplace();
}

const Graph& JobCommand::load(const Split& split) {
  if (job_ && graph().split().shares() == split.shares()) return graph();
  job_.reset();
  job_ = flags_.load(split);
  apply(flags_, job_->graph().parameters());
  return graph();
}

void JobCommand::require(bool condition, const std::string& message) const {
  detail::require(condition, job_->files().front().string(), ": ", message);
}

void JobCommand::require_objective(const std::string& user) const {
  require(graph().has_objective(), user + " needs the key 'minimize'");
}

std::vector<io::Job::Output> JobCommand::attachments() const {
  return flags_.output ? job_->attachments() : std::vector<io::Job::Output>();
}

void JobCommand::print_notes(Evaluator& evaluator) const {
  if (flags_.quiet) return;
  for (const std::string& note : io::detail::notes_of(*job_, evaluator))
    std::cout << "Note: " << note << '\n';
}

void JobCommand::save(const std::function<void(io::OutputFile&)>& write) {
  if (!output_) return;
  write(*output_);
  output_->set_attribute("job", job_->text());
  output_->set_attribute("split", detail::text(graph().split()));
  commit_results(*output_, flags_);
}

void JobCommand::report(const Evaluator& evaluator) const {
  if (activity_) print_report(evaluator, *activity_);
}

}  // namespace knode::app
