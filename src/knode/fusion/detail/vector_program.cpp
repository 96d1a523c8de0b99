#include <knode/fusion/detail/vector_program.hpp>

#include <array>

namespace knode::detail::fusion {
namespace {

using expression::Instruction;
using expression::Opcode;

// A step whose operands are still the program's registers.
struct Draft {
  const Instruction* source;
  Opcode op;
  std::vector<int> operands;
  Loop pair = nullptr;
  bool is_absorbed = false;
};

bool has_result(const Instruction& step) { return step.op <= Opcode::constant; }

class Drafts {
 public:
  explicit Drafts(const expression::Program& program)
      : uses(program.registers), producers_(program.registers) {
    all.reserve(program.instructions.size());
    for (const Instruction& step : program.instructions) {
      // A CPU's division has no use for the reciprocal.
      const Opcode op = step.op == Opcode::divide_with ? Opcode::divide : step.op;
      Draft& draft = all.emplace_back(Draft{&step, op, {step.a, step.b, static_cast<int>(step.c)}});
      draft.operands.resize(operation(op).operands);
      for (const int operand : draft.operands) ++uses[operand];
      if (has_result(step)) producers_[step.result] = &draft;
    }
    for (Draft& draft : all) {
      if (draft.operands.size() == 2 && !absorb(draft, 1)) absorb(draft, 0);
    }
  }

  Scalars scalars(const std::vector<int>& operands) const {
    Scalars bits = 0;
    for (int k = 0; const int operand : operands) bits |= is_uniform(operand) << k++;
    return bits;
  }

  bool is_uniform(int r) const { return producers_[r]->source->uniform; }

  std::vector<Draft> all;
  std::vector<int> uses;

 private:
  // Merges the operation that gives operand k into `outer`, if possible. A cheap loop is limited by
  // its stores, so two operations in one loop take the time of one.
  bool absorb(Draft& outer, int k) {
    const int r = outer.operands[k];
    Draft& inner = *producers_[r];
    if (uses[r] > 1 || is_uniform(r) || inner.operands.size() != 2) return false;
    const std::vector<int> operands{inner.operands[0], inner.operands[1], outer.operands[1 - k]};
    outer.pair = pair_loop(outer.op, inner.op, k == 1, scalars(operands));
    if (!outer.pair) return false;
    outer.operands = operands;
    return inner.is_absorbed = true;
  }

  std::vector<Draft*> producers_;
};

Loop loop_for(Opcode op, Scalars scalars) {
  if (op < Opcode::load) return operation_loop(op, scalars);
  if (op >= Opcode::require) return check_loop(op);
  return op >= Opcode::emit ? sum_loop(op, scalars) : nullptr;
}

}  // namespace

VectorProgram::VectorProgram(const expression::Program& program) {
  Drafts drafts(program);
  std::vector<std::uint16_t> register_of(program.registers), free_registers;
  for (const Instruction& step : program.instructions) {
    if (has_result(step) && step.uniform) register_of[step.result] = uniforms++;
  }
  registers = uniforms;
  for (const auto& [source, op, operands, pair, is_absorbed] : drafts.all) {
    if (is_absorbed || (has_result(*source) && drafts.uses[source->result] == 0)) continue;
    const bool is_uniform = has_result(*source) && source->uniform;
    // In the prologue, a whole vector_group goes through the same code as any other elements would.
    const Scalars scalars = is_uniform ? 0 : drafts.scalars(operands);
    Step step{pair ? pair : loop_for(op, scalars), op, static_cast<std::uint8_t>(scalars),
              source->result, source->a};
    if (!operands.empty()) {
      step.a = register_of[operands.front()];
      step.b = register_of[operands[operands.size() / 2]];
      step.c = register_of[operands.back()];
    }
    if (op == Opcode::constant) {
      step.a = static_cast<std::uint16_t>(constants.size());
      constants.push_back(source->number());
    }
    for (const int operand : operands) {
      if (--drafts.uses[operand] == 0 && register_of[operand] >= uniforms)
        free_registers.push_back(register_of[operand]);
    }
    if (has_result(*source) && !is_uniform) {
      if (free_registers.empty()) free_registers.push_back(registers++);
      register_of[source->result] = free_registers.back();
      free_registers.pop_back();
    }
    if (has_result(*source)) step.result = register_of[source->result];
    (is_uniform ? prologue : body).push_back(step);
  }
}

}  // namespace knode::detail::fusion
