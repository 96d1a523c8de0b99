#pragma once

// Where each array of a schedule lies in an Evaluator's one block of device memory.

#include <knode/graph/detail/schedule.hpp>

#include <optional>
#include <vector>

namespace knode::detail::graph {

/// A stretch of that memory: one array after another, each with all its batch entries. So the
/// positions depend on how many entries are in use, and a region is contiguous for any number.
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
    varying_parameters,  ///< right behind the shared ones: one upload serves both
    shared_values,
    varying_inputs,  ///< each has room for the whole capacity, so that it never moves
    varying_values,
    parameter_adjoints,  ///< laid out like varying_parameters
    value_adjoints,
    written_adjoints,  ///< which one step writes in full, so that they need not be cleared
    region_count
  };

  struct Place {
    RegionName region;
    Index offset;  ///< for one entry
  };

  /// It has room for all inputs and parameters, for the objective, and for the `outputs`.
  Layout(Schedule& schedule, const std::vector<Value>& outputs, bool gradient, Index capacity);

  /// In doubles.
  Index size() const { return size_; }
  Index entry_size() const;
  const Region& region(RegionName name) const { return regions_[name]; }
  Index position(const Place& place, Index entries) const;

  /// The computed steps that it has room for, in the order in which they run.
  const std::vector<int>& steps() const { return steps_; }
  /// Empty for an external input, a view, and a step that it has no room for.
  std::optional<Place> value(int step, int port) const { return find(step, &Places::values, port); }
  /// Empty unless the gradient flows through it.
  std::optional<Place> adjoint(int step, int port) const {
    return find(step, &Places::adjoints, port);
  }
  /// A step that takes one array twice gets a spare adjoint for the repeat, to be added afterwards.
  std::optional<Place> spare_adjoint(int step, int input) const {
    return find(step, &Places::spares, input);
  }
  /// Whether the objective needs the step, but no other step of the objective does.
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
