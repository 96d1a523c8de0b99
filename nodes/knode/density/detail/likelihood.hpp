#pragma once

#include <knode/density/detail/density.hpp>
#include <knode/density/detail/events.hpp>
#include <knode/pdf/unbinned.hpp>

namespace knode::detail::density {

/// A general density and its events. Each function adds nodes to the graph.
class Likelihood {
 public:
  /// `columns` are the observables' vectors as the user has given them, before any cut.
  Likelihood(const Model& model, std::shared_ptr<const pdf::Dataset> data,
             const std::map<std::string, Value>& columns);

  Value nll();
  /// Returns the values that a toy's likelihood shares with this likelihood.
  std::vector<Value> model_values() const { return density_.calculus.values(); }
  /// Builds the likelihood of a toy's events or of Asimov data, in the builder's graph for fitting.
  /// `rows_for` must return a number of rows that has room for any toy of a given mean size.
  Value toy_nll(graph::ToyBuilder& builder,
                const std::function<Index(const Value&)>& rows_for) const;

  /// Returns the matrix of the species' ratios and this rank's rows of ratios, as pdf::add_ratios
  /// does.
  std::pair<Value, Value> ratios();

  /// Returns the expected events within these regions, as an array [species, bins...]. The `edges`
  /// must describe equal bins.
  Value expected_in_bins(const std::vector<int>& observables,
                         const std::vector<std::vector<double>>& edges,
                         const std::vector<std::vector<pdf::Limits>>& regions,
                         bool is_curve = false);
  /// Returns the expected events per unit of one observable, as an array [species, Curve::points].
  Value curve(int observable, const std::vector<std::vector<pdf::Limits>>& regions);
  /// Returns two histograms of the fitted events in a box: the sums of their weights, and the sums
  /// of their squared weights.
  std::pair<Value, Value> observed_in_bins(const std::vector<int>& observables,
                                           const std::vector<std::vector<double>>& edges,
                                           const std::vector<pdf::Limits>& box);

  /// Returns the sum of the error estimates on which the warnings are based.
  Value integral_error();
  /// Makes a fit warn of inaccurate integrals and of negative densities.
  void add_cautions(const Value& nll);

 private:
  /// A number that is computed at the best fit, and a function that returns its warning or an empty
  /// text.
  struct Diagnostic {
    Expression value;
    std::function<std::string(double value, double events)> warning;
  };

  const std::vector<Diagnostic>& error_diagnostics();
  std::vector<Diagnostic> sign_diagnostics();
  std::vector<Diagnostic> yield_diagnostics();
  std::vector<Diagnostic> coverage_diagnostics();
  Expression sample_error(const Block& block);
  /// Returns the mean of an expression over a subsample of at most `rows` events.
  Expression mean_over_events(const Expression& expression, Index rows);
  const Subsample& some_events(Index rows);
  /// Returns a subsample of the events whose conditional observables lie in these boxes. Its
  /// weights add up to the share that such events have among all events.
  Subsample conditions_in(const std::vector<Box>& boxes, Index rows);
  /// Returns the index of the bin that a point lies in.
  Expression bin_of(const std::vector<int>& observables,
                    const std::vector<std::vector<double>>& edges);
  /// Returns the largest number of observables in any block that are neither discrete nor columns
  /// of the Monte Carlo sample.
  int dimensions() const;

  Model model_;
  std::map<std::string, Value> columns_;
  std::shared_ptr<const pdf::Dataset> data_;
  Density density_;
  Calculus& calculus_;
  Events events_;
  std::map<Index, Subsample> subsamples_;
  std::optional<std::vector<Diagnostic>> error_diagnostics_;
};

/// Returns the number of events that an extended model expects in the fitted regions.
Expression expected_events(Calculus& calculus, const Density& density, Events& events);

}  // namespace knode::detail::density
