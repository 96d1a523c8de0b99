#include "console.hpp"

#include <knode/core/error.hpp>
#include <knode/io/output_file.hpp>
#include <knode/parallel/ranks.hpp>

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

namespace knode::app {
namespace {

volatile std::sig_atomic_t reader_has_left = 0;

void end_by_signal(int signal) {
  io::remove_unfinished_outputs();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

std::string one_line(std::string message) {
  std::ranges::replace_if(
      message, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return message;
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) std::cerr << "warning: " + one_line(warning) + '\n';
}

detail::inference::ProgressMeter progress_meter(bool quiet) {
  if (quiet) return {nullptr, false};
  return {[](const std::string& text) { std::cerr << text; }, isatty(STDERR_FILENO) != 0};
}

// A signal that is ignored, as under nohup, stays so.
void handle_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGXCPU, SIGXFSZ}) {
    if (const auto before = std::signal(signal, end_by_signal); before != SIG_DFL)
      std::signal(signal, before);
  }
  std::signal(SIGPIPE, [](int) { reader_has_left = 1; });
}

void finish_printing() {
  if (Ranks::own() == 0 && !std::cout.flush() && reader_has_left == 0)
    throw ComputeError("standard output cannot be written");
}

// Changing a stream's buffer clears its state, which on all ranks but the first is bad on purpose.
HeldOutput::HeldOutput() {
  if (std::cout && isatty(STDOUT_FILENO) == 0) original_ = std::cout.rdbuf(&held_);
}

HeldOutput::~HeldOutput() {
  if (!original_) return;
  std::cout.rdbuf(original_);
  std::cout << held_.view();
}

}  // namespace knode::app
