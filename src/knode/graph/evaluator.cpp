#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/dense.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/graph/evaluator.hpp>
#include <knode/parallel/ranks.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace knode {

using detail::require;
using Kind = detail::graph::Vertex::Kind;

Evaluator::Evaluator(const Graph& graph, const EvaluatorOptions& options)
    : graph_(graph),
      space_(options.space ? *options.space : default_space()),
      capacity_(options.batch),
      has_gradient_(options.gradient),
      engine_(space_, graph, options),
      revision_(graph.revision()),
      penalty_(graph.parameters()) {
  const Parameters& parameters = graph.parameters();
  for (Index p = 0; p < parameters.size(); ++p) {
    const bool varies = engine_.varies(parameters[p].node);
    if (options.varying ? !varies : parameters[p].fixed) continue;
    if (runs_.empty() || runs_.back().node != parameters[p].node || variables_.back() + 1 < p)
      runs_.push_back({p, 0, parameters[p].node});
    ++runs_.back().size;
    variables_.push_back(p);
  }
  const std::vector<double> row = parameters.values();
  values_.reserve(capacity_ * parameters.size());
  for (Index entry = 0; entry < capacity_; ++entry)
    values_.insert(values_.end(), row.begin(), row.end());
  for (int n = 0; n < graph.size(); ++n) {
    if (graph.vertex(n).kind == Kind::input) upload(n, graph.vertex(n).data, all);
  }
  refresh();
}

double Evaluator::entry_bytes(const Graph& graph, const EvaluatorOptions& options) {
  detail::graph::Schedule schedule = detail::graph::schedule_for(graph, options);
  std::vector<Value> outputs = options.outputs;
  if (outputs.empty() && graph.terms().empty()) outputs = detail::graph::leaves(graph);
  const detail::graph::Layout layout(schedule, outputs, options.gradient, 1);
  return static_cast<double>(sizeof(double) * (layout.entry_size() + 1));
}

Index Evaluator::batch_within(const Graph& graph, const EvaluatorOptions& options, Index wanted,
                              double bytes) {
  double each = entry_bytes(graph, options);
  if (graph.split().spans_ranks()) detail::parallel::max_over_ranks({&each, 1});
  const double fit = bytes / each;
  return std::max<Index>(1, static_cast<Index>(std::min(fit, static_cast<double>(wanted))));
}

bool Evaluator::has_varying_inputs() const {
  return engine_.storage().layout().region(detail::graph::Layout::varying_inputs).size > 0;
}

void Evaluator::check_unchanged() const {
  require(revision_ == graph_.revision(), "the graph has changed since its Evaluator was made");
}

void Evaluator::check(const Value& value) const {
  check_unchanged();
  graph_.check_owns(value);
}

void Evaluator::changed(int node) {
  engine_.changed(node);
  evaluated_.reset();
}

void Evaluator::resize(Index entries) {
  require(entries >= 1 && entries <= capacity_, "a batch of ", entries,
          " is not between 1 and this Evaluator's ", capacity_);
  if (entries != batch()) evaluated_.reset();
  engine_.resize(entries);
}

std::pair<Index, Index> Evaluator::entries_of(int node, Index entry) const {
  if (entry == all) return {0, capacity_};
  require(entry >= 0 && entry < capacity_, "a batch of ", capacity_, " has no entry ", entry);
  require(capacity_ == 1 || engine_.varies(node), "'", graph_.vertex(node).name,
          "' is shared by the batch: list it in EvaluatorOptions::varying");
  return {entry, entry + 1};
}

void Evaluator::assign(Index parameter, Index entry, double value) {
  double& stored = values_[entry * graph_.parameters().size() + parameter];
  if (std::bit_cast<std::uint64_t>(stored) == std::bit_cast<std::uint64_t>(value)) return;
  stored = value;
  changed(graph_.parameters()[parameter].node);
}

void Evaluator::upload(int input, const HostArray& data, Index entry) {
  const auto [first, last] = entries_of(input, entry);
  double* row = engine_.storage().value(input, 0).data + first * data.size();
  detail::copy_to_device(space_, row, data.data(), data.size() * sizeof(double));
  if (last - first == 1 || !engine_.varies(input)) return;
  const Shape line{data.size()};
  detail::contract("knode::graph::repeat", space_,
                   detail::broadcast_contraction(
                       line, {row, line}, {}, {row + data.size(), line, last - first - 1}, false));
}

void Evaluator::set(std::string_view name, double value, Index entry) {
  check_unchanged();
  for (const Index p : graph_.parameters().find(name)) {
    const auto [first, last] = entries_of(graph_.parameters()[p].node, entry);
    for (Index b = first; b < last; ++b) assign(p, b, value);
  }
}

void Evaluator::set(const Value& source, const HostArray& data, Index entry) {
  check(source);
  const detail::graph::Vertex& vertex = graph_.vertex(source.node());
  if (vertex.kind != Kind::parameter && vertex.kind != Kind::input) {
    throw InputError(graph_.describe(source.node()) +
                     " cannot be set: only a parameter or an input from the host can");
  }
  require(data.shape().squeezed() == source.shape().squeezed(), "'", vertex.name,
          "' has the shape ", source.shape(), ", not ", data.shape());
  if (vertex.kind == Kind::input) {
    upload(source.node(), data, entry);
    changed(source.node());
    return;
  }
  const auto [first, last] = entries_of(source.node(), entry);
  for (Index b = first; b < last; ++b) {
    for (Index i = 0; i < data.size(); ++i) assign(vertex.first_parameter + i, b, data[i]);
  }
}

void Evaluator::set_rows(const Value& input, std::span<const double> rows) {
  check(input);
  const int node = input.node();
  require(graph_.vertex(node).kind == Kind::input && engine_.varies(node),
          "set_rows: ", graph_.describe(node), " is no input that varies");
  require(std::ssize(rows) == batch() * input.shape().size(), "set_rows: ", rows.size(),
          " numbers are not ", batch(), " rows of shape ", input.shape());
  detail::copy_to_device(space_, engine_.storage().value(node, 0).data, rows.data(),
                         rows.size_bytes());
  changed(node);
}

void Evaluator::set_points(std::span<const double> rows) {
  check_unchanged();
  const Index columns = std::ssize(variables_);
  require(columns > 0 && std::ssize(rows) % columns == 0, "set_points: ", rows.size(),
          " numbers are not rows of ", columns, " variables");
  resize(std::ssize(rows) / columns);
  const Index count = graph_.parameters().size(), entries = batch();
  std::vector<std::uint64_t> differences(runs_.size());
  const double* next = rows.data();
  for (Index entry = 0; entry < entries; ++entry) {
    for (std::size_t r = 0; r < runs_.size(); ++r) {
      double* stored = &values_[entry * count + runs_[r].parameter];
      const Index size = runs_[r].size;
      std::uint64_t difference = 0;
      for (Index k = 0; k < size; ++k) {
        const double old = std::exchange(stored[k], next[k]);
        difference |= std::bit_cast<std::uint64_t>(old) ^ std::bit_cast<std::uint64_t>(next[k]);
      }
      differences[r] |= difference;
      next += size;
    }
  }
  for (std::size_t r = 0; r < runs_.size(); ++r) {
    if (differences[r] != 0) changed(runs_[r].node);
  }
}

std::vector<double> Evaluator::point() const {
  std::vector<double> row;
  row.reserve(variables_.size());
  for (const Index p : variables_) row.push_back(values_[p]);
  return row;
}

void Evaluator::touch(const Value& source) {
  check(source);
  const int storage = detail::graph::storage_of(source).node();
  const Node& node = graph_.vertex(storage).node;
  changed(node.input_type ? node.inputs[0].node() : storage);
}

bool Evaluator::refresh() {
  check_unchanged();
  bool any = false;
  for (int n = 0; n < graph_.size(); ++n) {
    const detail::graph::Vertex& vertex = graph_.vertex(n);
    if (vertex.kind != Kind::snapshot) continue;
    const HostArray taken = vertex.snapshot(std::span(values_).first(graph_.parameters().size()));
    require(taken.shape() == vertex.node.outputs[0], graph_.describe(n), ": it has the shape ",
            vertex.node.outputs[0], ", not ", taken.shape());
    upload(n, taken, all);
    changed(n);
    any = true;
  }
  return any;
}

bool Evaluator::is_weighted() const { return !detail::graph::weighted_nodes(graph_).empty(); }

void Evaluator::set_weighting(Weighting weighting) {
  check_unchanged();
  engine_.set_weighting(weighting);
  evaluated_.reset();
}

const Evaluation& Evaluator::objective() { return evaluate(Result::objective); }

const Evaluation& Evaluator::gradient() {
  require(has_gradient_, "a gradient needs an Evaluator made with EvaluatorOptions::gradient");
  return evaluate(Result::gradient);
}

const Evaluation& Evaluator::evaluate(Result result) {
  check_unchanged();
  // A gradient without faults includes the objective. After a fault, the objective alone may still
  // be valid, and has to be computed.
  if (evaluated_ == result || (evaluated_ == Result::gradient && evaluation_.faults.empty())) {
    return evaluation_;
  }
  const bool gradient = result == Result::gradient;
  std::vector<Fault> on_device = engine_.run(engine_.objective_steps(), values_, result);
  evaluation_.objective.resize(batch());
  evaluation_.gradient.resize(gradient ? batch() * variables_.size() : 0);
  evaluation_.faults.clear();
  const Parameters& parameters = graph_.parameters();
  penalty_gradient_.resize(gradient ? parameters.size() : 0);
  auto next = on_device.begin();
  for (Index entry = 0; entry < batch(); ++entry) {
    // The host adds the constraints, because it has the parameters and that saves a launch.
    std::ranges::fill(penalty_gradient_, 0.0);
    evaluation_.objective[entry] =
        penalty_(std::span(values_).subspan(entry * parameters.size(), parameters.size()),
                 penalty_gradient_);
    std::optional<Fault> fault = collect(entry, gradient);
    if (next != on_device.end() && next->entry == entry) fault = std::move(*next++);
    if (!fault) continue;
    evaluation_.faults.push_back(std::move(*fault));
    evaluation_.objective[entry] = detail::not_a_number;
    const Index columns = gradient ? std::ssize(variables_) : 0;
    std::fill_n(evaluation_.gradient.begin() + entry * columns, columns, detail::not_a_number);
  }
  evaluated_ = result;
  return evaluation_;
}

// Adds the terms and derivatives from the device to those of the entry's constraints. Returns a
// fault if a sum is not finite.
std::optional<Fault> Evaluator::collect(Index entry, bool gradient) {
  const detail::graph::Storage& storage = engine_.storage();
  const Parameters& parameters = graph_.parameters();
  double terms = 0;
  for (Index t = 0; t < std::ssize(graph_.terms()); ++t)
    terms += graph_.terms()[t].weight * storage.term(t, entry);
  const double objective = evaluation_.objective[entry] += terms;
  if (!std::isfinite(objective))
    return Fault{.entry = entry, .message = "the objective is not finite"};

  if (!gradient) return std::nullopt;

  const auto row =
      std::span(evaluation_.gradient).subspan(entry * variables_.size(), variables_.size());
  double* next = row.data();
  for (const Run& run : runs_) {
    const double* computed = storage.derivatives(run.parameter, entry);
    for (Index k = 0; k < run.size; ++k)
      *next++ = computed[k] + penalty_gradient_[run.parameter + k];
  }
  if (detail::all_finite(row)) return std::nullopt;
  const auto bad = std::ranges::find_if(row, [](double x) { return !std::isfinite(x); });
  return Fault{.entry = entry,
               .message = "the derivative with respect to '" +
                          parameters[variables_[bad - row.begin()]].name + "' is not finite"};
}

std::vector<Fault> Evaluator::compute(const std::vector<Value>& values) {
  check_unchanged();
  for (const Value& value : values) graph_.check_owns(value);
  return engine_.run(engine_.select(values), values_, Result::status);
}

ConstArrayRef Evaluator::device_array(const Value& value) const {
  check(value);
  if (engine_.watch(value)) engine_.run(engine_.select({value}), values_, Result::status);
  return engine_.storage().value(value);
}

HostArray Evaluator::read(const Value& value) {
  if (const std::vector<Fault> faults = compute({value}); !faults.empty()) {
    throw ComputeError(faults[0].message +
                       (batch() > 1 ? detail::text(" (batch entry ", faults[0].entry, ")") : ""));
  }
  return download(value);
}

HostArray Evaluator::download(const Value& value) const {
  const ConstArrayRef array = engine_.storage().value(value);
  HostArray result =
      HostArray::zeros(array.batch > 1 ? array.shape.batched(array.batch) : array.shape);
  detail::copy_to_host(space_, result.data(), array.data, result.size() * sizeof(double));
  return result;
}

}  // namespace knode
