#include <knode/core/detail/launch.hpp>
#include <knode/core/runtime.hpp>
#include <knode/inference/detail/batch_objective.hpp>

namespace knode::detail::inference {

void gather_rows(const Context& context, const ConstArrayRef& from, const Index* ids,
                 const ArrayRef& to) {
  const Source source = from;
  const Target target = to;
  for_each_tile(
      "knode::fits::gather", context, {to.batch, to.size()}, KOKKOS_LAMBDA(const Tile& tile) {
        tile.for_each(
            [in = source[ids[tile.entry]], out = target[tile.entry]](Index i) { out[i] = in[i]; });
      });
}

BatchObjective::BatchObjective(const Graph& graph, const std::vector<Index>& variables,
                               const std::vector<Value>& inputs, Index capacity, bool time_nodes)
    : evaluator_(
          graph, variables,
          {.batch = capacity, .gradient = true, .varying = inputs, .time_nodes = time_nodes}),
      variables_(std::ssize(variables)),
      inputs_(inputs),
      ids_("knode::fits::ids", capacity),
      points_("knode::fits::points", capacity * variables_),
      values_("knode::fits::values", capacity),
      gradients_("knode::fits::gradients", capacity * variables_),
      centers_("knode::fits::centers", capacity * variables_) {}

double BatchObjective::entry_bytes(const Graph& graph, const std::vector<Index>& variables,
                                   const std::vector<Value>& inputs) {
  return Evaluator::entry_bytes(
      graph,
      DeviceEvaluator::with_variables(graph, variables, {.gradient = true, .varying = inputs}));
}

void BatchObjective::set_data(std::vector<ConstArrayRef> inputs, const ConstArrayRef& centers) {
  all_inputs_ = std::move(inputs);
  all_centers_ = centers;
  selected_.clear();
}

void BatchObjective::select(std::span<const Index> ids) {
  if (std::ranges::equal(ids, selected_)) return;
  const ExecutionSpace& space = default_space();
  selected_.assign(ids.begin(), ids.end());
  copy_to_device(space, ids_.data(), ids.data(), ids.size_bytes());
  for (std::size_t k = 0; k < inputs_.size(); ++k)
    gather_rows(space, all_inputs_[k], this->ids(), evaluator_.input(inputs_[k], batch()));
  if (all_centers_) gather_rows(space, all_centers_, this->ids(), centers());
}

void BatchObjective::evaluate() { evaluator_.evaluate(points(), values(), gradients(), centers()); }

void BatchObjective::evaluate_at(const ConstArrayRef& point) {
  evaluator_.evaluate(point, values(), {}, centers());
}

void BatchObjective::evaluate(std::span<const Index> ids, std::span<const double> points,
                              std::span<double> values, std::span<double> gradients) {
  const ExecutionSpace& space = default_space();
  for (Index first = 0; first < std::ssize(ids); first += batch()) {
    select(ids.subspan(first, std::min(capacity(), std::ssize(ids) - first)));
    const std::size_t bytes = batch() * sizeof(double);
    copy_to_device(space, points_.data(), &points[first * variables_], bytes * variables_);
    evaluate();
    copy_to_host(space, &values[first], values_.data(), bytes);
    copy_to_host(space, &gradients[first * variables_], gradients_.data(), bytes * variables_);
  }
}

}  // namespace knode::detail::inference
