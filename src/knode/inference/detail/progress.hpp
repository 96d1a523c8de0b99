#pragma once

#include <knode/core/shape.hpp>

#include <chrono>
#include <functional>
#include <string>

namespace knode::detail::inference {

/// Shows the progress of a long run. A terminal gets one line that is overwritten, and a log gets a
/// new line from time to time.
class ProgressMeter {
 public:
  /// Nothing is shown if `write` is empty.
  ProgressMeter(std::function<void(const std::string&)> write, bool is_terminal)
      : write_(std::move(write)), is_terminal_(is_terminal) {}

  /// Shows how many items are done. It has the signature of CampaignOptions::progress.
  void show(std::string_view items, Index done, Index total);
  /// Shows the elapsed time of work whose length is not known, such as "fitting". It shows nothing
  /// while `show` is counting items.
  void show_time(std::string_view activity);
  /// Erases the terminal's line.
  void clear();
  /// Returns a summary such as "1000 toys in 2.5 s".
  std::string effort() const;

 private:
  using Clock = std::chrono::steady_clock;

  bool is_due() const;
  void put(const std::string& line);

  std::function<void(const std::string&)> write_;
  bool is_terminal_;
  Clock::time_point start_ = Clock::now(), stage_start_, shown_ = start_;
  std::string items_;
  Index resumed_ = 0, done_ = 0, total_ = 0;
  std::size_t line_length_ = 0;
};

}  // namespace knode::detail::inference
