#pragma once

#include "session.hpp"

#include <knode/inference/detail/progress.hpp>

namespace knode::python {

/// Shows the progress of one call on sys.stderr. The caller must hold the GIL when it makes and
/// when it destroys this object.
class Progress {
 public:
  /// `activity` is a literal, such as "fitting".
  explicit Progress(const char* activity);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  detail::inference::ProgressMeter& meter() { return meter_; }
  /// Returns the `tick` for `compute`, which shows the elapsed time.
  Work tick() {
    return [this] { meter_.show_time(activity_); };
  }

 private:
  const char* activity_;
  detail::inference::ProgressMeter meter_;
};

}  // namespace knode::python
