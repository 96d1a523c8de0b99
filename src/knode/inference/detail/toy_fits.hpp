#pragma once

#include <knode/graph/detail/toy_builder.hpp>
#include <knode/inference/detail/grid_fits.hpp>
#include <knode/inference/toys.hpp>

namespace knode::detail::inference {

/// Batches of toys on the device, and a fitter for them.
class ToyFits {
 public:
  /// `truths` has a row of the variables for each point that toys will be drawn from, and `total`
  /// is the number of all toys.
  ToyFits(const Graph& graph, const Variables& variables, Vector truths, Index total,
          const ToyOptions& options);

  Index batch() const { return batch_; }
  BatchFitter& fitter() { return *fitter_; }
  const Evaluator& evaluator() const { return objective_->evaluator(); }

  /// Makes these toys the fitter's, and returns their truths. Item i is toy i % ToyOptions::count
  /// at the truth i / ToyOptions::count.
  Vector draw(Index first, Index count);

 private:
  const Variables& variables_;
  Vector truths_;
  Index toys_per_truth_, batch_ = 0;
  graph::ToyBuilder builder_;
  Value truth_, centers_;
  std::optional<Evaluator> drawing_;
  std::optional<BatchObjective> objective_;
  std::optional<BatchFitter> fitter_;
};

}  // namespace knode::detail::inference
