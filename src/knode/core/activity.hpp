#pragma once

#include <knode/core/shape.hpp>

#include <string>
#include <vector>

namespace knode {

/// One launch, copy or allocation that an Activity has seen.
struct Event {
  enum class Kind { launch, upload, download, allocation };
  Kind kind;
  std::string label;
  Index bytes = 0;
};

/// Counts launches, copies and allocations for as long as it exists, through the callbacks of
/// Kokkos Tools. A tool that is loaded still sees all of them. Do not use an Activity while you
/// measure time, because Kokkos then fences around every launch and CUDA graphs are not replayed.
/// Only one Activity can exist at a time.
class Activity {
 public:
  /// If `keep_events` is true, every event is also recorded for `events`.
  explicit Activity(bool keep_events = false);
  ~Activity();
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;

  Index count(Event::Kind kind) const { return totals_[static_cast<int>(kind)].count; }
  Index bytes(Event::Kind kind) const { return totals_[static_cast<int>(kind)].bytes; }
  const std::vector<Event>& events() const { return events_; }

 private:
  struct Callbacks;
  struct Total {
    Index count = 0;
    Index bytes = 0;
  };
  std::array<Total, 4> totals_;
  bool keep_events_;
  std::vector<Event> events_;
};

}  // namespace knode
