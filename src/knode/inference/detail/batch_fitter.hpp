#pragma once

#include <knode/inference/detail/batch_objective.hpp>
#include <knode/inference/detail/probe.hpp>
#include <knode/inference/minimizer.hpp>

namespace knode::detail::inference {

/// The results of a batch, with a row for each fit.
struct Fits {
  Vector points, errors, values;
  std::vector<bool> converged;
};

/// Minimises all fits of a BatchObjective on the device, starting from one guess at their
/// covariance. Once for each step of the whole batch, the host reads which fits are still
/// searching. A fit that fails on the device is repeated by `minimize`. No fit's result depends on
/// the others. Fits with many hundreds of variables are all done by `minimize`, and their guess is
/// empty.
class BatchFitter {
 public:
  /// How a fit's end is confirmed.
  enum class Check {
    /// Relies on the guess, which must be known to be good. Small fits measure their Hessians all
    /// the same.
    trust,
    hessian,  ///< measures the Hessian
    errors    ///< measures the Hessian, which must also determine every variable
  };

  BatchFitter(BatchObjective& objective, Box box, const MinimizerOptions& options);

  /// Returns the memory that the fitter takes for each fit.
  static double entry_bytes(Index variables);
  /// Returns a capacity for the objective that holds the batch, and also the points of one Hessian
  /// as far as they take little memory.
  static Index capacity_for(Index batch, Index variables, double entry_bytes);

  double tolerance() const;
  const Matrix& guess() const { return covariance_; }
  void set_guess(Matrix covariance);
  /// Runs one fit by `minimize`, and takes the guess from its covariance. The `pinned` variables
  /// stay at their start.
  Minimum calibrate(Index id, const Vector& start, const std::vector<Index>& pinned = {});

  /// Runs one fit from each row of `starts`. The errors are NaN where no Hessian was measured.
  Fits fit(const Vector& starts, const std::vector<Index>& pinned, Check check);
  /// Repeats the fits with these ids by `minimize`, from their rows of `starts`, and overwrites
  /// their results in `fits`.
  void refit(const Vector& starts, const std::vector<Index>& ids, const std::vector<Index>& pinned,
             Check check, Fits& fits);
  /// Returns a row for each of the first `count` fits: the row of `candidates` at which that fit's
  /// objective is lowest.
  Vector lowest(const Vector& candidates, Index count);

 private:
  struct Device;

  Problem problem(Index id, std::span<const double> start, const std::vector<Index>& pinned) const;
  MinimizerOptions on_host(const std::vector<Index>& pinned, bool covariance) const;
  Device upload_settings(const std::vector<Index>& pinned, Index count, bool is_trusted);
  void descend(Device& device, std::vector<Index> ids);
  void measure_hessians(Device& device, const std::vector<Index>& ids);

  BatchObjective& objective_;
  Box box_;
  MinimizerOptions options_;
  Index n_;
  Matrix covariance_;
  Vector steps_;
  Buffer guess_, settings_, states_, memory_;
};

}  // namespace knode::detail::inference
