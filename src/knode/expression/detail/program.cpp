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
};

Tape without_marks(const Tape& source, std::vector<Sink>& sinks) {
  Tape tape;
  std::vector<Id> copies(source.size());
  for (Id id = 0; id < source.size(); ++id) {
    const Term& term = source[id];
    const auto [a, b, c] = term.all_operands;
    if (term.operands().empty()) {
      copies[id] = term.op == Opcode::load ? tape.load(term.input) : tape.number(term.number);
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
std::vector<Line> schedule(const Tape& tape, const std::vector<Sink>& sinks, bool emit_products) {
  std::multimap<Id, Line> due;
  std::vector<Id> roots;
  for (const Sink& sink : sinks) {
    Line line{{sink.op, {sink.term}}, -1, sink.slot};
    if (emit_products && sink.op == Opcode::emit && tape[sink.term].op == Opcode::gate)
      line.term = {Opcode::emit_product, tape[sink.term].all_operands};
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

}  // namespace

Program compile(const Tape& marked, std::vector<Sink> sinks, const ProgramOptions& options) {
  const Tape tape = without_marks(marked, sinks);
  const std::vector<Line> lines = schedule(tape, sinks, options.emit_products);
  std::vector<int> uses(tape.size());
  for (const Line& line : lines) {
    for (const Id operand : line.term.operands()) ++uses[operand];
  }

  Program program;
  std::vector<std::uint16_t> home(tape.size()), vacant;
  std::vector<bool> uniform(tape.size());
  for (const auto& [term, result, slot] : lines) {
    // An operand that an operation lacks repeats the first, so that it can always be read.
    const auto at = [&, &term = term](std::size_t k) {
      return home[term.all_operands[k < term.operands().size() ? k : 0]];
    };
    Instruction step{
        term.op, term.op != Opcode::load, static_cast<std::uint16_t>(slot), at(0), at(1), at(2)};
    for (const Id operand : term.operands()) {
      step.uniform = step.uniform && uniform[operand];
      if (--uses[operand] == 0 && options.reuse_registers) vacant.push_back(home[operand]);
    }
    if (term.op == Opcode::constant) step.c = std::bit_cast<std::uint64_t>(term.number);
    if (term.op == Opcode::load) {
      step.a = static_cast<std::uint16_t>(term.input);
      step.uniform = options.only_varying_input >= 0 && term.input != options.only_varying_input;
    }
    if (result >= 0) {
      if (vacant.empty()) vacant.push_back(program.registers++);
      step.result = home[result] = vacant.back();
      vacant.pop_back();
      uniform[result] = step.uniform;
    }
    program.instructions.push_back(step);
  }
  return program;
}

}  // namespace knode::detail::expression
