#pragma once

// The events of a likelihood, and the nodes that make a pass over them. The inputs of such a node
// are, in this order: the model's inputs if the node needs them, the observables' columns, the
// weights if there are any, and the event counts.

#include <knode/pdf/detail/device_model.hpp>
#include <knode/pdf/detail/sweep.hpp>

namespace knode::detail::pdf {

struct Dataset {
  std::shared_ptr<const Domain> domain;
  /// The same object as `domain` if the model is plain, and null if it is a general density.
  std::shared_ptr<const Plan> plan;
  /// The columns of the observables, followed by the weights if there are any.
  std::vector<Value> columns;
  /// The sums of CountTerms. A node that takes this value as an input can rely on the events having
  /// been checked, which happens only once.
  Value event_counts;
  /// The number of events on all ranks, and the number of events in a chunk (see chunk_of).
  Index total = 0, chunk = 0;
  Split::Rows rows;
  /// The number of the event in the columns' first row, among the events of all ranks.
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

  /// Divides the rows among the ranks, and adds the node that counts and checks the events.
  /// `held_of` is EventData::total.
  void arrange(std::optional<Index> held_of, bool drop_nan);
  /// Appends the columns and the event counts to the node's inputs.
  void attach(Node& node) const;
  /// Returns the events from `first` to `end`, for a node whose columns begin at the input `input`.
  Sample sample(const Frame& frame, std::size_t input, Index first, Index end) const;
  /// Adds up the terms of this rank's events on the device, and writes the sums over all ranks to
  /// the node's first output.
  void tally(const Context& context, const Frame& frame, std::size_t input, const Terms& terms,
             EventSums& sums) const;
};

/// Returns the number of events in a chunk, if there are `total` events in all. The sum over one
/// chunk is one term of the exact sums.
Index chunk_of(Index total);

/// Replaces the columns by ones in which the events that fail the cut lie outside the range.
void apply_cut(Dataset& data, const Value& cut);

/// Adds a node that computes the sums of CountTerms.
Value add_event_counts(const std::shared_ptr<const Dataset>& data, bool drop_nan);
/// Adds a node that computes the sums of HistogramTerms, as an array [2, bin].
Value add_histogram(const std::shared_ptr<const Dataset>& data, int observable, const Value& edges);
/// Adds a node that computes the results of RatioTerms. Port 0 is the matrix, of which only the
/// lower triangle is filled. Port 1 has the ratios of this rank's rows.
Value add_ratios(const std::shared_ptr<const Dataset>& data);
/// Returns an array with the rows of all ranks, given the array `own` of this rank's rows.
Value add_all_rows(const std::shared_ptr<const Dataset>& data, const Value& own);

/// Adds the node that computes the negative log-likelihood of a plain model.
Value add_nll(const std::shared_ptr<const Dataset>& data);
/// Makes a fit of this likelihood warn if it ends where a PDF or the whole model is negative.
void warn_of_negative_densities(const Value& nll, const std::shared_ptr<const Plan>& plan);
/// Returns the intervals as an array [intervals, 2].
HostArray table_of(const std::vector<Interval>& intervals);
/// Adds a node that computes the expected events as an array [species, bin]. Along the observable,
/// each fitted region is replaced by its entry in `intervals`.
Value add_model_projection(const std::shared_ptr<const Dataset>& data, int observable,
                           const Value& edges, const std::vector<Interval>& intervals);

/// Adds a node that computes the mean number of a toy's events in the whole range. A model that is
/// not extended expects `fitted` events in its sub-ranges.
Value add_toy_size(const std::shared_ptr<const Plan>& plan, const Value& fitted);
/// Adds a node that draws `rows` events. The node has a port for each observable, and a last port
/// for the species. If a toy's number and size are given, only `size` of the rows are events, or
/// for an extended model a Poisson number with that mean.
Value add_events(Graph& graph, const std::shared_ptr<const Plan>& plan, Index rows,
                 std::uint64_t seed, const Value& toy = {}, const Value& size = {});

}  // namespace knode::detail::pdf
