#pragma once

#include <knode/graph/evaluator.hpp>
#include <knode/inference/profile.hpp>

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace knode {

/// The objective of an Evaluator as a function of the Evaluator's variables. The function is the
/// same for every problem id.
class GraphObjective : public Objective {
 public:
  /// A point may be evaluated in any entry of the batch, so all entries must have the same inputs.
  explicit GraphObjective(Evaluator& evaluator);

  void evaluate(std::span<const Index> ids, std::span<const double> points,
                std::span<double> values, std::span<double> gradients) override;
  detail::inference::Hints* hints() override;

 private:
  Evaluator& evaluator_;
  std::shared_ptr<detail::inference::Hints> hints_;
};

enum class FitMethod {
  builtin,
  minuit2  ///< MIGRAD, HESSE and MINOS with knode's gradient, in a build that has them
};

/// A function of the fitted parameters, with its errors. `derive` in derived.hpp computes one.
struct DerivedQuantity {
  static constexpr Index most_correlated = 1000;

  std::string name;
  HostArray value, error;
  /// The covariance of the elements. It is left out if there are more than `most_correlated`.
  std::optional<HostArray> covariance;
  /// Whether the quantity was computed from the shifted value of a blind parameter.
  bool blind = false;
};

struct FitResult {
  /// A fit without errors has an empty covariance if it has more parameters than this. Otherwise
  /// its covariance is filled with NaN.
  static constexpr Index most_without_errors = 1000;

  bool converged = false;
  /// The reason why the fit or a profile error failed. It is empty if nothing failed.
  std::string failure;
  double minimum = 0;  ///< the objective at the best fit
  double edm = 0;      ///< the estimated distance to the minimum
  Index evaluations = 0;

  // The next four vectors have an element for each free parameter, and the covariance has a row.
  std::vector<std::string> names;
  std::vector<double> values;
  std::vector<double> errors;  ///< parabolic; NaN without convergence, unreliable at a limit
  std::vector<bool> at_limit;
  HostArray covariance;
  std::map<std::string, ProfileErrors> minos;
  /// Whether there are weighted events, for which all errors have been corrected.
  bool weighted = false;
  /// The reasons why the result may mislead. See warnings.hpp.
  std::vector<std::string> warnings;
  /// For each free parameter, whether its value is shifted by a secret offset.
  std::vector<bool> blind;
  /// Quantities that the caller adds here are printed and saved with the rest of the result.
  std::vector<DerivedQuantity> derived;
  /// Whether the fit was asked for errors. If it was not, the errors are NaN.
  bool has_errors = true;
  /// For each free parameter, whether the objective is so far from a parabola that the parameter's
  /// parabolic error is unreliable.
  std::vector<bool> irregular;
  /// If there were several starts, the minimum that each start reached, or NaN if it reached none.
  std::vector<double> start_minima;

  /// These return the value, the error and the position in `names` of a free parameter. They throw
  /// an InputError if the fit has no free parameter of that name.
  double value(std::string_view name) const { return values[position(name)]; }
  double error(std::string_view name) const { return errors[position(name)]; }
  Index position(std::string_view name) const;
};

struct FitOptions {
  /// The names of the parameters, or of arrays of parameters, that get profile errors.
  std::vector<std::string> minos;
  MinimizerOptions minimizer;
  FitMethod method = FitMethod::builtin;
  /// Whether to compute errors. Without them, a large fit measures no Hessian, and its memory grows
  /// only in proportion to the number of parameters.
  bool errors = true;
  /// An earlier result. Each free parameter that it also has starts from its value there.
  std::optional<FitResult> start;
  /// The number of starts. All but the first are drawn at random, and the lowest minimum is kept.
  Index starts = 1;
  std::uint64_t seed = 0;  ///< of the random starts
};

/// Writes a table of the values and errors.
std::ostream& operator<<(std::ostream& stream, const FitResult& result);

/// Minimises the graph's objective over its free parameters. Throws a ComputeError if the start is
/// invalid, and an InputError if the errors would not fit in memory. Every other failure is
/// reported in the result.
FitResult fit(const Graph& graph, const FitOptions& options = {});

/// Fits from the current point of an Evaluator. Afterwards the Evaluator has one entry, whose point
/// is the best fit. That point holds the true values of blind parameters.
FitResult fit(Evaluator& evaluator, const FitOptions& options = {});

/// Returns the options of an Evaluator that suits `fit`. They ask for a gradient, and for a batch
/// that holds all the points of a Hessian if that takes little memory.
EvaluatorOptions options_for_fitting(const Graph& graph);

}  // namespace knode
