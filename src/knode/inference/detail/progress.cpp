#include <knode/inference/detail/progress.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace knode::detail::inference {
namespace {

double since(std::chrono::steady_clock::time_point then) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - then).count();
}

std::string duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
  return seconds < 6000 ? fmt::format("{:.1f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

bool ProgressMeter::is_due() const {
  return write_ && since(shown_) >= (is_terminal_ ? 0.5 : std::clamp(since(start_) / 2, 2.0, 60.0));
}

// Spaces erase the previous line, since a notebook does not know the escape sequence for that.
void ProgressMeter::put(const std::string& line) {
  shown_ = Clock::now();
  if (!is_terminal_) return write_(line + '\n');
  write_(fmt::format("\r{:<{}}", line, std::exchange(line_length_, line.size())));
}

void ProgressMeter::clear() {
  if (line_length_ > 0) write_(fmt::format("\r{:<{}}\r", "", std::exchange(line_length_, 0)));
}

void ProgressMeter::show(std::string_view items, Index done, Index total) {
  done_ = done;
  total_ = total;
  if (items != items_) {
    items_ = items;
    stage_start_ = Clock::now();
    resumed_ = done;
    if (done == 0 || !write_) return;
    clear();
    return write_(
        fmt::format("Resuming from the checkpoint, after {} of {} {}\n", done, total, items));
  }
  if (done == total) return clear();
  if (!is_due()) return;
  const double rate = static_cast<double>(done - resumed_) / since(stage_start_);
  put(fmt::format("{} of {} {} ({}%), {:.4g} a second, about {} left", done, total, items,
                  100 * done / total, rate, duration(static_cast<double>(total - done) / rate)));
}

void ProgressMeter::show_time(std::string_view activity) {
  const bool is_counting = resumed_ < done_ && done_ < total_;
  if (is_counting || !is_due() || since(start_) < 2) return;
  put(fmt::format("Still {}, after {}", activity, duration(since(start_))));
}

std::string ProgressMeter::effort() const {
  return fmt::format("{} {}{} in {}", done_, items_,
                     resumed_ > 0 ? fmt::format(", the last {}", done_ - resumed_) : "",
                     duration(since(start_)));
}

}  // namespace knode::detail::inference
