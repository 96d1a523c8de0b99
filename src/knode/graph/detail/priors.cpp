#include <knode/graph/detail/priors.hpp>
#include <knode/graph/detail/toy_builder.hpp>
#include <knode/graph/evaluator.hpp>

#include <cmath>

namespace knode::detail::graph {

std::vector<Prior> priors_of(const Graph& graph) {
  std::vector<Prior> priors(graph.parameters().size());
  for (const Observation& observation : observations_in_use(graph)) {
    const std::vector<Index>& positions = observation.constraint.positions;
    if (positions.empty()) continue;
    const HostArray tau = declared_value(observation.constraint.tau);
    const HostArray counts = declared_value(observation.data);
    for (Index i = 0; i < std::ssize(positions); ++i) {
      if (positions[i] >= 0 && tau[i] > 0)
        priors[positions[i]] = {counts[i] / tau[i], 1 / std::sqrt(tau[i])};
    }
  }
  for (Index p = 0; p < std::ssize(priors); ++p) {
    const Parameter& parameter = graph.parameters()[p];
    if (parameter.sigma && parameter.center) priors[p] = {*parameter.center, *parameter.sigma};
  }
  return priors;
}

HostArray declared_value(const Value& value) {
  const Vertex& vertex = value.graph().vertex(value.node());
  if (vertex.kind == Vertex::Kind::input) return vertex.data;
  GraphCopy part(value.graph());
  const Value copy = part(value);
  return Evaluator(part.graph(), {.varying = std::vector<Value>()}).read(copy);
}

}  // namespace knode::detail::graph
