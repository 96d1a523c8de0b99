#include <knode/core/detail/launch.hpp>
#include <knode/density/detail/events.hpp>
#include <knode/parallel/detail/event_sum.hpp>
#include <knode/parallel/ranks.hpp>
#include <knode/pdf/detail/dataset.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace knode::detail::density {
namespace {

using pdf::Limits;
using pdf::ModelLimits;

struct SelectionKernel {
  pdf::Sample sample;
  const Limits* boxes;  ///< [region, observable]; the fitted ones follow the whole range
  int regions;
  /// The categories of observable o lie from first_category[o] to first_category[o + 1].
  const double* categories;
  int first_category[ModelLimits::observables + 1];
  Target first_fitted;
  FaultSink faults;
  Target columns[ModelLimits::observables + 1];

  KOKKOS_FUNCTION double x(Index entry, int o, Index row) const {
    return sample.columns[o][entry][row];
  }

  KOKKOS_FUNCTION double weight(Index entry, Index row) const {
    if (row >= sample.size) return 0;
    const double own = sample.weights ? sample.weights[entry][row] : 1;
    for (int region = 1; region <= regions && !Kokkos::isnan(own); ++region) {
      bool is_inside = true;
      for (int o = 0; o < sample.observables; ++o) {
        const auto [low, high] = boxes[region * sample.observables + o];
        is_inside &= x(entry, o, row) >= low && x(entry, o, row) <= high;
      }
      if (is_inside) return own;
    }
    return 0;
  }

  KOKKOS_FUNCTION bool is_category(int o, double value) const {
    bool is_known = first_category[o] == first_category[o + 1] || !Kokkos::isfinite(value);
    for (int k = first_category[o]; k < first_category[o + 1]; ++k)
      is_known |= categories[k] == value;
    return is_known;
  }

  // Each block finds the first fitted row of one batch entry.
  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index entry = block.rank();
    double* first = first_fitted[entry];
    if (block.lane() == 0) *first = static_cast<double>(sample.size);
    block.barrier();
    Index row = block.lane();
    while (row < sample.size && weight(entry, row) == 0) row += Block::lanes;
    Kokkos::atomic_min(first, static_cast<double>(row));
  }

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index entry = tile.entry, stand_in = static_cast<Index>(*first_fitted[entry]);
    tile.inspect([&](Index row) {
      const double w = columns[sample.observables][entry][row] = weight(entry, row);
      for (int o = 0; o < sample.observables; ++o) {
        if (row < sample.size && !is_category(o, x(entry, o, row)))
          record(faults, entry, row * ModelLimits::observables + o);
        const bool is_discrete = first_category[o] < first_category[o + 1];
        columns[o][entry][row] = w != 0 || stand_in < sample.size
                                     ? x(entry, o, w != 0 ? row : stand_in)
                                 : is_discrete ? categories[first_category[o]]
                                               : (boxes[o].low + boxes[o].high) / 2;
      }
    });
  }
};

std::vector<double> downloaded(const Context& context, const ConstArrayRef& array) {
  std::vector<double> numbers(array.size());
  copy_to_host(context.space(), numbers.data(), array.data, std::span(numbers).size_bytes());
  return numbers;
}

// Returns the rows to take, and their weights. Spare rows repeat the first row, with the weight 0.
std::pair<std::vector<Index>, std::vector<double>> systematic_sample(
    const std::vector<double>& weights, Index size) {
  std::vector<Index> rows;
  std::vector<double> shares;
  const bool takes_all = std::ssize(weights) - std::ranges::count(weights, 0) <= size;
  const double step = std::accumulate(weights.begin(), weights.end(), 0.0,
                                      [](double sum, double w) { return sum + std::abs(w); }) /
                      static_cast<double>(size);
  double reached = step / 2;
  for (Index row = 0; row < std::ssize(weights) && std::ssize(rows) < size; ++row) {
    if (weights[row] == 0) continue;
    reached += std::abs(weights[row]);
    const double steps = std::floor(reached / step);
    reached -= steps * step;
    if (!takes_all && steps == 0) continue;
    rows.push_back(row);
    shares.push_back(takes_all ? weights[row] : std::copysign(steps * step, weights[row]));
  }
  rows.resize(size, rows.empty() ? 0 : rows[0]);
  shares.resize(size);
  return {rows, shares};
}

// The last input and the last output are the weights.
void take_subsample(const Context& context, const Frame& frame, bool all_ranks) {
  for (Index entry = 0; entry < frame.out[0].batch && !context.dry_run(); ++entry) {
    const auto column = [&](std::size_t k) {
      const std::vector<double> own = downloaded(context, frame.in[k].entry(entry));
      return all_ranks ? parallel::gather_from_ranks(own) : own;
    };
    const auto [rows, weights] =
        systematic_sample(column(frame.in.size() - 1), frame.out[0].size());
    for (std::size_t k = 0; k < frame.out.size(); ++k) {
      std::vector<double> taken = weights;
      if (k + 1 < frame.out.size())
        std::ranges::transform(rows, taken.begin(),
                               [all = column(k)](Index row) { return all[row]; });
      copy_to_device(context.space(), frame.out[k].entry(entry).data, taken.data(),
                     std::span(taken).size_bytes());
    }
  }
}

// With an anchor, the terms are (w (ln f - ln f0))^2 / 2 in place of -w ln f.
struct WeightedTerms {
  enum Input { count_input, log_input, weight_input };

  Source logs, weights;
  const double* anchor;

  WeightedTerms(const Frame& frame, const Buffer& anchor)
      : logs(frame.in[log_input]),
        weights(frame.in[weight_input]),
        anchor(frame.weighting == Weighting::scores ? anchor.data() : nullptr) {}

  KOKKOS_FUNCTION double slope(Index entry, Index i) const {
    const double w = weights[entry][i];
    return anchor ? w * w * (logs[entry][i] - anchor[i]) : -w;
  }

  KOKKOS_FUNCTION double operator()(const Tile& tile) const {
    return tile.sum(elements(logs[tile.entry]), [&](Index i, double log) {
      return slope(tile.entry, i) * (anchor ? (log - anchor[i]) / 2 : log);
    });
  }
};

void weighted_forward(const Context& context, const Frame& frame, const EventAxis& events) {
  constexpr const char* label = "knode::density::weighted";
  const Buffer& anchor = pdf::state_of<Buffer>(frame);
  const WeightedTerms terms(frame, anchor);
  const Index batch = frame.out[0].batch, size = anchor.size();
  double* remembered = frame.weighting == Weighting::anchor ? anchor.data() : nullptr;
  const Source count = frame.in[WeightedTerms::count_input];
  const Target nll = frame.out[0];
  for_each_tile(
      label, context, {1, remembered ? size : 0}, KOKKOS_LAMBDA(const Tile& tile) {
        tile.for_each([&](Index i) { remembered[i] = terms.logs[0][i]; });
      });
  for_each_tile(
      label, context, {1, batch}, KOKKOS_LAMBDA(const Tile& tile) {
        tile.for_each([&](Index b) { *nll[b] = terms.anchor ? 0 : *count[b]; });
      });
  const Tiling tiling{batch, size, cheap, events.chunk};
  const Scratch partials(context, batch * tiling.tiles());
  for_each_tile(label, context, tiling, PartialSums<WeightedTerms>{terms, partials.data()});
  const parallel::Total total{frame.out[0], true};
  parallel::add_up_exactly(context, partials.data(), tiling.tiles(), {&total, 1},
                           events.spans_ranks);
}

void weighted_backward(const Context& context, const Frame& frame) {
  const WeightedTerms terms(frame, pdf::state_of<Buffer>(frame));
  const Source seed = frame.out_adjoint[0];
  const Target by_count = frame.in_adjoint[WeightedTerms::count_input],
               by_log = frame.in_adjoint[WeightedTerms::log_input];
  for_each_tile(
      "knode::density::weighted::backward", context, {frame.out[0].batch, frame.in.back().size()},
      KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry;
        // The usual factor on the NLL is 2. Any other factor enters the variance of the gradient
        // squared.
        const double factor = terms.anchor ? *seed[b] * *seed[b] / 2 : *seed[b];
        if (by_count && !terms.anchor && tile.begin + tile.block.lane() == 0)
          *by_count[b] += factor;
        if (by_log) tile.for_each([&](Index i) { by_log[b][i] += factor * terms.slope(b, i); });
      });
}

}  // namespace

Events select_events(Calculus& calculus, const pdf::Dataset& data) {
  const pdf::Domain& domain = *data.domain;
  Graph& graph = calculus.graph();
  std::vector<double> boxes, categories;
  std::vector<std::vector<Limits>> regions = domain.fitted();
  SelectionKernel kernel{.regions = static_cast<int>(regions.size())};
  regions.insert(regions.begin(), domain.limits_of({}));
  for (const std::vector<Limits>& region : regions) {
    for (const auto [low, high] : region) boxes.insert(boxes.end(), {low, high});
  }
  for (int o = 0; const Observable& observable : domain.observables) {
    if (domain.categories.contains(observable.name))
      std::ranges::copy(domain.categories.at(observable.name), std::back_inserter(categories));
    kernel.first_category[++o] = static_cast<int>(categories.size());
  }

  const Shape shape{std::max<Index>(data.rows.size(), 2)};
  const EventAxis axis{data.total, data.rows.first, data.chunk, data.spans_ranks};
  Node node{.op = "select_events",
            .inputs = {graph.constant(boxes), graph.constant(categories)},
            .outputs = std::vector(domain.width() + 1, shape),
            .events = axis};
  // A fault's element is the row times ModelLimits::observables, plus the observable.
  node.events->first *= ModelLimits::observables;
  data.attach(node);
  node.forward = [kernel, data](const Context& context, const Frame& frame) {
    const Index batch = frame.out[0].batch;
    const ScratchArray first_fitted(context, {}, batch);
    SelectionKernel own = kernel;
    own.sample = data.sample(frame, 2, data.rows.first, data.rows.end);
    own.boxes = reinterpret_cast<const Limits*>(frame.in[0].data);
    own.categories = frame.in[1].data;
    own.first_fitted = first_fitted.ref;
    own.faults = context.faults(batch, pdf::ModelFault::messages);
    std::ranges::copy(frame.out, own.columns);
    for_each_block("knode::density::select", context, batch, batch, own);
    for_each_tile("knode::density::select", context, {batch, frame.out[0].size(), transcendental},
                  own);
  };
  node.explain = [domain = data.domain](Fault& fault) {
    const std::string& name = domain->observables[fault.element % ModelLimits::observables].name;
    fault.element /= ModelLimits::observables;
    fault.message = text("'", name, "' is none of its categories in row ", fault.element,
                         "; list that value too, or leave such events out with 'where'");
  };

  const Value first = graph.add(std::move(node));
  const Variable weight = calculus.add_variable();
  Events events{{.shape = shape, .events = axis}, calculus[weight]};
  for (int o = 0; o <= domain.width(); ++o)
    events.points.values[o < domain.width() ? o : weight] = first.with_port(o);
  return events;
}

Subsample subsample(Calculus& calculus, const Events& events, const Variables& variables,
                    Index size) {
  const bool all_ranks = events.points.events.value().spans_ranks;
  Node node{
      .op = "subsample",
      .outputs = std::vector(variables.size() + 1, Shape{size}),
      .forward = [all_ranks](const Context& context,
                             const Frame& frame) { take_subsample(context, frame, all_ranks); },
      .replayable = false};
  for (const Variable v : variables) node.inputs.push_back(events.points.values.at(v));
  Points points = events.points;
  node.inputs.push_back(calculus.apply(events.weight, points));
  const Value first = calculus.graph().add(std::move(node));
  Subsample taken;
  int port = 0;
  for (const Variable v : variables) taken.rows.columns[v] = first.with_port(port++);
  taken.weight = calculus.add_column(taken.rows, first.with_port(port));
  return taken;
}

Value add_weighted_nll(const Value& count, const Value& log_density, const Value& weights,
                       const EventAxis& events) {
  return count.graph().add(
      {.op = "unbinned_nll",
       .inputs = {count, log_density, weights},
       .outputs = {{}},
       .forward = [events](const Context& context,
                           const Frame& frame) { weighted_forward(context, frame, events); },
       .backward = weighted_backward,
       .constant_inputs = {WeightedTerms::weight_input},
       .prepare =
           [](const ExecutionSpace&, const Frame& frame) {
             return std::make_shared<Buffer>("knode::density::anchor", frame.in.back().size());
           },
       .replayable = !events.spans_ranks,
       .weighted = true,
       .objective_scale = 2});
}

}  // namespace knode::detail::density
