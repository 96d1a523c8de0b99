#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/random.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/detail/toy_fits.hpp>

namespace knode::detail::inference {
namespace {

void draw_centers(const Context& context, const Frame& frame, std::uint64_t seed) {
  const auto spread =
      std::any_cast<const std::shared_ptr<graph::SparseMatrix>&>(frame.state)->ref();
  const Source truth = frame.in[0], toy = frame.in[1];
  // A parameter's random number goes by its place among all parameters, free or not.
  const double* positions = frame.in[2].data;
  const Target centers = frame.out[0];
  for_each_tile(
      "knode::toys::centers", context,
      {frame.out[0].batch, frame.out[0].size(), 16 * transcendental},
      KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry;
        const auto normal = [&](Index v) {
          return Draws(seed, *toy[b], static_cast<Index>(positions[v])).normal();
        };
        tile.inspect([&](Index v) { centers[b][v] = truth[b][v] + spread.times(v, normal); });
      });
}

Value add_centers(graph::ToyBuilder& builder, const Value& truth, const Variables& variables) {
  Graph& graph = builder.drawing.graph();
  const graph::VariableConstraints constraints(graph.parameters(), variables.positions);
  const Value positions =
      graph.constant(Vector(variables.positions.begin(), variables.positions.end()));
  return graph.add({.op = "draw_centers",
                    .inputs = {truth, builder.toy, positions},
                    .outputs = {truth.shape()},
                    .forward = [seed = builder.next_seed()](
                                   const Context& c, const Frame& f) { draw_centers(c, f, seed); },
                    .prepare =
                        [spread = constraints.spread](const ExecutionSpace& space, const Frame&) {
                          return std::make_shared<graph::SparseMatrix>(space, spread);
                        }});
}

// Each truth as the values of all parameters.
std::vector<Vector> completed(const Graph& graph, const Variables& variables,
                              const Vector& truths) {
  std::vector all(truths.size() / variables.size(), graph.parameters().values());
  for (Index i = 0; i < std::ssize(truths); ++i)
    all[i / variables.size()][variables.positions[i % variables.size()]] = truths[i];
  return all;
}

}  // namespace

ToyFits::ToyFits(const Graph& graph, const Variables& variables, Vector truths, Index total,
                 const ToyOptions& options)
    : variables_(variables),
      truths_(std::move(truths)),
      toys_per_truth_(options.count),
      builder_(graph, options.kind, options.seed, completed(graph, variables, truths_)) {
  Graph& drawing = builder_.drawing.graph();
  truth_ = drawing.constant(variables.start);
  centers_ = options.kind == ToyKind::asimov ? truth_ : add_centers(builder_, truth_, variables);
  // What depends on the parameters alone is computed once if all toys share them.
  std::vector<Value> varying, inputs;
  if (total > toys_per_truth_ || truths_ != variables.start)
    varying = graph::parameter_values(drawing, variables.positions);
  varying.insert(varying.end(), {builder_.toy, truth_});
  for (const graph::ToyBuilder::Feed& feed : builder_.feeds()) inputs.push_back(feed.input);

  const Graph& fitting = builder_.fitting.graph();
  const double bytes = Evaluator::entry_bytes(drawing, {.varying = varying}) +
                       BatchObjective::entry_bytes(fitting, variables.positions, inputs) +
                       BatchFitter::entry_bytes(variables.size());
  batch_ = campaign_batch(graph, options, total, bytes);
  drawing_.emplace(drawing, EvaluatorOptions{.batch = batch_, .varying = varying});
  objective_.emplace(fitting, variables.positions, inputs,
                     BatchFitter::capacity_for(batch_, variables.size(), bytes),
                     static_cast<bool>(options.inspect));
  fitter_.emplace(*objective_, variables.box, options.minimizer);
}

Vector ToyFits::draw(Index first, Index count) {
  const Index n = variables_.size();
  Vector numbers, truths, points, all = drawing_->graph().parameters().values();
  for (Index item = first; item < first + count; ++item) {
    numbers.push_back(static_cast<double>(item % toys_per_truth_));
    for (Index v = 0; v < n; ++v)
      all[variables_.positions[v]] = truths.emplace_back(truths_[item / toys_per_truth_ * n + v]);
    for (const Index p : drawing_->variables()) points.push_back(all[p]);
  }
  drawing_->resize(count);
  if (!points.empty()) drawing_->set_points(points);
  drawing_->set_rows(builder_.toy, numbers);
  drawing_->set_rows(truth_, truths);

  std::vector<Value> drawn{centers_};
  for (const graph::ToyBuilder::Feed& feed : builder_.feeds()) drawn.push_back(feed.drawn);
  if (const std::vector<Fault> faults = drawing_->compute(drawn); !faults.empty()) {
    std::string place;
    for (const Index v : variables_.scanned)
      place += text(place.empty() ? " at " : ", ", variables_.names[v], " = ",
                    truths[faults[0].entry * n + v]);
    throw ComputeError(faults[0].message + ", so no toy can be drawn" + place);
  }
  std::vector<ConstArrayRef> data;
  for (const Value& value : std::span(drawn).subspan(1))
    data.push_back(drawing_->device_array(value));
  objective_->set_data(std::move(data), drawing_->device_array(centers_));
  return truths;
}

}  // namespace knode::detail::inference
