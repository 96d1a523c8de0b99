#include <knode/core/detail/text.hpp>
#include <knode/expression/detail/program.hpp>
#include <knode/pdf/detail/device_model.hpp>
#include <knode/pdf/shapes/formula.hpp>

#include <algorithm>
#include <cstddef>
#include <iterator>

namespace knode::detail::pdf {
namespace {

// A quadrature starts from this many pieces, so that it does not step over a narrow peak.
constexpr int quadrature_panels = 128;

}  // namespace

DeviceModel::DeviceModel(const ExecutionSpace& space, const Plan& plan, const Frame& frame)
    : components_(plan.components),
      arguments_(plan.arguments),
      limits_(plan.limits),
      view_{.observables = static_cast<int>(plan.observables.size()),
            .species = plan.species,
            .component_count = static_cast<int>(components_.size()),
            .argument_count = static_cast<int>(arguments_.size()),
            .regions = plan.regions(),
            .extended = plan.extended},
      inputs_(static_cast<int>(plan.inputs.size())) {
  assign_slots(frame);
  for (const auto& [c, formula] : plan.formulas) {
    add_programs(components_[c], formula, plan.observables[components_[c].observable].name);
  }
  const std::vector<AreaTask> tasks = place_areas();
  tasks_ = static_cast<int>(tasks.size());

  // All lists share one allocation and one copy, because on a GPU each of those waits for the
  // device.
  std::vector<std::byte> packed;
  const auto pack = [&](const auto& items) {
    const std::size_t start = round_up(std::ssize(packed), alignof(std::max_align_t));
    packed.resize(start);
    std::ranges::copy(std::as_bytes(std::span(items)), std::back_inserter(packed));
    return start;
  };
  const std::size_t starts[] = {pack(components_), pack(arguments_), pack(code_), pack(limits_),
                                pack(tasks)};
  memory_ = uploaded("knode::pdf::model", space, packed);
  const auto part = [&](int k) -> const void* { return memory_.data<std::byte>() + starts[k]; };
  view_.components = static_cast<const Component*>(part(0));
  view_.arguments = static_cast<const Argument*>(part(1));
  view_.code = static_cast<const expression::Instruction*>(part(2));
  view_.limits = static_cast<const Limits*>(part(3));
  device_tasks_ = static_cast<const AreaTask*>(part(4));
}

ModelView DeviceModel::host_view() const {
  ModelView view = view_;
  view.components = components_.data();
  view.arguments = arguments_.data();
  view.code = code_.data();
  view.limits = limits_.data();
  return view;
}

// The derivative of a shape's normalisation needs the sum of the shape's weight or yield, so that
// argument gets a slot even if it is fixed.
void DeviceModel::assign_slots(const Frame& frame) {
  const auto need = [&](int p) {
    if (arguments_[p].slot < 0) arguments_[p].slot = slots_++;
  };
  for (int p = 0; p < view_.argument_count; ++p) {
    if (!frame.in_adjoint[arguments_[p].input]) continue;
    need(p);
    if (p < view_.species) continue;
    Component& owner = components_[arguments_[p].owner];
    if (p != owner.weight) owner.free = true;
    if (owner.weight >= 0) need(owner.weight);
    components_[owner.species * view_.observables + owner.observable].free = true;
    need(owner.species);
  }
  require(slots_ <= ModelLimits::slots, "unbinned_nll: at most ", ModelLimits::slots - fixed_slots,
          " of a model's numbers can depend on free parameters, not ", slots_ - fixed_slots);
}

void DeviceModel::add_programs(Component& component, const Expression& formula,
                               const std::string& observable) {
  using namespace expression;
  Tape tape;
  const Id root = tape.copy(formula), seed = tape.number(1);
  std::vector<int> wanted;
  for (int i = 0; i < component.count; ++i) {
    if (arguments_[component.first + i].slot >= 0) wanted.push_back(i);
  }
  std::vector<Sink> slopes;
  for (const Id slope : differentiate(tape, {&root, 1}, {&seed, 1}, wanted))
    slopes.push_back({Opcode::emit, slope, wanted[slopes.size()]});

  const auto add = [&](const std::vector<Sink>& sinks) {
    const auto is_setting = [&](int input) { return input != component.count; };
    const Program program = compile(tape, sinks, {.is_uniform = is_setting});
    require(program.registers <= shapes::Formula::most_registers, "the formula of '", observable,
            "' has too many intermediate results: compute those without it in other nodes");
    std::ranges::copy(program.instructions, std::back_inserter(code_));
    return static_cast<int>(code_.size());
  };
  component.programs.value = static_cast<int>(code_.size());
  component.programs.slopes = add({{Opcode::emit, root, 0}});
  component.programs.end = add(slopes);
}

// All lanes of a warp get tasks of the same kind of shape, so that different kinds run in parallel
// in different warps.
std::vector<AreaTask> DeviceModel::place_areas() {
  std::vector<AreaTask> tasks;
  table_size_ = Table::head_size(view_);
  heavy_ = std::ranges::any_of(components_, &Component::heavy);
  for (int kind = 0; const ShapeInfo& info : shape_infos()) {
    for (int c = 0; c < view_.component_count; ++c) {
      Component& component = components_[c];
      if (component.kind != kind) continue;
      has_panels_ |= !info.closed_area;
      component.panels = info.closed_area ? 1 : quadrature_panels;
      component.areas = static_cast<int>(table_size_);
      table_size_ += Index{view_.regions} * component.panels * component.area_size();
      require(table_size_ < 1 << 28, "the model has too many integrals");
      for (int t = 0; t < view_.regions * component.panels; ++t) {
        tasks.push_back({c, t / component.panels, t % component.panels});
      }
    }
    if (on_gpu) tasks.resize(round_up(std::ssize(tasks), 32));
    ++kind;
  }
  table_size_ = padded(table_size_);
  return tasks;
}

Node model_node(const char* op, const std::shared_ptr<const Plan>& plan) {
  return {.op = op,
          .inputs = plan->inputs,
          .constant_inputs = plan->constant_inputs,
          .prepare =
              [plan](const ExecutionSpace& space, const Frame& frame) {
                return std::make_shared<DeviceModel>(space, *plan, frame);
              },
          .explain = [plan](Fault& fault) { plan->explain(fault); }};
}

}  // namespace knode::detail::pdf
