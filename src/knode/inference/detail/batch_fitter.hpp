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

/// Minimises all fits of a BatchObjective on the device, from one guess at their covariance. The
/// host sees only which are still searching, once for each step of the whole batch. A fit that
/// fails there is repeated by `minimize`. No fit's result depends on the others. Fits of many
/// hundreds of variables are all done by `minimize`, and their guess is empty.
class BatchFitter {
 public:
  /// How a fit's end is confirmed.
  enum class Check {
    /// For a guess that is known to be good. Small fits measure their Hessians all the same.
    trust,
    hessian,
    errors  ///< a Hessian that also determines every variable
  };

  BatchFitter(BatchObjective& objective, Box box, const MinimizerOptions& options);

  static double entry_bytes(Index variables);
  /// A capacity for the objective that also has room for a Hessian, as far as that is cheap.
  static Index capacity_for(Index batch, Index variables, double entry_bytes);

  double tolerance() const;
  const Matrix& guess() const { return covariance_; }
  void set_guess(Matrix covariance);
  /// Fits one of them by `minimize`, and takes the guess from there. `pinned` variables stay.
  Minimum calibrate(Index id, const Vector& start, const std::vector<Index>& pinned = {});

  /// Fit i starts from row i. The errors are NaN where no Hessian was measured.
  Fits fit(const Vector& starts, const std::vector<Index>& pinned, Check check);
  /// Does these of the fits again by `minimize`, from their rows of `starts`.
  void refit(const Vector& starts, const std::vector<Index>& ids, const std::vector<Index>& pinned,
             Check check, Fits& fits);
  /// For each of so many fits, the row among the candidates at which its objective is lowest.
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
