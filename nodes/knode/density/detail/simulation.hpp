#pragma once

// Events and Asimov data of a general density.

#include <knode/density/detail/density.hpp>
#include <knode/density/detail/events.hpp>

namespace knode::detail::density {

/// Adds nodes that simulate a density, to its own graph or to another one.
class Simulation {
 public:
  struct Request {
    Index rows;
    std::uint64_t seed;
    /// These three are as in Sampling.
    Value toy, size;
    bool is_poisson = false;
    /// Vectors of the conditional observables, and the number of their rows that are in use.
    Rows conditions;
    Value condition_count;
  };

  struct Drawn {
    /// A vector for each observable, which is infinite in the spare rows.
    std::vector<Value> columns;
    Value species;
  };

  /// `calculus` is the density's, or a copy of it.
  Simulation(const Density& density, Calculus& calculus)
      : density_(density), calculus_(calculus), integrator_(density.integrator, calculus) {}

  /// Draws the events. Some of them may lie outside the fitted regions.
  Drawn draw(const Request& request);
  /// Returns the number of events that `draw` must draw for each event inside the fitted regions.
  Expression oversampling();

  /// Returns a column for each observable, and a last column with the number of events that each
  /// point stands for, out of `count` in all. `events` gives the conditional observables, if there
  /// are any.
  std::vector<Value> asimov_data(const Expression& count, const std::optional<Events>& events);

 private:
  /// Draws events from a PDF of some variables, on a grid that follows its features. The result
  /// also has the conditions and `uniform_`.
  Points draw_part(const Part& part, const Request& request);
  /// Returns true if the species is drawn first and then each of its blocks, and false if all
  /// observables are drawn at once.
  bool draws_in_steps() const;
  Points draw_in_steps(const Request& request, Variable species);
  Expression total_yield(const SpeciesDensity& one);

  /// Returns the total, normalised on the fitted regions and 0 outside them.
  Expression pdf() const {
    return weighted(density_.is_fitted, density_.total) / density_.expected;
  }

  const Density& density_;
  Calculus& calculus_;
  Integrator integrator_;
  /// A random number between 0 and 1 for each event, and -1 in the spare rows.
  Variable uniform_ = calculus_.add_variable();
};

}  // namespace knode::detail::density
