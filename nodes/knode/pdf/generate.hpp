#pragma once

#include <knode/pdf/model.hpp>

#include <cstdint>

namespace knode {

struct GeneratedEvents {
  /// A vector for each observable, in the form of EventData::columns.
  std::map<std::string, Value> columns;
  /// The index of each event's species. A species with a negative yield has no events of its own,
  /// but takes some away from the other species.
  Value species;
};

/// Draws `count` events from the model on the device. Event i depends only on the seed, on i and on
/// the model. The model's parameters are frozen at their present values, or at those in `at`, so
/// the events stay as they are while the same parameters are fitted to them.
GeneratedEvents generate(Graph& graph, const Model& model, Index count, std::uint64_t seed,
                         const std::map<std::string, double>& at = {});

/// Draws events like `generate`, from a model with conditional observables. `given` must have a
/// vector for each of those observables. Event i takes row i of the vectors, and the rows are used
/// again from the start if there are more events than rows.
GeneratedEvents generate_given(Graph& graph, const Model& model,
                               const std::map<std::string, Value>& given, Index count,
                               std::uint64_t seed, const std::map<std::string, double>& at = {});

}  // namespace knode
