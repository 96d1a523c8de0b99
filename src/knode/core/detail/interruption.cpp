#include <knode/core/detail/interruption.hpp>

#include <ctime>

namespace knode::detail {
namespace {

constexpr double period = 0.05;

// This clock is several times faster to read than the precise one.
double coarse_seconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

InterruptScope::InterruptScope(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)), next_poll_(coarse_seconds() + period) {
  current = this;
}

bool InterruptScope::poll() {
  if (is_stopping_.load(std::memory_order_relaxed)) return true;
  if (std::this_thread::get_id() != owner_ || coarse_seconds() < next_poll_) return false;
  is_stopping_ = should_stop_();
  next_poll_ = coarse_seconds() + period;
  return is_stopping_;
}

}  // namespace knode::detail
