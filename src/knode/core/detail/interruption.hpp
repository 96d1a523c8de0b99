#pragma once

// How a host program, such as Python, stops a long computation.

#include <atomic>
#include <exception>
#include <functional>
#include <thread>

namespace knode::detail {

/// An Evaluator that this has passed through may hold partial results, and must be discarded.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "the computation was interrupted"; }
};

/// While one exists, knode calls `should_stop` about 20 times a second, on the thread that made it.
/// If that returns true, the computation throws Interrupted. A kernel on a CPU stops between its
/// blocks, and a GPU between evaluations. Only one can exist at a time.
class InterruptScope {
 public:
  /// `should_stop` must not throw.
  explicit InterruptScope(std::function<bool()> should_stop);
  ~InterruptScope() { current = nullptr; }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  /// Any thread of a kernel may ask. A kernel that leaves out work must then call `check`.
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
