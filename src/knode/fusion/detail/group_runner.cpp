#include <knode/core/detail/contraction.hpp>
#include <knode/fusion/detail/group_runner.hpp>
#include <knode/parallel/detail/event_sum.hpp>

#include <algorithm>

namespace knode::detail::fusion {

using expression::Id;

GroupRunner::GroupRunner(const ExecutionSpace& space, const Group& group, const Frame& frame,
                         Options options)
    : group_(group), options_(std::move(options)) {
  const auto kernel = [&](Code code) { return Kernel(space, std::move(code)); };
  if (options_.forward) value_ = kernel(value_code());
  std::vector<int> wanted;
  for (int k = 0; options_.backward && k < std::ssize(frame.in_adjoint); ++k) {
    if (frame.in_adjoint[k]) wanted.push_back(k);
  }
  if (wanted.empty()) return;

  // Computing the derivatives in the same pass must not change the order in which the value is
  // added up.
  const auto is_scalar = [&](int k) { return group.inputs[k].axes == 0; };
  const auto keeps_order = [&](int k) {
    return is_scalar(k) || group.inputs[k].axes == group.axes;
  };
  const bool gives_scalar = value_ && group.results.size() == 1 && group.results[0].axes == 0;
  const bool is_seeded =
      gives_scalar && options_.is_final && std::ranges::all_of(wanted, keeps_order);
  // The adjoint of a column of events can be scaled in place, if nothing else adds to it.
  const auto can_scale = [&](int k) {
    return is_scalar(k) || (group.events && keeps_order(k) && options_.overwrites[k]);
  };
  const bool is_scaled =
      gives_scalar && !is_seeded && group.axes != 0 && std::ranges::all_of(wanted, can_scale);
  if (!is_seeded && !is_scaled) {
    for (const std::vector<int>& some : split_into_passes(wanted)) {
      Code code{group.tape};
      add_derivatives(code, some, false);
      backward_.push_back({kernel(std::move(code)), some});
    }
    return;
  }

  Code code = value_code();
  add_derivatives(code, wanted, is_scaled);
  combined_ = {kernel(std::move(code)), wanted};
  if (is_seeded) return;
  Code scaling;
  std::ranges::copy_if(wanted, std::back_inserter(scaled_), is_scalar);
  const int count = static_cast<int>(scaled_.size());
  for (int k = 0; k < count; ++k) {
    scaling.outputs.push_back(scaling.tape.make(expression::Opcode::gate, scaling.tape.load(count),
                                                scaling.tape.load(k)));
  }
  scaling_ = kernel(std::move(scaling));
  derivatives_ = Buffer("knode::fused::derivatives", count * frame.out[0].batch);
}

Code GroupRunner::value_code() const {
  Code code{group_.tape};
  for (const Group::Result& result : group_.results) code.outputs.push_back(result.term);
  for (const Group::Check& check : group_.checks) {
    const std::uint64_t tag = options_.tag_of(check.node, group_.messages.at(check.node));
    code.checks.push_back({check.term, check.finite, {tag + check.message, check.axes}});
  }
  return code;
}

void GroupRunner::add_derivatives(Code& code, std::span<const int> wanted, bool unit_seed) const {
  std::vector<Id> roots, seeds;
  for (int input = static_cast<int>(group_.inputs.size()); const auto& result : group_.results) {
    roots.push_back(result.term);
    seeds.push_back(unit_seed ? code.tape.number(1) : code.tape.load(input++));
  }
  std::ranges::copy(differentiate(code.tape, roots, seeds, wanted),
                    std::back_inserter(code.outputs));
}

// Divides the wanted inputs among backward kernels. The sums of one kernel need common axes to run
// over, or else their terms would have to be stored. Sums that have too little in common go to
// separate kernels, each of which computes the expression again.
std::vector<std::vector<int>> GroupRunner::split_into_passes(const std::vector<int>& wanted) const {
  constexpr Index few_terms = 1 << 14, long_enough = 32;
  if (!group_.events && group_.grid.size(group_.axes) <= few_terms) return {wanted};
  std::vector<std::vector<int>> passes;
  std::vector<Axes> common;
  for (const int k : wanted) {
    const Axes own = group_.inputs[k].axes;
    const Axes summed = own == group_.axes ? own : group_.axes & ~own;
    const auto fits = [&](Axes shared) {
      const bool loses_nothing = shared == summed || own == group_.axes;
      if (group_.events) return loses_nothing || own == 0;
      return loses_nothing || group_.grid.size(shared & summed) >= long_enough;
    };
    const auto pass = std::ranges::find_if(common, fits) - common.begin();
    if (pass == std::ssize(common)) {
      passes.emplace_back();
      common.push_back(summed);
    }
    passes[pass].push_back(k);
    common[pass] &= summed;
  }
  return passes;
}

void GroupRunner::set_inputs(const Frame& frame, bool seeds) {
  inputs_.clear();
  outputs_.clear();
  for (std::size_t k = 0; k < frame.in.size(); ++k)
    inputs_.push_back({frame.in[k], group_.inputs[k].axes});
  for (std::size_t k = 0; seeds && k < frame.out.size(); ++k)
    inputs_.push_back({frame.out_adjoint[k], group_.results[k].axes});
}

void GroupRunner::add_adjoints(const Frame& frame, std::span<const int> wanted) {
  for (const int k : wanted)
    outputs_.push_back({frame.in_adjoint[k], group_.inputs[k].axes, !options_.overwrites[k]});
}

ArrayRef GroupRunner::derivative(std::size_t k, Index batch) const {
  return {derivatives_.data() + k * batch, {}, batch};
}

void GroupRunner::run(Kernel& kernel, const char* label, const Context& context, const Frame& frame,
                      const FaultSink& faults) {
  const Call call{label, group_.grid, group_.axes, frame.out[0].batch, inputs_, outputs_, faults};
  group_.events ? run_on_events(kernel, context, call, *group_.events) : kernel.run(context, call);
}

// The kernel sums fixed runs of events, or each event's elements. The sums that become scalars are
// then completed exactly. Any other output has an element for each item of the kernel.
void GroupRunner::run_on_events(Kernel& kernel, const Context& context, Call call,
                                const EventAxis& events) {
  Axes summable = group_.axes;
  for (const Output& output : outputs_) {
    if (output.axes != group_.axes) summable &= ~output.axes;
  }
  // With few events, only short runs give enough work items to fill a GPU.
  const Index run = on_gpu && events.total <= 1 << 18 ? 2 * warp_size : events.chunk;
  call.partial_length =
      group_.axes == 1 ? run : group_.grid.size(summed_in_parts(group_.axes, summable));
  const Index items = ceil_div(group_.grid.size(group_.axes), call.partial_length);

  const Scratch partials(context,
                         std::ranges::count(outputs_, 0, &Output::axes) * call.batch * items);
  std::vector<parallel::Total> totals;
  for (Output& output : outputs_) {
    if (output.axes != 0) continue;
    const ArrayRef own(partials.data() + std::ssize(totals) * call.batch * items, {items},
                       call.batch);
    totals.push_back({output.data, output.adds});
    output = {own, 0};
  }
  kernel.run(context, call);
  parallel::add_up_exactly(context, partials.data(), items, totals, events.spans_ranks);
}

void GroupRunner::forward(const Context& context, const Frame& frame, const FaultSink& faults) {
  const auto start = [&](bool seeds) {
    set_inputs(frame, seeds);
    for (std::size_t k = 0; k < frame.out.size(); ++k)
      outputs_.push_back({frame.out[k], group_.results[k].axes});
  };
  // A dry run has to see both kernels.
  const bool derivatives = combined_ && (frame.backward_follows || context.dry_run());
  if (!derivatives || context.dry_run()) {
    start(false);
    run(*value_, "knode::fused", context, frame, faults);
  }
  if (!derivatives) return;
  start(!scaling_);
  if (!scaling_) add_adjoints(frame, combined_->wanted);
  for (std::size_t scalars = 0;
       const int k : scaling_ ? combined_->wanted : std::span<const int>()) {
    const Axes axes = group_.inputs[k].axes;
    outputs_.push_back(
        {axes == 0 ? derivative(scalars++, frame.out[0].batch) : frame.in_adjoint[k], axes});
  }
  run(combined_->kernel, "knode::fused::gradient", context, frame, faults);
}

void GroupRunner::backward(const Context& context, const Frame& frame) {
  const char* label = "knode::fused::backward";
  for (Pass& pass : backward_) {
    set_inputs(frame, true);
    add_adjoints(frame, pass.wanted);
    run(pass.kernel, label, context, frame);
  }
  if (!scaling_) return;
  const Index batch = frame.out[0].batch;
  inputs_.clear();
  outputs_.clear();
  for (const int k : combined_->wanted) {
    const ArrayRef& adjoint = frame.in_adjoint[k];
    const ConstArrayRef seed(frame.out_adjoint[0].data, {}, batch);
    if (group_.inputs[k].axes != 0)
      contract(label, context, broadcast_contraction(adjoint.shape, adjoint, seed, adjoint, false));
  }
  if (scaled_.empty()) return;
  for (std::size_t k = 0; k < scaled_.size(); ++k) inputs_.push_back({derivative(k, batch), 0});
  inputs_.push_back({frame.out_adjoint[0], 0});
  add_adjoints(frame, scaled_);
  scaling_->run(context, {label, {}, 0, batch, inputs_, outputs_});
}

}  // namespace knode::detail::fusion
