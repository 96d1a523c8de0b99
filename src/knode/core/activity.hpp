#pragma once

#include <knode/core/shape.hpp>

#include <string>
#include <vector>

namespace knode {

struct Event {
  enum class Kind { launch, upload, download, allocation };
  Kind kind;
  std::string label;
  Index bytes = 0;
};

/// Counts launches, copies and allocations while it lives, through Kokkos Tools callbacks. A
/// tool that is loaded still sees them all. Kokkos then fences around every launch and graphs are
/// not replayed, so it is not for use beside a stopwatch. Only one can exist at a time.
class Activity {
 public:
  /// With `keep_events`, every event is also listed.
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
