#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/random.hpp>
#include <knode/core/runtime.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/detail/toy_fits.hpp>

namespace knode::detail::inference {
namespace {

void draw_centers(const Context& context, const Frame& frame, std::uint64_t seed) {
  const auto spread =
      std::any_cast<const std::shared_ptr<graph::SparseMatrix>&>(frame.state)->ref();
  const Source truth = frame.in[0], toy = frame.in[1];
  // A parameter's random number depends on its position among all parameters, free or not.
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

// Returns the values of all parameters, including the fixed ones, for each truth.
std::vector<Vector> with_fixed_values(const Graph& graph, const Variables& variables,
                                      const Vector& truths) {
  std::vector all(truths.size() / variables.size(), graph.parameters().values());
  for (Index i = 0; i < std::ssize(truths); ++i)
    all[i / variables.size()][variables.positions[i % variables.size()]] = truths[i];
  return all;
}

Vector downloaded(const ConstArrayRef& array) {
  Vector numbers(array.batch * array.size());
  copy_to_host(default_space(), numbers.data(), array.data, std::span(numbers).size_bytes());
  return numbers;
}

}  // namespace

void apply_fit_settings(const ToyOptions& options, Parameters& parameters) {
  for (const auto& [name, value] : options.fit_at) parameters.set(name, value);
  for (const std::string& name : options.fit_free) parameters.fix(name, false);
}

void refuse_fit_settings(const ToyOptions& options, std::string_view user) {
  require(
      options.fit_at.empty() && options.fit_fixed.empty() && options.fit_free.empty(), user,
      " chooses the hypotheses of its fits itself, so it takes no fit_at, fit_fixed or fit_free");
}

Vector toy_statistics(BatchFitter& fitter, const Vector& starts, const Vector& truths,
                      const std::vector<Index>& tested, const Vector& candidates,
                      TestStatistic statistic, BatchFitter::Check check) {
  const Fits held = fitter.fit(starts, tested, check);
  const Index count = std::ssize(held.values), n = std::ssize(starts) / count;
  // If a toy was drawn far from the tested value, the held fit pulls its nuisance parameters so far
  // that a free fit may never find its way back. The free fit then starts from the truth instead.
  Vector free_starts = held.points;
  const auto is_elsewhere = [&](Index k) {
    return truths[k * n + tested[0]] != starts[k * n + tested[0]];
  };
  for (Index k = 0; k < count; ++k) {
    if (is_elsewhere(k)) std::copy_n(&truths[k * n], n, &free_starts[k * n]);
  }
  Fits free = fitter.fit(free_starts, {}, check);
  std::vector<Index> again;
  for (Index k = 0; k < count; ++k) {
    const bool is_lower = free.values[k] <= held.values[k] + fitter.tolerance();
    if (is_elsewhere(k) && held.converged[k] && !(free.converged[k] && is_lower))
      again.push_back(k);
  }
  fitter.refit(held.points, again, {}, check, free);
  const Fits from_candidates =
      candidates.empty() ? Fits() : fitter.fit(fitter.lowest(candidates, count), {}, check);
  Vector statistics(count, not_a_number);
  for (Index k = 0; k < count; ++k) {
    const Fits& best =
        !candidates.empty() && from_candidates.values[k] < free.values[k] ? from_candidates : free;
    if (!held.converged[k] || !best.converged[k]) continue;
    const Index at = k * n + tested[0];
    statistics[k] =
        statistic_of(statistic, held.values[k] - best.values[k], best.points[at], starts[at]);
  }
  return statistics;
}

double tie_margin(const BatchFitter& fitter, double minimum) {
  return std::min(4 * fitter.tolerance(), 1e-3) + 1e-12 * std::abs(minimum);
}

ToyFits::ToyFits(const Graph& graph, const Variables& variables, Vector truths, Index total,
                 const ToyOptions& options)
    : variables_(variables),
      truths_(std::move(truths)),
      toys_per_truth_(options.count),
      builder_(graph, options.kind, options.seed, with_fixed_values(graph, variables, truths_)),
      saves_data_(options.save_data) {
  apply_fit_settings(options, builder_.fitting.graph().parameters());
  add_centers(graph, options.kind != ToyKind::asimov);
  Graph& drawing = builder_.drawing.graph();
  // What depends on the parameters alone is computed once if all toys share them.
  std::vector<Value> varying, inputs;
  if (total > toys_per_truth_ ||
      with_fixed_values(graph, variables, truths_)[0] != graph.parameters().values())
    varying = graph::parameter_values(drawing, variables.positions);
  varying.insert(varying.end(), {builder_.toy, mean_centers_});
  for (const graph::ToyBuilder::Feed& feed : builder_.feeds()) inputs.push_back(feed.input);

  const Graph& fitting = builder_.fitting.graph();
  const double bytes = Evaluator::entry_bytes(drawing, {.varying = varying}) +
                       BatchObjective::entry_bytes(fitting, variables.positions, inputs) +
                       BatchFitter::entry_bytes(variables.size());
  batch_ = campaign_batch(graph, options, total, bytes);
  // The host handles several rows of the variables for each toy, and is slow once they are large.
  constexpr Index most_numbers = Index{1} << 20;
  if (options.batch == 0) batch_ = std::min(batch_, ceil_div(most_numbers, variables.size()));
  drawing_.emplace(drawing, EvaluatorOptions{.batch = batch_, .varying = varying});
  objective_.emplace(fitting, variables.positions, inputs,
                     BatchFitter::capacity_for(batch_, variables.size(), bytes),
                     static_cast<bool>(options.inspect));
  fitter_.emplace(*objective_, variables.box, options.minimizer);
}

// The truth alone decides which centres are drawn, and how. In the fits, each centre is shifted by
// the correlated parameters that the fits hold at other values.
void ToyFits::add_centers(const Graph& graph, bool fluctuate) {
  const std::vector<Index> free = graph.parameters().free();
  const graph::VariableConstraints drawn(graph.parameters(), free);
  center_shifts_ =
      graph::VariableConstraints(builder_.fitting.graph().parameters(), variables_.positions)
          .center;
  const auto variable_of = [&](Index k) -> Index {
    return std::ranges::lower_bound(variables_.positions, free[k]) - variables_.positions.begin();
  };
  graph::SparseMatrix::Rows spread(variables_.size());
  is_drawn_.resize(variables_.size());
  for (Index k = 0; k < std::ssize(free); ++k) {
    const Index v = variable_of(k);
    is_drawn_[v] = true;
    if (const std::optional<double> center = graph.parameters()[free[k]].center)
      saved_centers_.emplace_back(v, *center - center_shifts_[v]);
    center_shifts_[v] -= drawn.center[k];
    for (const auto& element : drawn.spread[k])
      spread[v].push_back({variable_of(element.column), element.value});
  }

  Graph& drawing = builder_.drawing.graph();
  centers_ = mean_centers_ = drawing.constant(variables_.start);
  if (!fluctuate) return;
  const Value positions =
      drawing.constant(Vector(variables_.positions.begin(), variables_.positions.end()));
  centers_ =
      drawing.add({.op = "draw_centers",
                   .inputs = {mean_centers_, builder_.toy, positions},
                   .outputs = {mean_centers_.shape()},
                   .forward = [seed = builder_.next_seed()](
                                  const Context& c, const Frame& f) { draw_centers(c, f, seed); },
                   .prepare =
                       [spread](const ExecutionSpace& space, const Frame&) {
                         return std::make_shared<graph::SparseMatrix>(space, spread);
                       }});
}

Vector ToyFits::draw(Index first, Index count) {
  const Index n = variables_.size();
  Vector numbers, truths, means, points, all = drawing_->graph().parameters().values();
  for (Vector* rows : {&truths, &means, &points}) rows->reserve(count * n);
  for (Index item = first; item < first + count; ++item) {
    numbers.push_back(static_cast<double>(item % toys_per_truth_));
    for (Index v = 0; v < n; ++v) {
      all[variables_.positions[v]] = truths.emplace_back(truths_[item / toys_per_truth_ * n + v]);
      means.push_back((is_drawn_[v] ? truths.back() : 0) + center_shifts_[v]);
    }
    for (const Index p : drawing_->variables()) points.push_back(all[p]);
  }
  drawing_->resize(count);
  if (!points.empty()) drawing_->set_points(points);
  drawing_->set_rows(builder_.toy, numbers);
  drawing_->set_rows(mean_centers_, means);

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
  if (saves_data_) last_truths_ = truths;
  return truths;
}

Index ToyFits::saved_width() const {
  Index width = std::ssize(saved_centers_);
  for (const auto& [name, shape] : builder_.labels()) width += shape.size();
  return saves_data_ ? width : 0;
}

void ToyFits::save(std::span<double> rows, Index width) const {
  if (!saves_data_) return;
  const Index count = drawing_->batch(), n = variables_.size();
  Index column = width - saved_width();
  for (const graph::ToyBuilder::Feed& feed : builder_.feeds()) {
    const Vector data = downloaded(drawing_->device_array(feed.drawn));
    // Asimov data is the same for all toys, and so may have a single row.
    const Index size = feed.drawn.shape().size(), stride = std::ssize(data) > size ? size : 0;
    for (Index k = 0; k < count; ++k)
      std::copy_n(data.begin() + k * stride, size, rows.begin() + k * width + column);
    column += size;
  }
  const Vector centers = downloaded(drawing_->device_array(centers_));
  for (const auto& [v, shift] : saved_centers_) {
    for (Index k = 0; k < count; ++k) {
      const double origin = variables_.offsets[v] != 0 ? last_truths_[k * n + v] : 0;
      rows[k * width + column] = centers[k * n + v] + shift - origin;
    }
    ++column;
  }
}

ToyData ToyFits::saved(std::span<const double> rows, Index width, const Shape& toys) const {
  ToyData data;
  if (!saves_data_) return data;
  Index column = width - saved_width();
  const auto next_array = [&](const Shape& each) {
    Shape shape = toys;
    for (const Index extent : each) shape.push_back(extent);
    Vector numbers;
    for (Index k = 0; k < toys.size(); ++k) {
      const auto first = rows.begin() + k * width + column;
      numbers.insert(numbers.end(), first, first + each.size());
    }
    column += each.size();
    return HostArray(shape, std::move(numbers));
  };
  for (const auto& [name, shape] : builder_.labels()) data.arrays[name] = next_array(shape);
  for (const auto& [v, shift] : saved_centers_) data.constrained.push_back(variables_.names[v]);
  data.centers = next_array({std::ssize(saved_centers_)});
  return data;
}

}  // namespace knode::detail::inference
