#pragma once

// Lets a surrounding program, such as Python, stop a long computation.

#include <atomic>
#include <exception>
#include <functional>
#include <thread>

namespace knode::detail {

/// Thrown when a computation is stopped. An Evaluator that was interrupted may hold partial
/// results, and must be discarded.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "the computation was interrupted"; }
};

/// While an InterruptScope exists, knode calls `should_stop` about 20 times a second, on the thread
/// that made the scope. If that function returns true, the computation throws Interrupted. A kernel
/// on a CPU stops between its blocks, and a GPU stops between evaluations. Only one scope can exist
/// at a time.
class InterruptScope {
 public:
  /// `should_stop` must not throw.
  explicit InterruptScope(std::function<bool()> should_stop);
  ~InterruptScope() { current = nullptr; }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  /// Returns whether the computation should stop. Any thread of a kernel may call it. A kernel that
  /// skips work because of it must call `check` afterwards.
  static bool is_stopping() { return current && current->poll(); }
  static void check() {
    if (is_stopping()) throw Interrupted();
  }

 private:
  bool poll();

  static inline InterruptScope* current = nullptr;
  std::function<bool()> should_stop_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::atomic<bool> is_stopping_ = false;
  double next_poll_;
};

}  // namespace knode::detail
