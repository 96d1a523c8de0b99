#pragma once

// A group is a set of nodes that are computed together, as one expression over one grid. Its
// results may be sums.

#include <knode/core/detail/event_axis.hpp>
#include <knode/expression/detail/tape.hpp>
#include <knode/fusion/detail/tiling.hpp>

namespace knode::detail::fusion {

struct Group {
  struct Input {
    int step, port;  ///< the source of the input in a Schedule
    Axes axes;
    bool varies;  ///< whether it differs from one batch entry to the next
  };

  /// A result is its term, summed along those axes of the group that the result lacks.
  struct Result {
    expression::Id term;
    Axes axes;
  };

  struct Check {
    expression::Id term;
    bool finite;  ///< as in fusion::Check
    Axes axes;    ///< of the node's elements
    int node;
    int message;  ///< a position in the node's `messages`
  };

  /// A node that the group computes, and the term that is its result.
  struct Member {
    int node;
    expression::Id term;
  };

  Grid grid;
  Axes axes = 0;  ///< the axes of the grid that the group runs over
  expression::Tape tape;
  std::vector<Input> inputs;
  std::vector<Result> results;
  std::vector<Check> checks;
  std::vector<Member> members;  ///< in increasing order; a node may appear several times
  std::map<int, std::vector<const char*>> messages;  ///< by node
  /// If it is set, axis 0 runs over events.
  std::optional<EventAxis> events;
};

/// Finds what each term of a group depends on. It also covers terms that are added to the group's
/// tape later.
class Dependencies {
 public:
  struct Facts {
    Axes axes = 0;
    bool varies = false;
    /// The cost of the term and of all terms that it is made of, up to a cap.
    int cost = 0;
  };

  explicit Dependencies(const Group& group) : group_(group) {}
  Facts operator[](expression::Id term);

 private:
  const Group& group_;
  std::vector<Facts> facts_;
};

/// Hoists terms out of the group's loop where that saves time, and returns the group that remains.
/// The candidates are terms with fewer axes than the group, and terms that do not vary over the
/// batch. add_step(part) is called with each group of hoisted terms, and returns the number of its
/// step. Terms that do not vary are cached only if may_cache(bytes) returns true.
Group hoist(const Group& original, const std::function<int(Group)>& add_step,
            const std::function<bool(double)>& may_cache);

}  // namespace knode::detail::fusion
