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
  /// A vector for each observable. If an observable is missing here, the graph's value of that name
  /// is used.
  std::map<std::string, Value> columns;
  /// A weight for each event. It is optional. A fit corrects its errors for the weights.
  Value weights;
  /// If this is not empty, only the events in one of these sub-ranges are fitted. The sub-ranges
  /// must not overlap.
  std::vector<SubRange> ranges;
  /// Whether events with a NaN are left out. Otherwise a NaN is a fault.
  bool drop_nan = false;
  /// The number of events on all ranks together. If it is set, the vectors hold only this rank's
  /// `own_rows`. Otherwise every rank has the whole vectors, but still works only on its own rows.
  std::optional<Index> total;
  /// An optional cut, with one element for each event. An event whose element is 0 is left out,
  /// whatever its columns hold. The cut does not change the normalisation of the PDFs. It cannot be
  /// used together with `total`.
  Value where;
};

/// Returns the rows that this rank works on, if there are `total` events on all ranks.
Split::Rows own_rows(const Split& split, Index total);

/// The fitted events and the model along one or two observables, in equal bins over their ranges.
struct Projection {
  Value edges;
  /// The sum of the weights in each bin, and the square root of the sum of their squares.
  Value data, errors;
  /// The events that the model expects in each bin, and the same for each species as an array
  /// [species, bin].
  Value model, species;
  /// The edges along the second observable, if there are two. The data, the errors, the model and
  /// the species then have a last axis for the bins of that observable.
  Value y_edges;
};

/// The options of UnbinnedLikelihood::project_slice.
struct ProjectionSettings {
  /// The names of one or two observables.
  std::vector<std::string> of;
  /// The number of bins: one for all observables, or one for each. The default is 50 for one
  /// observable, and 30 for each of two. A discrete observable always has one bin for each
  /// category.
  std::vector<Index> bins;
  /// Only the events in this box count.
  SubRange slice;
};

/// The model along one observable, for drawing it as a smooth line.
struct Curve {
  static constexpr Index points = 1000;

  /// An array [species, points] with the expected events per unit of the observable, averaged over
  /// equal bins. The curve continues through the windows that the sub-ranges leave out.
  Value density;
  /// An array [intervals, 2] with the parts of the range that are fitted, in rising order.
  Value fitted;
};

/// The likelihood of events under a model. Each member function adds nodes to the graph.
class UnbinnedLikelihood {
 public:
  UnbinnedLikelihood(Graph& graph, const Model& model, const EventData& events = {});

  /// Returns the negative log-likelihood. With the yields n_j, the PDFs P_j, the events x_i and
  /// their weights w_i, that is
  ///   sum_j n_j - sum_i w_i ln sum_j n_j P_j(x_i)       for an extended model,
  ///   -sum_i w_i ln (sum_j n_j P_j(x_i) / sum_j n_j)    for any other model.
  Value nll() const;

  /// These return the numbers of events that are fitted, that lie outside the range or the
  /// sub-ranges, and that are dropped because of a NaN.
  Value inside() const;
  Value outside() const;
  Value dropped() const;
  /// Returns the number of events that fail the cut. The three counts above include only the events
  /// that pass.
  Value rejected() const;

  /// Returns the projection of all fitted events on one observable.
  Projection project(const std::string& observable, Index bins = 50) const;
  /// Returns a projection on one or two observables, which may be restricted to a slice.
  Projection project_slice(const ProjectionSettings& settings) const;
  /// Returns the smooth curve of each species along one observable.
  Curve curve(const std::string& observable) const;
  /// Returns the same curves for the events in a slice.
  Curve curve_in_slice(const std::string& observable, const SubRange& slice) const;
  /// Returns an estimate of the relative error that numerical integrals and tables leave in the
  /// density. It is 0 for a plain model, which controls its own error.
  Value integral_error() const;
  /// Returns the sWeights as an array [event, species], for the events of all ranks. They include
  /// the events' own weights, and are 0 for an event that is not fitted. Read them at the best fit.
  /// The model must be extended.
  Value sweights() const;

 private:
  std::shared_ptr<const detail::pdf::Dataset> data_;
  std::shared_ptr<detail::pdf::GeneralForm> general_;
};

/// Returns the negative log-likelihood of the events under the model. See UnbinnedLikelihood::nll.
inline Value unbinned_nll(Graph& graph, const Model& model, const EventData& events = {}) {
  return UnbinnedLikelihood(graph, model, events).nll();
}

namespace detail::pdf {
void add_pdf_ops(Registry& registry);
}

}  // namespace knode
