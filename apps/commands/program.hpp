#pragma once

#include "commands.hpp"

#include <knode/core/detail/text.hpp>

#include <CLI/CLI.hpp>

namespace knode::app {

/// Adds a flag that takes one word, and may be repeated.
CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& words,
                      const std::string& type, const std::string& help);

/// Adds a flag that takes one of these words.
template <class Choice>
void add_choice(CLI::App& command, const std::string& flag, Choice& choice,
                const std::map<std::string, Choice>& words, const std::string& help) {
  const auto choose = [&choice, words](const std::string& word) { choice = words.at(word); };
  command.add_option_function<std::string>(flag, choose, help)
      ->check(CLI::IsMember(detail::keys_of(words)));
}

/// Adds --split and --balance.
void add_split_flags(CLI::App& command, JobFlags& flags, const std::string& work);
/// Adds -o, --report and --quiet.
void add_result_flags(CLI::App& command, JobFlags& flags);

/// A driver with all of knode's commands, for a model from wherever it takes that.
class Program {
 public:
  Program(std::string name, std::string summary)
      : name_(std::move(name)), summary_(std::move(summary)) {}
  virtual ~Program() = default;

  /// Returns the exit status.
  int main(int argc, char** argv);

  /// Adds the options that choose the model to a command that needs one.
  virtual void add_options(CLI::App& command) = 0;
  virtual std::unique_ptr<io::Job> load(const Split& split) const = 0;
  /// For a command that can test many signals at once. It is called before `load`.
  virtual std::optional<SignalJobs> load_signals() const { return {}; }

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
