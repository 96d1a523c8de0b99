#include <knode/core/detail/text.hpp>
#include <knode/parallel/ranks.hpp>
#include <knode/pdf/detail/dataset.hpp>
#include <knode/pdf/unbinned.hpp>

namespace knode::detail::pdf {
namespace {

using Data = std::shared_ptr<const Dataset>;

// The state of a sweep that needs only the model's ranges.
struct RangeState {
  Buffer limits;
  ModelView model;
  EventSums sums;

  RangeState(const ExecutionSpace& space, const Domain& domain, const ArrayRef& out)
      : limits(uploaded("knode::pdf::ranges", space, domain.limits)),
        model{.limits = limits.data<Limits>(),
              .observables = domain.width(),
              .regions = domain.regions()},
        sums(space, static_cast<int>(out.size()), out.batch) {}
};

// Adds a node that makes such a sweep. make_terms(ranges, frame) must return the sweep's terms. The
// columns follow the node's own inputs.
template <class MakeTerms>
Value add_range_tally(const Data& data, Node node, MakeTerms make_terms) {
  node.prepare = [data](const ExecutionSpace& space, const Frame& frame) {
    return std::make_shared<RangeState>(space, *data->domain, frame.out[0]);
  };
  node.forward = [=, input = node.inputs.size()](const Context& context, const Frame& frame) {
    auto& state = state_of<RangeState>(frame);
    data->tally(context, frame, input, make_terms(state.model, frame), state.sums);
  };
  data->attach(node);
  return data->columns[0].graph().add(std::move(node));
}

struct RatioState {
  DeviceModel model;
  EventSums sums;

  RatioState(const ExecutionSpace& space, const Plan& plan, const Frame& frame)
      : model(space, plan, frame), sums(space, plan.species * plan.species, frame.out[0].batch) {}
};

}  // namespace

// There are enough chunks to fill a GPU many times over, and each chunk is long enough to outweigh
// the cost of its exact addition.
Index chunk_of(Index total) {
  constexpr Index shortest = Sample::shortest_chunk, most_chunks = 1 << 14;
  static_assert(most_chunks <= ExactSum::most_terms);
  return std::max(shortest, round_up(ceil_div(total, most_chunks), shortest));
}

void Dataset::arrange(std::optional<Index> held_of, bool drop_nan) {
  const Split& split = columns[0].graph().split();
  const Index held = columns[0].shape().size();
  total = held_of.value_or(held);
  rows = own_rows(split, total);
  chunk = chunk_of(total);
  spans_ranks = split.spans_ranks();
  if (held_of) {
    require(held == rows.size(), "this rank has ", rows.size(), " of the ", total,
            " events, but its columns hold ", held);
    first_held = rows.first;
  }
  event_counts = add_event_counts(std::make_shared<Dataset>(*this), drop_nan);
}

void Dataset::attach(Node& node) const {
  const auto add = [&](const Value& input) {
    node.constant_inputs.push_back(static_cast<int>(node.inputs.size()));
    node.inputs.push_back(input);
  };
  for (const Value& column : columns) add(column);
  if (event_counts) add(event_counts);
  node.replayable = !spans_ranks;
}

Sample Dataset::sample(const Frame& frame, std::size_t input, Index first, Index end) const {
  Sample sample{.observables = domain->width(),
                .size = end - first,
                .batch = frame.out[0].batch,
                .first = first,
                .chunk = chunk};
  const auto column = [&](int k) {
    ConstArrayRef array = frame.in[input + k];
    if (sample.size > 0) array.data += first - first_held;
    return array;
  };
  for (int o = 0; o < sample.observables; ++o) sample.columns[o] = column(o);
  if (has_weights()) sample.weights = column(sample.observables);
  return sample;
}

void Dataset::tally(const Context& context, const Frame& frame, std::size_t input,
                    const Terms& terms, EventSums& sums) const {
  sums.add(context, sample(frame, input, rows.first, rows.end), terms);
  sums.join(context, frame.out[0].batch, spans_ranks);
  sums.collect(context, frame.out[0]);
}

HostArray table_of(const std::vector<Interval>& intervals) {
  std::vector<double> ends;
  for (const auto [low, high] : intervals) ends.insert(ends.end(), {low, high});
  return {{std::ssize(intervals), 2}, ends};
}

Value add_event_counts(const Data& data, bool drop_nan) {
  const auto explain = [domain = data->domain](Fault& fault) {
    const Index place = fault.element % CountTerms::places;
    fault.element /= CountTerms::places;
    const std::string column = place < CountTerms::nan_weight
                                   ? "'" + domain->observables[place].name + "'"
                                   : std::string("the weight");
    fault.message =
        place > CountTerms::nan_weight
            ? text(column, " is infinite in row ", fault.element)
            : text(column, " is NaN in row ", fault.element, "; 'drop_nan' leaves such rows out");
  };
  return add_range_tally(
      data, {.op = "count_events", .outputs = {{CountTerms::slots}}, .explain = explain},
      [drop_nan](const ModelView& ranges, const Frame&) {
        return CountTerms{ranges, drop_nan};
      });
}

Value add_histogram(const Data& data, int observable, const Value& edges) {
  const int bins = static_cast<int>(edges.shape().size()) - 1;
  return add_range_tally(data, {.op = "project_events", .inputs = {edges}, .outputs = {{2, bins}}},
                         [=](const ModelView& ranges, const Frame& frame) {
                           return HistogramTerms{ranges, observable, bins, frame.in[0].data};
                         });
}

Value add_ratios(const Data& data) {
  const Index species = data->plan->species;
  Node node = model_node("pdf_ratios", data->plan);
  data->attach(node);
  node.outputs = {{species, species}, {data->rows.size(), species}};
  node.prepare = [data](const ExecutionSpace& space, const Frame& frame) {
    return std::make_shared<RatioState>(space, *data->plan, frame);
  };
  node.forward = [data](const Context& context, const Frame& frame) {
    auto& [model, sums] = state_of<RatioState>(frame);
    const Tables tables(context, model, frame);
    data->tally(context, frame, data->plan->inputs.size(),
                RatioTerms{model.view(), tables.ref, frame.out[1]}, sums);
  };
  return data->event_counts.graph().add(std::move(node));
}

Value add_all_rows(const Data& data, const Value& own) {
  if (!data->spans_ranks) return own;
  const auto forward = [data](const Context& context, const Frame& frame) {
    for (Index entry = 0; entry < frame.out[0].batch && !context.dry_run(); ++entry) {
      const ConstArrayRef in = frame.in[0].entry(entry);
      std::vector<double> all(frame.out[0].size());
      copy_to_host(context.space(), all.data() + data->rows.first * in.shape[1], in.data,
                   in.size() * sizeof(double));
      parallel::sum_over_ranks(all);
      copy_to_device(context.space(), frame.out[0].entry(entry).data, all.data(),
                     std::span(all).size_bytes());
    }
  };
  return own.graph().add({.op = "gather_rows",
                          .inputs = {own},
                          .outputs = {own.shape().with(0, data->total)},
                          .forward = forward,
                          .replayable = false});
}

}  // namespace knode::detail::pdf
