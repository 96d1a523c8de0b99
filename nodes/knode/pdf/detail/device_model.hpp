#pragma once

#include <knode/core/detail/scratch_array.hpp>
#include <knode/pdf/detail/plan.hpp>

namespace knode::detail::pdf {

/// One integral that a table needs. A task without a component is padding that fills up a warp.
struct AreaTask {
  int component = -1, region = 0, panel = 0;
};

/// A Plan on the device, with room for those derivatives that a node's Frame asks for.
class DeviceModel {
 public:
  DeviceModel(const ExecutionSpace& space, const Plan& plan, const Frame& frame);

  const ModelView& view() const { return view_; }
  /// Returns a view of the model in host memory, for the host's threads.
  ModelView host_view() const;
  int slots() const { return slots_; }
  bool is_heavy() const { return heavy_; }
  Shape table_shape() const { return {table_size_}; }

  /// Computes a table for each batch entry from the model's inputs, and records a fault for each
  /// invalid entry.
  void fill(const Context& context, const Frame& frame, const ArrayRef& tables) const;

 private:
  void assign_slots(const Frame& frame);
  void add_programs(Component& component, const Expression& formula, const std::string& observable);
  std::vector<AreaTask> place_areas();

  std::vector<Component> components_;
  std::vector<Argument> arguments_;
  std::vector<expression::Instruction> code_;
  std::vector<Limits> limits_;
  Buffer memory_;
  const AreaTask* device_tasks_ = nullptr;
  ModelView view_;
  int inputs_, slots_ = fixed_slots, tasks_ = 0;
  Index table_size_ = 0;
  bool heavy_ = false, has_panels_ = false;
};

/// The filled tables for one call of a node. They live in scratch memory until the end of the
/// scope.
struct Tables : ScratchArray {
  Tables(const Context& context, const DeviceModel& model, const Frame& frame)
      : ScratchArray(context, model.table_shape(), frame.out[0].batch) {
    model.fill(context, frame, ref);
  }
};

/// Returns a node whose first inputs are the plan's, whose state is a DeviceModel, and which turns
/// its ModelFaults into messages.
Node model_node(const char* op, const std::shared_ptr<const Plan>& plan);

/// Returns the state that a node's `prepare` made with std::make_shared.
template <class State>
State& state_of(const Frame& frame) {
  return *std::any_cast<const std::shared_ptr<State>&>(frame.state);
}

}  // namespace knode::detail::pdf
