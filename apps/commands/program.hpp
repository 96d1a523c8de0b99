#pragma once

#include "commands.hpp"

#include <knode/core/detail/text.hpp>

#include <CLI/CLI.hpp>

namespace knode::app {

/// Adds a flag that takes one word, and may be repeated.
CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& words,
                      const std::string& type, const std::string& help);

/// Adds a flag that takes one of these words, and stores the word's value in `choice`.
template <class Choice>
void add_choice(CLI::App& command, const std::string& flag, Choice& choice,
                const std::map<std::string, Choice>& words, const std::string& help) {
  const auto choose = [&choice, words](const std::string& word) { choice = words.at(word); };
  command.add_option_function<std::string>(flag, choose, help)
      ->check(CLI::IsMember(detail::keys_of(words)));
}

/// Adds --split and --balance. `work` names what they share out, such as "events".
void add_split_flags(CLI::App& command, JobFlags& flags, const std::string& work);
/// Adds -o, --report and --quiet.
void add_result_flags(CLI::App& command, JobFlags& flags);

/// A driver with all of knode's commands on jobs. A subclass says where the job comes from.
class Program {
 public:
  Program(std::string name, std::string summary)
      : name_(std::move(name)), summary_(std::move(summary)) {}
  virtual ~Program() = default;

  /// Runs the command that the arguments name, and returns the exit status.
  int main(int argc, char** argv);

  /// Adds the options that choose the model to a command that needs one.
  virtual void add_options(CLI::App& command) = 0;
  /// Returns the job that those options have chosen.
  virtual std::unique_ptr<io::Job> load(const Split& split) const = 0;
  /// Returns the jobs of a whole patchset, if the options name one. A command that can test many
  /// signals at once calls this before `load`.
  virtual std::optional<SignalJobs> load_signals() const { return {}; }

  /// A command that only some programs have, and the function that runs it.
  struct Tool {
    const CLI::App* command;
    std::function<void()> run;
    bool needs_device = true;
  };

  /// Adds the commands that only this program has.
  virtual std::vector<Tool> add_tools(CLI::App& /*app*/, JobFlags& /*job*/) { return {}; }

 private:
  void drive(const std::vector<std::string>& words);

  std::string name_, summary_;
};

}  // namespace knode::app
