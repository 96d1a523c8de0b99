#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/graph_copy.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/warnings.hpp>

#include <algorithm>
#include <cmath>
#include <set>

namespace knode {
namespace {

using namespace detail::graph;
using detail::text;
using Warnings = std::vector<std::string>;

// Only the occasion `point` has probes, and so needs an evaluator. A caution whose probe cannot be
// computed gives no warning.
Warnings cautions_of(const Graph& graph, const std::vector<Value>& values,
                     Caution::Occasion occasion, Evaluator* evaluator = nullptr) {
  const std::vector<bool> used = ancestors(graph, values);
  Warnings warnings;
  for (const Caution& caution : graph.cautions()) {
    if (caution.occasion != occasion || !used[caution.subject.node()]) continue;
    if (caution.probe && !evaluator->compute({caution.probe}).empty()) continue;
    const HostArray contents = caution.probe ? evaluator->read(caution.probe) : HostArray();
    for (const std::string& warning : caution.warnings(contents))
      warnings.push_back(graph.describe(caution.subject.node()) + ": " + warning);
  }
  return warnings;
}

Warnings objective_cautions(const Graph& graph, Caution::Occasion occasion) {
  return cautions_of(graph, term_values(graph), occasion);
}

// Returns how far the objective rises if each of the likelihoods rises by 1. All likelihoods are
// replaced by numbers for that, so no event is touched. If the device has no room for a second copy
// of the other terms, the weights are NaN: a warning is not worth losing a finished fit.
std::vector<double> weights_in_objective(const Graph& graph,
                                         const std::vector<Value>& likelihoods) try {
  GraphCopy copy(graph);
  std::vector<Value> stand_ins;
  for (const Value& likelihood : likelihoods)
    copy.replace(likelihood, stand_ins.emplace_back(copy.graph().constant(1.0)));
  copy.copy_objective();
  Evaluator evaluator(copy.graph(), {.varying = std::vector<Value>()});
  const double before = evaluator.objective().objective[0];
  std::vector<double> weights;
  for (const Value& stand_in : stand_ins) {
    evaluator.set(stand_in, 2.0);
    weights.push_back(evaluator.objective().objective[0] - before);
    evaluator.set(stand_in, 1.0);
  }
  return weights;
} catch (const std::runtime_error&) {
  return std::vector(likelihoods.size(), detail::not_a_number);
}

// A node that gives -ln L is doubled only where it is a term itself.
void add_scale_warnings(const Graph& graph, Warnings& warnings) {
  std::vector<Value> likelihoods, operands;
  const std::vector<bool> used = ancestors(graph, term_values(graph));
  for (const Term& term : graph.terms()) {
    for (const Value& input : graph.vertex(storage_of(term.value).node()).node.inputs)
      operands.push_back(input);
  }
  for (const Observation& observation : graph.observations()) {
    const int n = observation.statistic.node();
    if (used[n] && graph.vertex(n).node.objective_scale != 1)
      likelihoods.push_back(observation.statistic);
  }
  const std::vector<bool> is_operand = ancestors(graph, operands);
  // The errors of weighted events are corrected, whatever factor their NLL has.
  const auto is_indirect = [&](const Value& likelihood) {
    return is_operand[likelihood.node()] && !graph.vertex(likelihood.node()).node.weighted;
  };
  if (std::ranges::none_of(likelihoods, is_indirect)) return;

  const std::vector<double> weights = weights_in_objective(graph, likelihoods);
  for (std::size_t k = 0; k < likelihoods.size(); ++k) {
    constexpr double rounding = 1e-4;
    const int n = likelihoods[k].node();
    const double weight = weights[k], scale = graph.vertex(n).node.objective_scale;
    if (!is_indirect(likelihoods[k]) || !(std::abs(weight - scale) > rounding)) continue;
    warnings.push_back(text(
        graph.describe(n), ": this NLL counts ",
        std::abs(weight - 1) <= rounding ? "once" : text(weight, " times"),
        " in the objective, but the errors are right only if it counts twice, as in -2 ln L; list "
        "it in 'minimize' itself, or multiply it by 2 in the node that uses it"));
  }
}

// The parts of the objective that lie outside all statistics whose data a toy draws.
class UndrawnTerms {
 public:
  explicit UndrawnTerms(const Graph& graph) : graph_(graph), traits_(graph.size()) {
    const std::vector<bool> used = ancestors(graph, term_values(graph));
    std::vector<Value> statistics;
    for (const Observation& observation : graph.observations()) {
      if (!used[observation.statistic.node()]) continue;
      statistics.push_back(observation.statistic);
      traits_[observation.statistic.node()].is_statistic = true;
      if (observation.data) traits_[observation.data.node()].uses_drawn_data = true;
    }
    for (const Parameter& parameter : graph.parameters())
      traits_[parameter.node].moves |= !parameter.fixed;
    const std::vector<bool> in_statistic = ancestors(graph, statistics);
    for (int n = 0; n < graph.size(); ++n) inherit(n, in_statistic[n]);
  }

  /// Returns the nodes nearest to the objective that depend on a free parameter, and whose data are
  /// not drawn.
  std::set<int> find() const {
    std::set<int> found;
    std::vector<bool> reached(graph_.size());
    for (const Term& term : graph_.terms()) reached[term.value.node()] = true;
    for (int n = graph_.size() - 1; n >= 0; --n) {
      if (!reached[n] || traits_[n].is_statistic) continue;
      if (!traits_[n].has_statistic) {
        if (is_undrawn(n)) found.insert(n);
        continue;
      }
      // A bare parameter or array has no name that says what it adds to the objective.
      for (const Value& input : graph_.vertex(n).node.inputs) {
        const bool is_bare = graph_.vertex(input.node()).node.inputs.empty();
        if (!is_bare) reached[input.node()] = true;
        if (is_bare && is_undrawn(input.node())) found.insert(n);
      }
    }
    return found;
  }

 private:
  struct Traits {
    bool is_statistic = false, has_statistic = false, moves = false;
    bool uses_drawn_data = false, uses_other_data = false;
  };

  void inherit(int n, bool in_statistic) {
    const Vertex& vertex = graph_.vertex(n);
    Traits& own = traits_[n];
    own.has_statistic = own.is_statistic;
    // A log_determinant completes a chi2, and has no data of its own.
    if (own.uses_drawn_data || vertex.node.op == "log_determinant") return;
    own.uses_other_data = !in_statistic && (vertex.external || vertex.data.size() > 1);
    for (const Value& input : vertex.node.inputs) {
      const Traits& of_input = traits_[input.node()];
      own.has_statistic |= of_input.has_statistic;
      own.moves |= of_input.moves;
      own.uses_drawn_data |= of_input.uses_drawn_data;
      own.uses_other_data |= of_input.uses_other_data;
    }
  }

  bool is_undrawn(int n) const {
    return traits_[n].moves && (!traits_[n].uses_drawn_data || traits_[n].uses_other_data);
  }

  const Graph& graph_;
  std::vector<Traits> traits_;
};

void add_undrawn_warnings(const Graph& graph, const char* consequence, Warnings& warnings) {
  for (const int n : UndrawnTerms(graph).find()) {
    warnings.push_back(
        text(graph.describe(n), ": its data ", consequence,
             "; write this term as a poisson, a chi2, an unbinned_nll or a parameter's 'sigma'"));
  }
}

}  // namespace

Warnings objective_warnings(const Graph& graph) {
  Warnings warnings = objective_cautions(graph, Caution::Occasion::fits);
  add_scale_warnings(graph, warnings);
  return warnings;
}

Warnings scan_warnings(const Graph& graph) {
  Warnings warnings = objective_warnings(graph);
  for (const int n : weighted_nodes(graph)) {
    warnings.push_back(graph.describe(n) +
                       ": its events have weights, so a rise of the objective by 1 is not one "
                       "standard deviation; the profile errors of a fit are corrected for that");
  }
  return warnings;
}

Warnings toy_warnings(const Graph& graph) {
  Warnings warnings = objective_warnings(graph);
  std::ranges::move(objective_cautions(graph, Caution::Occasion::toys),
                    std::back_inserter(warnings));
  add_undrawn_warnings(graph,
                       "is not drawn, but is the same in every toy, so the toys scatter too little",
                       warnings);
  return warnings;
}

Warnings asimov_warnings(const Graph& graph) {
  Warnings warnings;
  add_undrawn_warnings(graph, "is not replaced by Asimov data, so what is expected is biased",
                       warnings);
  return warnings;
}

Warnings truth_warnings(const Graph& graph) {
  return objective_cautions(graph, Caution::Occasion::given_truth);
}

Warnings asymptotic_warnings(const Graph& graph) {
  Warnings warnings = objective_warnings(graph);
  for (const int n : weighted_nodes(graph)) {
    warnings.push_back(graph.describe(n) +
                       ": its events have weights, but the asymptotic formulas take them for plain "
                       "counts, so the probabilities are wrong unless the weights are near 1");
  }
  std::ranges::move(asimov_warnings(graph), std::back_inserter(warnings));
  return warnings;
}

Warnings point_warnings(Evaluator& evaluator, const std::vector<Value>& values) {
  return cautions_of(evaluator.graph(), values, Caution::Occasion::point, &evaluator);
}

}  // namespace knode
