#pragma once

#include <knode/graph/detail/toy_builder.hpp>
#include <knode/inference/detail/grid_fits.hpp>
#include <knode/inference/test_statistic.hpp>
#include <knode/inference/toys.hpp>

namespace knode::detail::inference {

/// Sets the parameters to the values of ToyOptions::fit_at, and frees those of
/// ToyOptions::fit_free.
void apply_fit_settings(const ToyOptions& options, Parameters& parameters);
/// Throws if the options have settings for the fits, which only `toys` can follow.
void refuse_fit_settings(const ToyOptions& options, std::string_view user);

/// Returns the statistic of each of the fitter's toys, or NaN for a toy whose fit fails. Toy i is
/// first fitted from row i of `starts`, with the `tested` variables held. It is then fitted freely,
/// from that result or from its row of `truths`, in such a way that the statistic cannot be
/// negative. If there are `candidates`, the free fit is repeated from the lowest of them.
Vector toy_statistics(BatchFitter& fitter, const Vector& starts, const Vector& truths,
                      const std::vector<Index>& tested, const Vector& candidates,
                      TestStatistic statistic, BatchFitter::Check check);
/// Returns the largest difference at which two statistics count as tied. With counts, many toys tie
/// with the real data, but each of the four fits behind two statistics has its own small error.
double tie_margin(const BatchFitter& fitter, double minimum);

/// Batches of toys on the device, and a fitter for them.
class ToyFits {
 public:
  /// `truths` has a row of the variables for each point that toys will be drawn from, and `total`
  /// is the number of all toys. The variables are the free parameters and ToyOptions::fit_free.
  ToyFits(const Graph& graph, const Variables& variables, Vector truths, Index total,
          const ToyOptions& options);

  Index batch() const { return batch_; }
  BatchFitter& fitter() { return *fitter_; }
  const Evaluator& evaluator() const { return objective_->evaluator(); }

  /// Draws `count` items from `first` on, gives them to the fitter, and returns their truths. Item
  /// i is toy i % ToyOptions::count at the truth i / ToyOptions::count.
  Vector draw(Index first, Index count);

  /// Returns how many numbers the saved data of one toy has, which is 0 without
  /// ToyOptions::save_data.
  Index saved_width() const;
  /// Writes the data of the toys that were last drawn to the ends of the rows, each of which has
  /// `width` numbers.
  void save(std::span<double> rows, Index width) const;
  /// Collects the data from rows that `save` has written. There is one row for each element of the
  /// shape `toys`.
  ToyData saved(std::span<const double> rows, Index width, const Shape& toys) const;

 private:
  void add_centers(const Graph& graph, bool fluctuate);

  const Variables& variables_;
  Vector truths_;
  Index toys_per_truth_, batch_ = 0;
  graph::ToyBuilder builder_;
  Value mean_centers_, centers_;
  /// In the fits, the mean of a variable's centre is its shift, plus its truth if the centre is
  /// drawn.
  Vector center_shifts_;
  std::vector<bool> is_drawn_;
  /// The variables whose centres are saved, and what is added to them to give the declared form.
  std::vector<std::pair<Index, double>> saved_centers_;
  bool saves_data_;
  Vector last_truths_;
  std::optional<Evaluator> drawing_;
  std::optional<BatchObjective> objective_;
  std::optional<BatchFitter> fitter_;
};

}  // namespace knode::detail::inference
