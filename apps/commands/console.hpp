#pragma once

// What a command prints, and how it keeps its results safe from trouble with printing.

#include <knode/inference/detail/progress.hpp>

#include <sstream>
#include <string>
#include <vector>

namespace knode::app {

/// Returns the message without control characters. A message may quote a file, which must not
/// command the terminal.
std::string one_line(std::string message);

/// Prints each warning on a line of standard error, behind "warning: ".
void warn(const std::vector<std::string>& warnings);

/// Returns a meter that writes to standard error, or nowhere if `quiet`.
detail::inference::ProgressMeter progress_meter(bool quiet);

/// Has the signals that end a program remove its unfinished output files first. A reader that
/// leaves a pipe, as `head` does, no longer ends the program.
void handle_signals();

/// Flushes standard output. Throws a ComputeError if some of it is lost, unless its reader has
/// left.
void finish_printing();

/// While it lives, what goes to standard output is held back, unless that is a terminal. A pipe
/// that nobody reads could otherwise stop a command before it has saved its results.
class HeldOutput {
 public:
  HeldOutput();
  ~HeldOutput();
  HeldOutput(const HeldOutput&) = delete;
  HeldOutput& operator=(const HeldOutput&) = delete;

 private:
  std::stringbuf held_;
  std::streambuf* original_ = nullptr;
};

}  // namespace knode::app
