#include <knode/inference/detail/minuit2_bridge.hpp>

#include <Minuit2/FCNBase.h>
#include <Minuit2/FunctionMinimum.h>
#include <Minuit2/MinosError.h>
#include <Minuit2/MnHesse.h>
#include <Minuit2/MnMigrad.h>
#include <Minuit2/MnMinos.h>
#include <Minuit2/MnPrint.h>

#include <algorithm>
#include <cmath>
#include <string>

namespace knode::detail::inference::minuit2 {
namespace {

using namespace ROOT::Minuit2;

// Minuit's steps and its estimate of the precision grow with the function's size, so the value at
// the start is subtracted. Minuit has no notion of an invalid point, so such a point gets a value
// above all that Minuit has seen.
class Function : public FCNBase {
 public:
  explicit Function(const Request& request)
      : request_(request), x_(request.start), gradient_(x_.size()) {
    offset_ = request.function(x_, gradient_);
  }

  double operator()(const std::vector<double>& x) const override {
    evaluate(x);
    return value_;
  }
  std::vector<double> Gradient(const std::vector<double>& x) const override {
    evaluate(x);
    return gradient_;
  }
  bool HasGradient() const override { return true; }
  double Up() const override { return 1; }
  long calls() const { return calls_; }

 private:
  void evaluate(const std::vector<double>& x) const {
    if (x == x_) return;
    x_ = x;
    ++calls_;
    value_ = request_.function(x, gradient_) - offset_;
    if (std::isfinite(value_)) {
      highest_ = std::max(highest_, value_);
    } else {
      value_ = 2 * highest_ + 100;
      std::fill(gradient_.begin(), gradient_.end(), 0);
    }
  }

  const Request& request_;
  double offset_;
  mutable std::vector<double> x_, gradient_;
  mutable double value_ = 0, highest_ = 0;
  mutable long calls_ = 1;
};

MnUserParameters parameters_of(const Request& request) {
  MnUserParameters parameters;
  for (unsigned i = 0; i < request.start.size(); ++i) {
    const double lower = request.lower[i], upper = request.upper[i];
    parameters.Add(std::to_string(i), request.start[i], request.steps[i]);
    if (lower == upper) {
      parameters.Fix(i);
    } else if (std::isfinite(lower) && std::isfinite(upper)) {
      parameters.SetLimits(i, lower, upper);
    } else if (std::isfinite(lower)) {
      parameters.SetLowerLimit(i, lower);
    } else if (std::isfinite(upper)) {
      parameters.SetUpperLimit(i, upper);
    }
  }
  return parameters;
}

std::vector<double> covariance_of(const MnUserParameterState& state) {
  const std::size_t n = state.Params().size();
  std::vector<double> covariance(n * n);
  for (unsigned i = 0; i < state.VariableParameters(); ++i) {
    for (unsigned j = 0; j < state.VariableParameters(); ++j) {
      covariance[state.ExtOfInt(i) * n + state.ExtOfInt(j)] = state.Covariance()(i, j);
    }
  }
  return covariance;
}

}  // namespace

Answer solve(const Request& request) {
  MnPrint::SetGlobalLevel(-1);
  const Function function(request);
  constexpr double edm_per_tolerance = 0.002;
  const auto migrad = [&](const MnUserParameterState& start, unsigned strategy) {
    return MnMigrad(function, start, MnStrategy(strategy))(request.max_calls,
                                                           request.tolerance / edm_per_tolerance);
  };
  // Strategy 2 begins with the whole Hessian, which is a poor guide far from the minimum.
  FunctionMinimum minimum = migrad(parameters_of(request), 1);
  if (!minimum.IsValid() && !minimum.HasReachedCallLimit())
    minimum = migrad(minimum.UserParameters(), 2);
  Answer answer;
  answer.at_call_limit = minimum.HasReachedCallLimit();
  const bool descended = minimum.IsValid();
  if (descended) MnHesse(2)(function, minimum);

  const MnUserParameterState& state = minimum.UserState();
  answer.positive_definite = state.HasCovariance() && minimum.HasPosDefCovar() &&
                             !minimum.HasMadePosDefCovar() && !minimum.HesseFailed();
  answer.valid = descended && minimum.IsValid() && answer.positive_definite;
  answer.edm = minimum.Edm();
  answer.point = std::isfinite(minimum.Edm()) ? state.Params() : request.start;
  answer.calls = function.calls();
  if (!answer.valid) return answer;
  answer.covariance = covariance_of(state);

  for (const unsigned i : request.minos) {
    const long before = function.calls();
    const MinosError error = MnMinos(function, minimum).Minos(i, 0, 0.01);
    answer.minos.push_back({Side{error.LowerValid(), error.AtLowerLimit(), error.LowerNewMin(), 0,
                                 error.LowerState().Params(), function.calls() - before},
                            Side{error.UpperValid(), error.AtUpperLimit(), error.UpperNewMin(), 0,
                                 error.UpperState().Params()}});
    auto& [lower, upper] = answer.minos.back();
    if (lower.valid) lower.offset = error.Lower();
    if (upper.valid) upper.offset = error.Upper();
  }
  return answer;
}

}  // namespace knode::detail::inference::minuit2
