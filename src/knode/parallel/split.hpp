#pragma once

#include <knode/core/shape.hpp>

#include <iosfwd>
#include <string_view>
#include <vector>

namespace knode {

/// How events are shared out: among the ranks, and on each between its device and its host threads.
class Split {
 public:
  static constexpr Index most_parts = 1'000'000;

  /// In parts of the sum of all shares.
  struct Share {
    Index device = 0, host = 0;
    bool operator==(const Share&) const = default;
  };

  /// The device has the rows from `first` to `middle`, and the host those from there to `end`.
  struct Rows {
    Index first = 0, middle = 0, end = 0;
    Index size() const { return end - first; }
  };

  /// This process's device takes everything, whatever other ranks there are.
  Split() = default;
  /// One share for each rank.
  explicit Split(std::vector<Share> shares);
  /// The same share for the device of each rank.
  static Split equal();
  /// Reads what operator<< writes: "70+10,20" for two ranks, the first with a share for its host.
  static Split parse(std::string_view text);

  const std::vector<Share>& shares() const { return shares_; }
  bool spans_ranks() const { return shares_.size() > 1; }
  /// This rank's of `total` rows. Shares begin at multiples of `granule`.
  Rows rows(Index total, Index granule) const;

 private:
  std::vector<Share> shares_{{1, 0}};
  Index parts_ = 1;
};

std::ostream& operator<<(std::ostream& stream, const Split& split);

namespace detail::parallel {

/// While it runs, nodes do the device's and the host's share one after the other, and add the
/// seconds that each takes.
struct ShareClock {
  bool running = false;
  double device = 0, host = 0;
};

inline ShareClock share_clock;

}  // namespace detail::parallel
}  // namespace knode
