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
    /// As in Sampling.
    Value toy, size;
    bool is_poisson = false;
    /// Vectors of the conditional observables, and the number of their rows that are in use.
    Rows conditions;
    Value condition_count;
  };

  struct Drawn {
    /// For each observable. They are infinite in the spare rows.
    std::vector<Value> columns;
    Value species;
  };

  /// `calculus` is the density's, or a copy of it.
  Simulation(const Density& density, Calculus& calculus)
      : density_(density), calculus_(calculus), integrator_(density.integrator, calculus) {}

  /// Its events may lie outside the fitted regions too. `excess` is how many it needs for each one
  /// inside.
  Drawn draw(const Request& request);
  Expression excess();

  /// A column for each observable, and then one with the share of the `count` events that each
  /// point stands for. `events` gives the conditional observables, if there are any.
  std::vector<Value> asimov_data(const Expression& count, const std::optional<Events>& events);

 private:
  /// Events of a PDF of some variables, with its features. The result also has the conditions, and
  /// `lot_`.
  Points draw_part(const Part& part, const Request& request);
  /// Whether the species are drawn first and then each of their blocks, and not all observables at
  /// once.
  bool draws_in_steps() const;
  Points draw_in_steps(const Request& request, Variable species);
  Expression total_yield(const SpeciesDensity& one);

  /// The total, normalised on the fitted regions and 0 outside.
  Expression pdf() const {
    return weighted(density_.is_fitted, density_.total) / density_.expected;
  }

  const Density& density_;
  Calculus& calculus_;
  Integrator integrator_;
  /// A random number between 0 and 1 for each event, and -1 in the spare rows.
  Variable lot_ = calculus_.add_variable();
};

}  // namespace knode::detail::density
