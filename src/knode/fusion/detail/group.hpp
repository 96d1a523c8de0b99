#pragma once

// Nodes that are computed together: one expression over one grid, whose results may be summed.

#include <knode/core/detail/event_axis.hpp>
#include <knode/expression/detail/tape.hpp>
#include <knode/fusion/detail/tiling.hpp>

namespace knode::detail::fusion {

struct Group {
  struct Input {
    int step, port;  ///< where it comes from, in a Schedule
    Axes axes;
    bool varies;  ///< from one batch entry to the next
  };

  /// The term, summed along those axes of the group that the result lacks.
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
  Axes axes = 0;  ///< those of the grid that it runs over
  expression::Tape tape;
  std::vector<Input> inputs;
  std::vector<Result> results;
  std::vector<Check> checks;
  std::vector<Member> members;  ///< in rising order; a node may be there several times
  std::map<int, std::vector<const char*>> messages;  ///< by node
  /// If it is set, axis 0 runs over events.
  std::optional<EventAxis> events;
};

/// What each term of a group depends on. It follows the group's tape as that grows.
class Dependencies {
 public:
  struct Facts {
    Axes axes = 0;
    bool varies = false;
    /// Of the term and all that it is made of; large costs are cut off.
    int cost = 0;
  };

  explicit Dependencies(const Group& group) : group_(group) {}
  Facts operator[](expression::Id term);

 private:
  const Group& group_;
  std::vector<Facts> facts_;
};

/// Moves out of the group's loop what has fewer axes than the group, and what does not vary, where
/// that pays. add_step(part) gets each group that computes such terms, and returns its number as a
/// step. Terms that do not vary are kept only if may_keep(bytes) agrees.
Group hoist(const Group& original, const std::function<int(Group)>& add_step,
            const std::function<bool(double)>& may_keep);

}  // namespace knode::detail::fusion
