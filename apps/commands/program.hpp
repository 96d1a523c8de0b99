#pragma once

#include "commands.hpp"

#include <CLI/CLI.hpp>

namespace knode::app {

/// Adds a flag that takes one word, and may be repeated.
CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& words,
                      const std::string& type, const std::string& help);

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

 private:
  void drive(const std::vector<std::string>& words);

  std::string name_, summary_;
};

}  // namespace knode::app
