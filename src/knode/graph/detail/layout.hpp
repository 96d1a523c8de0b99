#pragma once

// Where each array of a schedule lies in an Evaluator's one block of device memory.

#include <knode/graph/detail/schedule.hpp>

#include <optional>
#include <vector>

namespace knode::detail::graph {

/// A part of that memory, which holds one array after another, each with all of its batch entries.
/// The positions of the arrays therefore depend on how many entries are in use, and the used part
/// of a region is always contiguous.
struct Region {
  Index start = 0;
  Index size = 0;  ///< for one entry
  bool batched = false;

  Index used(Index entries) const { return batched ? size * entries : size; }
};

class Layout {
 public:
  enum RegionName {
    shared_parameters,
    varying_parameters,  ///< directly after the shared ones, so that one upload serves both
    shared_values,
    varying_inputs,  ///< each has room for the whole capacity, so that it never moves
    varying_values,
    parameter_adjoints,  ///< laid out like varying_parameters
    value_adjoints,
    written_adjoints,  ///< one step writes each in full, so they need not be cleared
    region_count
  };

  struct Place {
    RegionName region;
    Index offset;  ///< for one entry
  };

  /// Lays out all inputs and parameters, the objective, and the `outputs`.
  Layout(Schedule& schedule, const std::vector<Value>& outputs, bool gradient, Index capacity);

  /// Returns the size of the whole block, in doubles.
  Index size() const { return size_; }
  Index entry_size() const;
  const Region& region(RegionName name) const { return regions_[name]; }
  Index position(const Place& place, Index entries) const;

  /// Returns the computed steps that have a place in the layout, in the order in which they run.
  const std::vector<int>& steps() const { return steps_; }
  /// Returns the place of a result. It is empty for an external input, for a view, and for a step
  /// that is not in the layout.
  std::optional<Place> value(int step, int port) const { return find(step, &Places::values, port); }
  /// Returns the place of a result's adjoint. It is empty unless the gradient flows through the
  /// result.
  std::optional<Place> adjoint(int step, int port) const {
    return find(step, &Places::adjoints, port);
  }
  /// A step that has the same array as two inputs gets a spare adjoint for the second one. The
  /// spare is added to the array's own adjoint afterwards.
  std::optional<Place> spare_adjoint(int step, int input) const {
    return find(step, &Places::spares, input);
  }
  /// Returns whether the step feeds the objective directly, and feeds no other step of the
  /// objective.
  bool is_final(int step) const { return step < std::ssize(places_) && places_[step].is_final; }

 private:
  using List = std::vector<std::optional<Place>>;
  struct Places {
    List values, adjoints, spares;
    bool is_final = false;
  };

  std::optional<Place> find(int step, List Places::*list, int k) const;
  Place take(RegionName region, Index size);
  Place take_array(RegionName region, const Shape& shape);
  void place_values(const Schedule& schedule);
  void place_adjoints(const Schedule& schedule, const std::vector<int>& objective);

  Index capacity_;
  Index size_ = 0;
  std::array<Region, region_count> regions_;
  std::vector<int> steps_;
  std::vector<Places> places_;
};

}  // namespace knode::detail::graph
