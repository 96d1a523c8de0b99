#pragma once

#include <knode/core/shape.hpp>

#include <chrono>
#include <functional>
#include <string>

namespace knode::detail::inference {

/// Shows how far a long run is. A terminal gets one line that changes, and a log a new line now and
/// then.
class ProgressMeter {
 public:
  /// Nothing is shown if `write` is empty.
  ProgressMeter(std::function<void(const std::string&)> write, bool is_terminal)
      : write_(std::move(write)), is_terminal_(is_terminal) {}

  /// For CampaignOptions::progress.
  void show(std::string_view items, Index done, Index total);
  /// For work whose length is not known, such as "fitting". It shows nothing during a `show`n
  /// stage.
  void show_time(std::string_view activity);
  /// Wipes the terminal's line.
  void clear();
  /// Such as "1000 toys in 2.5 s".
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
