#include <knode/core/detail/launch.hpp>
#include <knode/core/runtime.hpp>
#include <knode/pdf/detail/fused_density.hpp>

#include <chrono>
#include <utility>

namespace knode::detail::pdf {
namespace {

// Turns the sums over the events into the NLL and its derivative for each of the model's arguments.
struct FinishKernel {
  ModelView model;
  Source tables;
  SumsRef sums;
  Target totals, nll, derivatives;
  bool gradient, scores;
  FaultSink faults;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index entry = block.rank();
    const Table table(model, tables[entry]);
    double* total = totals[entry];
    Tile{block, entry, 0, gradient ? sums.slots : fixed_slots}.inspect([&](Index slot) {
      total[slot] = ExactSum::take(sums.bins(entry, static_cast<int>(slot)));
    });
    block.barrier();

    const double expected = table.expected(), weight = total[weight_slot];
    if (block.lane() == 0) {
      const double count_term = model.extended ? expected : weight * Kokkos::log(expected);
      *nll[entry] = (scores ? 0 : count_term) - total[log_density_slot];
      sums.take_fault(entry, [&](Index code) { record(faults, entry, code); });
    }
    const double by_expected = model.extended ? (scores ? 0 : 1) : weight / expected;
    Tile{block, entry, 0, gradient ? model.argument_count : 0}.inspect([&](Index i) {
      const int p = static_cast<int>(i);
      if (model.arguments[p].slot < 0) return;
      derivatives[entry][p] =
          by_expected * expected_slope(table, p) - log_density_slope(table, total, p);
    });
  }

  KOKKOS_FUNCTION bool is_coefficient(int p) const {
    return p < model.species || p == model.components[model.arguments[p].owner].weight;
  }

  // For a shape's parameter, the sum over the events lacks the derivative of the normalisation,
  // which is added here.
  KOKKOS_FUNCTION double log_density_slope(const Table& table, const double* total, int p) const {
    const double sum = total[model.arguments[p].slot];
    if (is_coefficient(p)) return sum;
    const int c = model.arguments[p].owner;
    const Component& component = model.components[c];
    const int coefficient = component.weight < 0 ? component.species : component.weight;
    const double events = table.arguments()[coefficient] * total[model.arguments[coefficient].slot];
    return sum - events * table.area_slopes(c, 0)[p - component.first];
  }

  KOKKOS_FUNCTION double expected_slope(const Table& table, int p) const {
    if (p < model.species) return table.acceptance(p);
    const int c = model.arguments[p].owner;
    const Component& component = model.components[c];
    double sum = 0;
    for (int region = 1; region < model.regions; ++region) {
      double slope = *table.area(c, region);
      if (const int i = p - component.first; !is_coefficient(p)) {
        slope = table.weight(c) *
                (table.area_slopes(c, region)[i] - slope * table.area_slopes(c, 0)[i]);
      }
      sum += slope * table.coverage(component.species, region, component.observable);
    }
    return table.yield(component.species) * sum;
  }
};

struct BackwardKernel {
  const Argument* arguments;
  Source seed, derivatives;
  bool scores;
  Target adjoints[ModelLimits::inputs];

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index p) {
      const Argument& argument = arguments[p];
      if (argument.is_repeat || !adjoints[argument.input]) return;
      double sum = 0;
      for (Index use = p; use >= 0; use = arguments[use].next_repeat)
        sum += derivatives[tile.entry][use];
      // The usual factor on the NLL is 2. Any other factor enters the variance of the gradient
      // squared.
      const double factor = *seed[tile.entry];
      adjoints[argument.input][tile.entry][argument.element] +=
          (scores ? factor * factor / 2 : factor) * sum;
    });
  }
};

// The copies of the tables and the events that the host's threads need for their share.
class HostShare {
 public:
  // Waits for the tables, and copies them to the host. The events are copied only when they have
  // changed.
  void download(const Context& context, const Frame& frame, const Sample& on_device,
                const ConstArrayRef& tables) {
    tables_.resize(tables.batch * tables.size());
    copy_to_host(context.space(), tables_.data(), tables.data, std::span(tables_).size_bytes());
    tables_ref_ = {tables_.data(), tables.shape, tables.batch};
    sample_.batch = on_device.batch;
    if (std::exchange(revision_, frame.constants_revision) == frame.constants_revision) return;

    sample_ = on_device;
    columns_.clear();
    const auto fetch = [&](Source& column) {
      const Index batch = column[1] == column[0] ? 1 : sample_.batch;
      double* copy = columns_.emplace_back(batch * sample_.size).data();
      for (Index entry = 0; entry < batch; ++entry) {
        copy_to_host(context.space(), copy + entry * sample_.size, column[entry],
                     sample_.size * sizeof(double));
      }
      column = ConstArrayRef(copy, {sample_.size}, batch);
    };
    std::for_each_n(sample_.columns, sample_.observables, fetch);
    if (sample_.weights) fetch(sample_.weights);
  }

  const Sample& sample() const { return sample_; }
  const ConstArrayRef& tables() const { return tables_ref_; }

 private:
  Index revision_ = -1;
  Sample sample_{};
  std::vector<std::vector<double>> columns_;
  std::vector<double> tables_;
  ConstArrayRef tables_ref_;
};

class Likelihood {
 public:
  Likelihood(const ExecutionSpace& space, const Dataset& data, const Frame& frame)
      : data_(data),
        model_(space, *data.plan, frame),
        sums_(space, model_.slots(), frame.out[0].batch),
        fused_(FusedDensity::make(space, data, model_)) {
    if (data.is_weighted()) anchor_ = Buffer("knode::pdf::anchor", Table::head_size(model_.view()));
  }

  void forward(const Context& context, const Frame& frame) {
    const Index batch = frame.out[0].batch;
    const Tables tables(context, model_, frame);
    const ScratchArray totals(context, {model_.slots()}, batch);
    const Sample own =
        data_.sample(frame, data_.plan->inputs.size(), data_.rows.first, data_.rows.middle);
    const ScratchArray chunk_sums(
        context, {fused_ ? model_.slots() : 0, ceil_div(own.size, own.chunk)}, batch);
    if (context.dry_run()) {
      for (const bool gradient : {false, true}) {
        if (fused_) fused_->run(context, own, tables.ref, gradient, chunk_sums.ref);
      }
      return;
    }

    const Weighting weighting = data_.is_weighted() ? frame.weighting : Weighting::likelihood;
    const bool scores = weighting == Weighting::scores;
    if (weighting == Weighting::anchor) remember(context, tables.ref);
    require(!scores || !host_anchor_.empty(),
            "Weighting::scores needs an evaluation of the anchor");
    sweep(context, frame, own,
          {model_.view(), tables.ref, scores ? anchor_.data() : nullptr, frame.in.back(),
           frame.backward_follows, model_.is_heavy()},
          tables.ref, chunk_sums.ref);
    sums_.join(context, batch, data_.spans_ranks);
    for_each_block(
        "knode::pdf::finish", context, batch, batch * model_.slots() * ExactSum::bins,
        FinishKernel{model_.view(), tables.ref, sums_.ref(), totals.ref, frame.out[0], frame.out[1],
                     frame.backward_follows, scores, context.faults(batch, ModelFault::messages)});
  }

  void backward(const Context& context, const Frame& frame) const {
    BackwardKernel kernel{model_.view().arguments, frame.out_adjoint[0], frame.out[1],
                          data_.is_weighted() && frame.weighting == Weighting::scores};
    std::copy_n(frame.in_adjoint.begin(), data_.plan->inputs.size(), kernel.adjoints);
    for_each_tile("knode::pdf::backward", context, {frame.out[0].batch, frame.out[1].size()},
                  kernel);
  }

 private:
  void remember(const Context& context, const ConstArrayRef& tables) {
    host_anchor_.resize(anchor_.size());
    const std::size_t bytes = std::span(host_anchor_).size_bytes();
    copy_to_host(context.space(), host_anchor_.data(), tables.data, bytes);
    copy_to_device(context.space(), anchor_.data(), host_anchor_.data(), bytes);
  }

  void sweep(const Context& context, const Frame& frame, const Sample& own, LikelihoodTerms terms,
             const ConstArrayRef& tables, const ArrayRef& chunk_sums) {
    const auto timed = [&](double& seconds, const auto& work) {
      if (!parallel::share_clock.running) return work();
      fence(context.space());
      const auto start = std::chrono::steady_clock::now();
      work();
      fence(context.space());
      seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    const auto [first, middle, end] = data_.rows;
    const std::size_t input = data_.plan->inputs.size();
    if (middle < end)
      host_.download(context, frame, data_.sample(frame, input, middle, end), tables);
    if (own.size > 0) {
      timed(parallel::share_clock.device, [&] {
        LikelihoodTerms on_device = terms;
        if (fused_ && !terms.anchor) {
          fused_->run(context, own, tables, terms.gradient, chunk_sums);
          on_device.chunk_sums = chunk_sums;
        }
        sums_.add(context, own, on_device);
      });
    }
    if (middle == end) return;
    terms.model = model_.host_view();
    terms.tables = host_.tables();
    terms.event_counts = {};
    if (terms.anchor) terms.anchor = host_anchor_.data();
    timed(parallel::share_clock.host, [&] { sums_.add_on_host(context, host_.sample(), terms); });
  }

  const Dataset& data_;
  DeviceModel model_;
  EventSums sums_;
  std::unique_ptr<FusedDensity> fused_;
  HostShare host_;
  Buffer anchor_;
  std::vector<double> host_anchor_;
};

}  // namespace

Value add_nll(const std::shared_ptr<const Dataset>& data) {
  Node node = model_node("unbinned_nll", data->plan);
  data->attach(node);
  node.outputs = {{}, {std::ssize(data->plan->arguments)}};
  node.prepare = [data](const ExecutionSpace& space, const Frame& frame) {
    return std::make_shared<Likelihood>(space, *data, frame);
  };
  node.forward = [](const Context& context, const Frame& frame) {
    state_of<Likelihood>(frame).forward(context, frame);
  };
  node.backward = [](const Context& context, const Frame& frame) {
    state_of<Likelihood>(frame).backward(context, frame);
  };
  node.replayable &= data->rows.middle == data->rows.end;
  node.one_pass = true;
  node.weighted = data->is_weighted();
  node.objective_scale = 2;
  return data->event_counts.graph().add(std::move(node));
}

}  // namespace knode::detail::pdf
