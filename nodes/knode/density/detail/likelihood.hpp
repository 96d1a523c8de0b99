#pragma once

#include <knode/density/detail/density.hpp>
#include <knode/density/detail/events.hpp>
#include <knode/pdf/unbinned.hpp>

namespace knode::detail::density {

/// A general density and its events. Each function adds nodes to the graph.
class Likelihood {
 public:
  /// `columns` are as the user has given them.
  Likelihood(const Model& model, std::shared_ptr<const pdf::Dataset> data,
             const std::map<std::string, Value>& columns);

  Value nll();
  /// The values that a toy's likelihood shares with this one.
  std::vector<Value> model_values() const { return density_.calculus.values(); }
  /// The same likelihood of a toy's events or of Asimov data, in the builder's second graph.
  /// `rows_for` gives the rows that any toy of this mean size fits into.
  Value toy_nll(graph::ToyBuilder& builder,
                const std::function<Index(const Value&)>& rows_for) const;

  /// The matrix of the species' ratios and this rank's rows of them, as pdf::add_ratios has them.
  std::pair<Value, Value> ratios();

  /// The expected events [species, bins...] within these regions. Equal bins are given by their
  /// edges.
  Value expected_in_bins(const std::vector<int>& observables,
                         const std::vector<std::vector<double>>& edges,
                         const std::vector<std::vector<pdf::Limits>>& regions,
                         bool is_curve = false);
  /// The same as [species, Curve::points].
  Value curve(int observable, const std::vector<std::vector<pdf::Limits>>& regions);
  /// The fitted events in a box, as [2, bins...]: the sums of their weights and of the squares.
  std::pair<Value, Value> observed_in_bins(const std::vector<int>& observables,
                                           const std::vector<std::vector<double>>& edges,
                                           const std::vector<pdf::Limits>& box);

  /// The sum of the estimates that the warnings rest on.
  Value integral_error();
  /// Has a fit warn of integrals that are too rough, and of densities that are negative.
  void add_cautions(const Value& nll);

 private:
  /// A number that is found at the best fit, and the warning that it may call for.
  struct Probe {
    Expression value;
    std::function<std::string(double value, double events)> warning;
  };

  const std::vector<Probe>& error_probes();
  std::vector<Probe> sign_probes();
  std::vector<Probe> yield_probes();
  std::vector<Probe> coverage_probes();
  Expression sample_error(const Block& block);
  /// The mean over a few of the events.
  Expression mean_over_events(const Expression& expression, Index rows);
  const Subsample& some_events(Index rows);
  /// Events whose conditional observables lie in these boxes. Their weights add up to the share
  /// that such events have among all.
  Subsample conditions_in(const std::vector<Box>& boxes, Index rows);
  /// The number of the bin that a point lies in.
  Expression bin_of(const std::vector<int>& observables,
                    const std::vector<std::vector<double>>& edges);
  /// The continuous observables of its largest block that is integrated by quadrature.
  int dimensions() const;

  Model model_;
  std::map<std::string, Value> columns_;
  std::shared_ptr<const pdf::Dataset> data_;
  Density density_;
  Calculus& calculus_;
  Events events_;
  std::map<Index, Subsample> subsamples_;
  std::optional<std::vector<Probe>> error_probes_;
};

/// The number of events that an extended model expects in the fitted regions.
Expression expected_events(Calculus& calculus, const Density& density, Events& events);

}  // namespace knode::detail::density
