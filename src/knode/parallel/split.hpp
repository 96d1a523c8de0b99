#pragma once

#include <knode/core/shape.hpp>

#include <iosfwd>
#include <string_view>
#include <vector>

namespace knode {

/// Says how events are shared out among the ranks, and on each rank between its device and its host
/// threads.
class Split {
 public:
  static constexpr Index most_parts = 1'000'000;

  /// One rank's share. The numbers are parts, relative to the sum of all shares.
  struct Share {
    Index device = 0, host = 0;
    bool operator==(const Share&) const = default;
  };

  /// The device has the rows [first, middle), and the host has the rows [middle, end).
  struct Rows {
    Index first = 0, middle = 0, end = 0;
    Index size() const { return end - first; }
  };

  /// Makes a split in which this process's device takes all events, even if there are other ranks.
  Split() = default;
  /// Makes a split from one share for each rank.
  explicit Split(std::vector<Share> shares);
  /// Returns the split that gives each rank's device the same share.
  static Split equal();
  /// Reads the form that operator<< writes. For example, "70+10,20" is for two ranks, and the first
  /// of them has a share for its host.
  static Split parse(std::string_view text);

  const std::vector<Share>& shares() const { return shares_; }
  bool spans_ranks() const { return shares_.size() > 1; }
  /// Returns this rank's part of `total` rows. Shares begin at multiples of `granule`.
  Rows rows(Index total, Index granule) const;

 private:
  std::vector<Share> shares_{{1, 0}};
  Index parts_ = 1;
};

std::ostream& operator<<(std::ostream& stream, const Split& split);

namespace detail::parallel {

/// While this clock is running, nodes compute the device's share and the host's share one after the
/// other, and add the seconds that each takes to the clock.
struct ShareClock {
  bool running = false;
  double device = 0, host = 0;
};

inline ShareClock share_clock;

}  // namespace detail::parallel
}  // namespace knode
