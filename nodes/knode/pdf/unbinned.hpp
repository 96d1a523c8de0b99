#pragma once

#include <knode/graph/registry.hpp>
#include <knode/pdf/model.hpp>

#include <memory>

namespace knode {
namespace detail::pdf {
struct Dataset;
struct GeneralForm;
}  // namespace detail::pdf

/// The events that a model is fitted to. No derivative is taken with respect to them.
struct EventData {
  /// A vector for each observable. One that is not here is what the graph has under its name.
  std::map<std::string, Value> columns;
  /// Optional. A fit corrects its errors for them.
  Value weights;
  /// If there are any, only the events in one of them are fitted. They must not overlap.
  std::vector<SubRange> ranges;
  /// Leaves out events with a NaN, which are otherwise a fault.
  bool drop_nan = false;
  /// If it is set, there are this many events on all ranks together, and the vectors hold only the
  /// `own_rows` of this one. Otherwise every rank has them whole, and still works on its own rows.
  std::optional<Index> total;
  /// Optional: a cut, with one element for each event. Events where it is 0 are left out, whatever
  /// their columns hold. The PDFs are normalised as without it. It cannot be used with `total`.
  Value where;
};

/// The rows of so many events that this rank works on.
Split::Rows own_rows(const Split& split, Index total);

/// The fitted events and the model along one or two observables, in equal bins over their ranges.
struct Projection {
  Value edges;
  /// Sums of weights, and the roots of the sums of their squares.
  Value data, errors;
  /// What the model expects: in all, and as an array [species, bin].
  Value model, species;
  /// With two observables, the edges of the second. All other arrays then have an axis for its bins
  /// as their last.
  Value y_edges;
};

/// Which projection is wanted.
struct ProjectionSettings {
  /// One observable or two.
  std::vector<std::string> of;
  /// For each of them. A discrete observable has a bin for each category, whatever is given here.
  std::vector<Index> bins;
  /// Only the events in this box count.
  SubRange slice;
};

/// The model along one observable, for drawing it as a smooth line.
struct Curve {
  static constexpr Index points = 1000;

  /// [species, points]: the expected events for each unit of the observable, averaged over equal
  /// bins. It goes on through the windows that the sub-ranges leave out.
  Value density;
  /// [intervals, 2]: the parts of the range that are fitted, in rising order.
  Value fitted;
};

/// A model and its events. Each function adds nodes to the graph.
class UnbinnedLikelihood {
 public:
  UnbinnedLikelihood(Graph& graph, const Model& model, const EventData& events = {});

  /// sum n_j - sum_i w_i ln sum_j n_j P_j(x_i), or for a model that is not extended
  /// -sum_i w_i ln (sum_j n_j P_j(x_i) / sum n_j).
  Value nll() const;

  /// How many events are fitted, lie outside the range or the sub-ranges, or are dropped for a NaN.
  Value inside() const;
  Value outside() const;
  Value dropped() const;
  /// How many fail the cut. The three counts above are of the others.
  Value rejected() const;

  Projection project(const std::string& observable, Index bins = 50) const;
  Projection project_slice(const ProjectionSettings& settings) const;
  Curve curve(const std::string& observable) const;
  Curve curve_in_slice(const std::string& observable, const SubRange& slice) const;
  /// An estimate of the relative error that numerical integrals and tables leave in the density.
  Value integral_error() const;
  /// An array [event, species] for the events of all ranks, times their own weights, and 0 for
  /// those that are not fitted. It is meant to be read at the best fit.
  Value sweights() const;

 private:
  std::shared_ptr<const detail::pdf::Dataset> data_;
  std::shared_ptr<detail::pdf::GeneralForm> general_;
};

inline Value unbinned_nll(Graph& graph, const Model& model, const EventData& events = {}) {
  return UnbinnedLikelihood(graph, model, events).nll();
}

namespace detail::pdf {
void add_pdf_ops(Registry& registry);
}

}  // namespace knode
