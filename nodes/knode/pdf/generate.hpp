#pragma once

#include <knode/pdf/model.hpp>

#include <cstdint>

namespace knode {

struct GeneratedEvents {
  /// A vector for each observable, as EventData takes them.
  std::map<std::string, Value> columns;
  /// The number of each event's species. A species with a negative yield has no events: it takes
  /// some away from the others.
  Value species;
};

/// Draws `count` events from the model on the device. Event i depends only on the seed, on i and on
/// the model. The model's parameters are frozen at their present values, or at those in `at`, so
/// the events stay as they are while the same parameters are fitted to them.
GeneratedEvents generate(Graph& graph, const Model& model, Index count, std::uint64_t seed,
                         const std::map<std::string, double>& at = {});

/// The same for a model with conditional observables, for each of which `given` has a vector. Event
/// i takes row i of those, and the rows begin again if there are more events.
GeneratedEvents generate_given(Graph& graph, const Model& model,
                               const std::map<std::string, Value>& given, Index count,
                               std::uint64_t seed, const std::map<std::string, double>& at = {});

}  // namespace knode
