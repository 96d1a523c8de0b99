#include <knode/core/detail/launch.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/graph/device_evaluator.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::graph;

// One element of an array of parameters in which at least one element is a variable.
struct Slot {
  ElementRef element;
  Index variable;  ///< -1 for an element that keeps its value
  double value;
};

struct WeightedTerm {
  ElementRef element;
  double weight;
};

struct PlaceKernel {
  const Slot* slots;
  Index entries;
  Source points;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index i) {
      const Slot& slot = slots[i];
      slot.element.at(tile.entry, entries) =
          slot.variable < 0 ? slot.value : points[tile.entry][slot.variable];
    });
  }
};

struct CollectKernel {
  const WeightedTerm* terms;
  const ElementRef* derivatives;
  Index term_count, variables, entries;
  SparseMatrix::Ref precision;
  double offset;
  const std::uint64_t* status;
  Source points, centers;
  Target objective, gradient;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index entry = block.rank();
    const auto offset_of = [&](Index v) { return points[entry][v] - centers[entry][v]; };
    double penalty = 0;
    Tile{block, entry, 0, variables}.inspect([&](Index v) {
      const double pull = precision.times(v, offset_of);
      penalty += pull * offset_of(v);
      if (!gradient) return;
      gradient[entry][v] = derivatives[v].at(entry, entries) + 2 * pull;
      penalty += 0 * gradient[entry][v];  // NaN unless the derivative is finite
    });
    double sum = offset + block.combine(penalty);
    if (block.lane() > 0) return;
    for (Index t = 0; t < term_count; ++t)
      sum += terms[t].weight * terms[t].element.at(entry, entries);
    const bool is_valid = Kokkos::isfinite(sum) && (status[0] | status[entry + 1]) == 0;
    *objective[entry] = is_valid ? sum : not_a_number;
  }
};

}  // namespace

EvaluatorOptions DeviceEvaluator::with_variables(const Graph& graph,
                                                 std::span<const Index> variables,
                                                 EvaluatorOptions options) {
  std::vector<bool> seen(graph.parameters().size());
  for (const Index p : variables) {
    require(p >= 0 && p < std::ssize(seen) && !seen[p], "DeviceEvaluator: the variable ", p,
            " is given twice, or is no position among ", seen.size(), " parameters");
    seen[p] = true;
  }
  std::vector<Value> varying = parameter_values(graph, variables);
  for (const Value& input : options.varying.value_or(std::vector<Value>())) {
    graph.check_owns(input);
    require(graph.vertex(input.node()).kind == Vertex::Kind::input,
            "DeviceEvaluator: ", graph.describe(input.node()),
            " is listed as varying, but is no input");
    varying.push_back(input);
  }
  options.varying = varying;
  return options;
}

DeviceEvaluator::DeviceEvaluator(const Graph& graph, const std::vector<Index>& variables,
                                 const EvaluatorOptions& options)
    : evaluator_(graph, with_variables(graph, variables, options)),
      variables_(std::ssize(variables)),
      constraints_(graph.parameters(), variables),
      precision_(evaluator_.space_, constraints_.precision) {
  const Storage& storage = evaluator_.engine_.storage();
  std::vector<Index> variable_of(graph.parameters().size(), -1);
  for (Index v = 0; v < variables_; ++v) variable_of[variables[v]] = v;
  std::vector<Slot> slots;
  std::vector<ElementRef> derivatives(variables_);
  for (const Index p : evaluator_.variables()) {
    const Vertex& vertex = graph.vertex(graph.parameters()[p].node);
    const Value array = graph[vertex.name];
    const Index element = p - vertex.first_parameter, v = variable_of[p];
    slots.push_back({storage.value_element(array, element), v, graph.parameters()[p].value});
    if (v >= 0) derivatives[v] = storage.adjoint_element(array, element);
  }
  std::vector<WeightedTerm> terms;
  for (const Term& term : graph.terms())
    terms.push_back({storage.value_element(term.value, 0), term.weight});

  const ExecutionSpace& space = evaluator_.space_;
  slot_count_ = std::ssize(slots);
  slots_ = uploaded("knode::device_evaluator::slots", space, slots);
  derivatives_ = uploaded("knode::device_evaluator::derivatives", space, derivatives);
  terms_ = uploaded("knode::device_evaluator::terms", space, terms);
  center_ = uploaded("knode::device_evaluator::center", space, constraints_.center);
}

void DeviceEvaluator::resize(Index batch) {
  has_invariants_ &= batch == evaluator_.batch();
  evaluator_.resize(batch);
}

ArrayRef DeviceEvaluator::input(const Value& input, Index batch) {
  resize(batch);
  evaluator_.touch(input);
  has_invariants_ = false;
  return evaluator_.engine_.storage().value(input.node(), 0);
}

void DeviceEvaluator::evaluate(const ConstArrayRef& points, const ArrayRef& objective,
                               const ArrayRef& gradient, const ConstArrayRef& centers) {
  const char* function = "DeviceEvaluator::evaluate";
  const Index batch = objective.batch;
  evaluator_.check_unchanged();
  check_result(function, objective, {}, {points, centers});
  for (const ConstArrayRef& rows : {points, ConstArrayRef(gradient), centers}) {
    require(!rows || rows.size() == variables_, function, ": a row of shape ", rows.shape, " for ",
            variables_, " variables");
  }
  require(!gradient || (evaluator_.has_gradient_ && gradient.batch == batch), function,
          ": a gradient needs EvaluatorOptions::gradient, and a row for each entry");
  resize(batch);
  Engine& engine = evaluator_.engine_;
  // A step that has a fault here stays out of date, and so reports the fault in each evaluation.
  if (!std::exchange(has_invariants_, true))
    engine.run(engine.invariant_steps(), evaluator_.values_, Engine::Result::status);

  const ExecutionSpace& space = evaluator_.space_;
  for_each_tile("knode::device_evaluator::place", space, {batch, slot_count_},
                PlaceKernel{slots_.data<Slot>(), batch, points});
  engine.run_on_device(gradient ? Engine::Result::gradient : Engine::Result::objective);
  for_each_block("knode::device_evaluator::collect", space, batch, 8 * batch * variables_,
                 CollectKernel{terms_.data<WeightedTerm>(), derivatives_.data<ElementRef>(),
                               std::ssize(evaluator_.graph().terms()), variables_, batch,
                               precision_.ref(), constraints_.offset, engine.status_words(), points,
                               centers ? centers : ConstArrayRef(center_.data(), {variables_}),
                               objective, gradient});
  const Piece clear{Piece::Kind::fill, engine.status_words(), nullptr, batch + 1};
  transfer(space, AnnouncedCopy::Direction::down, {&clear, 1});
}

}  // namespace knode
