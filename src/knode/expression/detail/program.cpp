#include <knode/expression/detail/macros.hpp>
#include <knode/expression/detail/program.hpp>

#include <algorithm>
#include <bit>

namespace knode::detail::expression {
namespace {

// An instruction whose operands are still terms.
struct Line {
  Term term;
  Id result;  ///< -1 for a sink
  int slot = 0;
  bool is_retried = false;
};

// Returns a copy of the tape without its marks and with its macros expanded, and updates the sinks.
Tape plain_terms(const Tape& source, std::vector<Sink>& sinks) {
  Tape tape;
  std::vector<Id> copies(source.size());
  for (Id id = 0; id < source.size(); ++id) {
    const Term& term = source[id];
    const auto [a, b, c] = term.all_operands;
    if (term.operands().empty()) {
      copies[id] = term.op == Opcode::load ? tape.load(term.input) : tape.number(term.number);
    } else if (is_macro(term.op)) {
      copies[id] = expansion(tape, term.op, copies[a], copies[b]);
    } else {
      copies[id] =
          is_mark(term.op) ? copies[a] : tape.make(term.op, copies[a], copies[b], copies[c]);
    }
  }
  for (Sink& sink : sinks) sink.term = copies[sink.term];
  return tape;
}

// The terms keep their order. A leaf comes just before its first use and a sink just after its
// term, so that few registers are in use at a time.
std::vector<Line> schedule(const Tape& tape, const std::vector<Sink>& sinks, bool emit_gates) {
  std::multimap<Id, Line> due;
  std::vector<Id> roots;
  for (const Sink& sink : sinks) {
    Line line{{sink.op, {sink.term}}, -1, sink.slot, sink.is_retried};
    if (emit_gates && sink.op == Opcode::emit && tape[sink.term].op == Opcode::gate)
      line.term = {Opcode::emit_gate, tape[sink.term].all_operands};
    std::ranges::copy(line.term.operands(), std::back_inserter(roots));
    due.emplace(sink.term, line);
  }
  std::vector<bool> open = tape.needed(roots);
  std::vector<Line> lines;
  const auto append = [&](const Line& line) {
    for (const Id operand : line.term.operands()) {
      if (open[operand]) lines.push_back({tape[operand], operand});
      open[operand] = false;
    }
    lines.push_back(line);
  };
  for (Id id = 0; id < tape.size(); ++id) {
    if (open[id] && !tape[id].operands().empty()) {
      append({tape[id], id});
      open[id] = false;
    }
    for (auto [sink, end] = due.equal_range(id); sink != end; ++sink) append(sink->second);
  }
  return lines;
}

// Returns which terms a `where` may set to 0. The other factor of such a term is often NaN, so its
// products stay gates.
std::vector<bool> masked_terms(const Tape& tape) {
  std::vector<bool> masked(tape.size());
  for (Id id = 0; id < tape.size(); ++id) {
    const Opcode op = tape[id].op;
    const auto [a, b, c] = tape[id].all_operands;
    if (op == Opcode::where) masked[id] = tape.known(b) == 0 || tape.known(c) == 0;
    if (op == Opcode::negate) masked[id] = masked[a];
    if (op == Opcode::gate || op == Opcode::multiply) masked[id] = masked[a] || masked[b];
    if (op == Opcode::gate_add) masked[id] = (masked[a] || masked[b]) && masked[c];
    if (op == Opcode::add || op == Opcode::subtract) masked[id] = masked[a] && masked[b];
  }
  return masked;
}

// Returns whether a NaN in this operand either makes the result NaN or has no effect on it.
bool passes_nan(Opcode op, int operand) {
  using enum Opcode;
  return op == where ? operand > 0
                     : op == negate || op == add || op == subtract || op == multiply ||
                           op == gate || op == gate_add || op == require_finite;
}

// Replaces gates by plain products where that is safe. A product differs from a gate only by being
// NaN, or in the sign of a 0. So it can replace any gate whose NaN would reach a retried output.
void remove_gates(const Tape& tape, std::vector<Line>& lines) {
  const std::vector<bool> masked = masked_terms(tape);
  std::vector<bool> is_exact(tape.size());
  for (auto position = std::ssize(lines) - 1; position >= 0; --position) {
    Line& line = lines[position];
    Term& term = line.term;
    const bool is_output = term.op == Opcode::emit || term.op == Opcode::emit_gate;
    const bool exact = is_output ? !line.is_retried : line.result >= 0 && is_exact[line.result];
    for (int k = 0; const Id operand : term.operands()) {
      if (exact || !(is_output || passes_nan(term.op, k))) is_exact[operand] = true;
      ++k;
    }
    if (exact || masked[term.all_operands[0]] || masked[term.all_operands[1]]) continue;
    if (term.op == Opcode::gate) term.op = Opcode::multiply;
    if (term.op == Opcode::gate_add) term.op = Opcode::multiply_add;
    if (term.op == Opcode::emit_gate) term.op = Opcode::emit_product;
  }
}

}  // namespace

Program compile(const Tape& marked, std::vector<Sink> sinks, const ProgramOptions& options) {
  const Tape tape = plain_terms(marked, sinks);
  std::vector<Line> lines = schedule(tape, sinks, options.emit_gates);
  if (std::ranges::any_of(sinks, &Sink::is_retried)) remove_gates(tape, lines);
  std::vector<int> uses(tape.size());
  for (const Line& line : lines) {
    for (const Id operand : line.term.operands()) ++uses[operand];
  }

  Program program;
  std::vector<std::uint16_t> register_of(tape.size()), free_registers;
  std::vector<bool> uniform(tape.size());
  for (const auto& [term, result, slot, is_retried] : lines) {
    // Unused operands repeat the first one, so that an interpreter can always read all three.
    const auto at = [&, &term = term](std::size_t k) {
      return register_of[term.all_operands[k < term.operands().size() ? k : 0]];
    };
    Instruction step{
        term.op, term.op != Opcode::load, static_cast<std::uint16_t>(slot), at(0), at(1), at(2)};
    for (const Id operand : term.operands()) {
      step.uniform = step.uniform && uniform[operand];
      if (--uses[operand] == 0 && options.reuse_registers)
        free_registers.push_back(register_of[operand]);
    }
    if (term.op == Opcode::constant) step.c = std::bit_cast<std::uint64_t>(term.number);
    if (term.op == Opcode::load) {
      step.a = static_cast<std::uint16_t>(term.input);
      step.uniform = options.is_uniform && options.is_uniform(term.input);
    }
    if (result >= 0) {
      if (free_registers.empty()) free_registers.push_back(program.registers++);
      step.result = register_of[result] = free_registers.back();
      free_registers.pop_back();
      uniform[result] = step.uniform;
    }
    if (!step.uniform) program.cost += operation(step.op).cost;
    program.instructions.push_back(step);
  }
  return program;
}

}  // namespace knode::detail::expression
