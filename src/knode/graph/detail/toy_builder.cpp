#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/toy_builder.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/graph/evaluator.hpp>

#include <algorithm>

namespace knode::detail::graph {
namespace {

// The finaliser of SplitMix64, so that neighbouring seeds share no stream.
std::uint64_t mixed(std::uint64_t word) {
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return word ^ word >> 31;
}

}  // namespace

std::vector<Observation> observations_in_use(const Graph& graph) {
  const std::vector<bool> used = ancestors(graph, term_values(graph));
  std::vector<Observation> observations = graph.observations();
  std::erase_if(observations,
                [&](const Observation& each) { return !used[each.statistic.node()]; });
  return observations;
}

ToyBuilder::ToyBuilder(const Graph& graph, ToyKind kind, std::uint64_t seed,
                       std::vector<std::vector<double>> truths)
    : drawing(graph),
      fitting(graph),
      kind(kind),
      toy(drawing.graph().constant(0.0)),
      seed_(mixed(seed)),
      truths_(std::move(truths)) {
  const std::vector<Observation> observations = observations_in_use(graph);
  for (const Observation& observation : observations) {
    for (const Value& value : observation.model) fitting(value);
  }
  std::map<int, int> undrawn;  // the arrays of data that each statistic has yet to draw
  for (const Observation& observation : observations) ++undrawn[observation.statistic.node()];
  for (const Observation& observation : observations) {
    const int first = drawing.graph().size();
    const int first_fitted = fitting.graph().size();
    const Vertex& vertex = graph.vertex(observation.statistic.node());
    try {
      observation.simulate(*this);
    } catch (const InputError& error) {
      throw InputError(graph.describe(observation.statistic.node()) + ": " + error.what() +
                       (kind == ToyKind::asimov ? ", so there is no Asimov data" : ""));
    }
    drawing.graph().label_nodes(first, vertex.name, vertex.place);
    fitting.graph().label_nodes(first_fitted, vertex.name, vertex.place);
    for (const Feed& feed : std::span(feeds_).subspan(labels_.size())) {
      labels_.push_back({vertex.name.empty() ? vertex.node.op : vertex.name,
                         (observation.data ? observation.data : feed.drawn).shape()});
    }
    // The statistic is copied at once, because another statistic may draw the same array again.
    if (--undrawn[observation.statistic.node()] == 0) fitting(observation.statistic);
  }
  require(graph.terms().empty() || !feeds_.empty(),
          kind == ToyKind::asimov ? "Asimov data needs data to replace" : "toys need data to draw",
          ", but the objective has no poisson, chi2 or unbinned_nll, and no other statistic that "
          "says how its data are drawn");
  fitting.copy_objective();
  number_equal_names();
}

void ToyBuilder::number_equal_names() {
  std::map<std::string, int> uses, next;
  for (const Label& label : labels_) ++uses[label.name];
  for (Label& label : labels_) {
    const std::string stem = label.name;
    if (uses[stem] == 1) continue;
    while (uses.contains(label.name)) label.name = text(stem, '.', next[stem]++);
  }
}

std::uint64_t ToyBuilder::next_seed() { return mixed(seed_ += 0x9e3779b97f4a7c15); }

Value ToyBuilder::feed(const Value& drawn) {
  feeds_.push_back({drawn, fitting.graph().constant(HostArray::zeros(drawn.shape()))});
  return feeds_.back().input;
}

double ToyBuilder::largest(const Value& scalar) const {
  GraphCopy part(scalar.graph());
  const Value copy = part(scalar);
  Evaluator evaluator(part.graph(), {.varying = std::vector<Value>()});
  double most = -infinity;
  for (const std::vector<double>& truth : truths_) {
    for (Index p = 0; p < std::ssize(truth); ++p)
      evaluator.set(part.graph().parameters()[p].name, truth[p]);
    most = std::max(most, evaluator.read(copy)[0]);
  }
  return most;
}

}  // namespace knode::detail::graph
