#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/fit_messages.hpp>

#include <algorithm>

namespace knode::detail::inference {
namespace {

// Returns the message of the fault at a point, or an empty string if the objective is merely not
// finite there.
std::string fault_at(const std::vector<double>& point, Evaluator& evaluator) {
  evaluator.set_points(point);
  const std::vector<Fault>& faults = evaluator.gradient().faults;
  return faults.empty() ? "" : faults[0].message;
}

std::string cause_of(const Minimum& minimum, Evaluator& evaluator) {
  using Cause = Minimum::Cause;
  const auto parameter = [&](Index v) -> const Parameter& {
    return evaluator.graph().parameters()[evaluator.variables()[v]];
  };
  const std::string culprit =
      minimum.culprit < 0 ? "some parameter" : "'" + parameter(minimum.culprit).name + "'";
  const std::string undetermined = "the objective does not determine " + culprit;
  switch (minimum.cause) {
    case Cause::no_effect:
      return undetermined +
             ", which has no effect on it at this point; check that the model uses it and that "
             "there is data where it acts, start elsewhere, or fix it";
    case Cause::degenerate: {
      std::vector<std::string> partners;
      for (const Index v : minimum.partners) partners.push_back(parameter(v).name);
      return text(undetermined, ", because ", listed(partners),
                  " can make up for any change of it; fix or constrain one of them");
    }
    case Cause::runaway: {
      const bool is_blind = parameter(minimum.culprit).blind.has_value();
      return text(undetermined, ", which has run off",
                  is_blind ? "" : text(" to ", minimum.point[minimum.culprit]),
                  " with no rise of the objective; give it limits, or start nearer");
    }
    case Cause::rounding:
      return "the rounding errors of the objective hide the rest of the way; raise the tolerance";
    case Cause::invalid_region: {
      const std::string fault = fault_at(minimum.invalid_point, evaluator);
      return "the way down leads to where the model is invalid" +
             (fault.empty() ? "" : " (" + fault + ")") +
             "; give the parameters limits that keep it valid";
    }
    case Cause::unknown:
      break;
  }
  if (minimum.outcome == Minimum::Outcome::evaluation_limit)
    return "it reached its limit of evaluations";
  if (minimum.outcome == Minimum::Outcome::undetermined)
    return undetermined +
           " (the Hessian is not positive definite); fix or constrain it, or start nearer";
  return "no step lowers the objective, though its slope is not zero; the minimum may lie at a "
         "kink (see the option 'kinks'), the objective may be too noisy for the tolerance, or a "
         "node that you wrote in C++ may have a wrong derivative";
}

}  // namespace

std::string listed(std::vector<std::string> names, std::size_t most) {
  for (std::string& name : names) name = text("'", name, "'");
  const std::string last =
      names.size() > most ? text(names.size() - most + 1, " more") : names.back();
  names.resize(std::min(names.size(), most) - 1);
  return names.empty() ? last : join(names) + " and " + last;
}

Index starts_at_minimum(const FitResult& result) {
  return std::ranges::count_if(result.start_minima,
                               [&](double minimum) { return minimum < result.minimum + 0.01; });
}

std::string failure_of(const Minimum& minimum, Evaluator& evaluator) {
  if (minimum.outcome == Minimum::Outcome::invalid_start) {
    const std::string fault = fault_at(minimum.point, evaluator);
    return "the fit cannot start: " + (fault.empty() ? "the objective is not finite" : fault);
  }
  return minimum.converged() ? "" : "the fit did not converge: " + cause_of(minimum, evaluator);
}

std::vector<std::string> result_warnings(const FitResult& result) {
  std::vector<std::string> warnings, irregular;
  for (std::size_t v = 0; v < result.irregular.size(); ++v) {
    if (result.irregular[v] && !result.minos.contains(result.names[v]))
      irregular.push_back(result.names[v]);
  }
  if (!irregular.empty()) {
    warnings.push_back("the objective is far from a parabola in " + listed(irregular) +
                       ", so the parabolic error is unreliable; ask for profile errors (minos)");
  }
  if (result.converged && result.start_minima.size() > 2 && starts_at_minimum(result) <= 1) {
    warnings.push_back(text("only one of the ", result.start_minima.size(),
                            " starts reached this minimum, so more starts may find a lower one"));
  }
  return warnings;
}

}  // namespace knode::detail::inference
