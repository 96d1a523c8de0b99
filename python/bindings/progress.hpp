#pragma once

#include "session.hpp"

#include <knode/inference/detail/progress.hpp>

namespace knode::python {

/// The progress of one call on sys.stderr. The call holds the GIL when it makes and destroys this.
class Progress {
 public:
  /// `activity` is a literal, such as "fitting".
  explicit Progress(const char* activity);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  detail::inference::ProgressMeter& meter() { return meter_; }
  /// For `compute`.
  Work tick() {
    return [this] { meter_.show_time(activity_); };
  }

 private:
  const char* activity_;
  detail::inference::ProgressMeter meter_;
};

}  // namespace knode::python
