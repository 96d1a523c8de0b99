#pragma once

// The nodes that make a pass over the events. Their inputs are the model's, if they need it, then
// the observables' columns, the weights if there are any, and the census.

#include <knode/pdf/detail/device_model.hpp>
#include <knode/pdf/detail/sweep.hpp>

namespace knode::detail::pdf {

struct Dataset {
  std::shared_ptr<const Domain> domain;
  /// The same object, unless the model is a general density.
  std::shared_ptr<const Plan> plan;
  /// The observables', and then the weights.
  std::vector<Value> columns;
  /// The sums of CensusTerms. As an input it has the events checked, once, before they are used.
  Value census;
  Index total = 0, chunk = 0;
  Split::Rows rows;
  /// The number of the event in the columns' first row.
  Index first_held = 0;
  bool spans_ranks = false;
  /// The cut that has been applied to the columns, if any, and the observables that it uses.
  Value cut;
  std::vector<std::string> cut_observables;
  /// Whether the rows are Asimov data. A weight is then the number of events that a row stands for.
  bool is_asimov = false;

  bool has_weights() const { return columns.size() > domain->observables.size(); }
  /// Whether the rows are weighted events, so that the errors of a fit need a correction.
  bool is_weighted() const { return has_weights() && !is_asimov; }

  /// Shares the rows out, and has them checked. `held_of` is EventData::total.
  void arrange(std::optional<Index> held_of, bool drop_nan);
  /// Appends the columns and the census to the node's inputs.
  void attach(Node& node) const;
  /// The events from `first` to `end`, for a node whose columns begin at this input.
  Sample sample(const Frame& frame, std::size_t input, Index first, Index end) const;
  /// Adds up the terms for this rank's events on the device, and writes the sums of all ranks.
  void tally(const Context& context, const Frame& frame, std::size_t input, const Terms& terms,
             EventSums& sums) const;
};

/// The events that make one term of the exact sums, if there are so many in all.
Index chunk_of(Index total);

/// Replaces the columns by ones in which the events that fail the cut lie outside the range.
void apply_cut(Dataset& data, const Value& cut);

/// The nodes, with the results that their terms describe.
Value add_census(const std::shared_ptr<const Dataset>& data, bool drop_nan);
Value add_histogram(const std::shared_ptr<const Dataset>& data, int observable, const Value& edges);
/// The matrix, of which only the lower triangle is filled, and as port 1 this rank's rows.
Value add_ratios(const std::shared_ptr<const Dataset>& data);
/// An array of this rank's rows, with those of the others around it.
Value add_all_rows(const std::shared_ptr<const Dataset>& data, const Value& own);

Value add_nll(const std::shared_ptr<const Dataset>& data);
/// Has a fit of this likelihood warn if it ends where a PDF or the whole model is negative.
void warn_of_negative_densities(const Value& nll, const std::shared_ptr<const Plan>& plan);
/// An array [intervals, 2].
HostArray table_of(const std::vector<Interval>& intervals);
/// The expected events [species, bin], if the fitted regions had these intervals in the observable.
Value add_model_projection(const std::shared_ptr<const Dataset>& data, int observable,
                           const Value& edges, const std::vector<Interval>& intervals);

/// The mean number of a toy's events in the whole range. A model that is not extended expects
/// `fitted` of them in its sub-ranges.
Value add_toy_size(const std::shared_ptr<const Plan>& plan, const Value& fitted);
/// A port for each observable, and one for the species. With a toy's number and size, only that
/// many rows are events, or for an extended model a Poisson number of them.
Value add_events(Graph& graph, const std::shared_ptr<const Plan>& plan, Index rows,
                 std::uint64_t seed, const Value& toy = {}, const Value& size = {});

}  // namespace knode::detail::pdf
