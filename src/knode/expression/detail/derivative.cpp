// Differentiation in reverse mode.

#include <knode/expression/detail/macros.hpp>
#include <knode/expression/functions.hpp>

#include <algorithm>
#include <numbers>

namespace knode::detail::expression {
namespace {

Expression gate(const Expression& a, const Expression& b) {
  return Tape::apply(Opcode::gate, a, b);
}

class ReverseMode {
 public:
  ReverseMode(Tape& tape, std::span<const int> wanted)
      : tape_(tape), shared_(std::shared_ptr<Tape>(), &tape), adjoints_(tape.size(), none) {
    for (Id id = 0; id < tape.size(); ++id) {
      const Term& term = tape[id];
      active_.push_back(
          (term.op == Opcode::load && std::ranges::count(wanted, term.input) > 0) ||
          std::ranges::any_of(term.operands(), [&](Id operand) { return active_[operand]; }));
    }
  }

  /// Adds seed times factor to the adjoint of a term.
  void add(Id id, Id seed, Id factor) {
    if (!active_[id]) return;
    adjoints_[id] = tape_.make(Opcode::gate_add, seed, factor, adjoint(id));
  }

  Id adjoint(Id id) {
    return id >= std::ssize(adjoints_) || adjoints_[id] == none ? tape_.number(0) : adjoints_[id];
  }

  void sweep() {
    for (Id id = static_cast<Id>(adjoints_.size()) - 1; id >= 0; --id) {
      const Term term = tape_[id];
      if (adjoints_[id] == none || term.operands().empty()) continue;
      const Id seed = adjoints_[id];
      if (tape_.known(seed) != 0 && !take_shortcut(id, term, seed)) {
        const std::array<Expression, 3> factors = derivatives(id, term);
        for (int k = 0; const Id operand : term.operands())
          add(operand, seed, tape_.copy(factors[k++]));
      }
    }
  }

 private:
  static constexpr Id none = -1;

  // Handles the operations whose derivatives take fewer terms than the table's formulas would, and
  // returns whether this term is one of them.
  bool take_shortcut(Id id, const Term& term, Id seed) {
    const auto [a, b, c] = term.all_operands;
    if (term.op == Opcode::multiply && a == b) {
      add(a, seed, tape_.make(Opcode::add, a, a));
    } else if ((term.op == Opcode::divide || term.op == Opcode::divide_with) && active_[b]) {
      const Id reciprocal =
          term.op == Opcode::divide ? tape_.make(Opcode::divide, tape_.number(1), b) : c;
      const Id share = tape_.make(Opcode::gate, seed, reciprocal);
      add(a, share, tape_.number(1));
      add(b, tape_.make(Opcode::negate, share), id);
    } else if (term.op == Opcode::where) {
      add(b, tape_.make(Opcode::where, a, seed, tape_.number(0)), tape_.number(1));
      add(c, tape_.make(Opcode::where, a, tape_.number(0), seed), tape_.number(1));
    } else {
      return false;
    }
    return true;
  }

  std::array<Expression, 3> derivatives(Id id, const Term& term) const {
    const Expression y = Tape::handle(shared_, id), a = Tape::handle(shared_, term.all_operands[0]);
    const Expression b = Tape::handle(shared_, term.all_operands[1]);
    const Expression c = Tape::handle(shared_, term.all_operands[2]);
    // NOLINTBEGIN(bugprone-branch-clone)
    switch (term.op) {
#define KNODE_CASE(name, operands, cost, strict, value, ...) \
  case Opcode::name:                                         \
    return {__VA_ARGS__};
      KNODE_OPERATIONS(KNODE_CASE)
#undef KNODE_CASE
      default:
        return {};
    }
    // NOLINTEND(bugprone-branch-clone)
  }

  Tape& tape_;
  std::shared_ptr<Tape> shared_;  ///< points to tape_, without owning it
  std::vector<bool> active_;      ///< whether a term depends on a wanted input
  std::vector<Id> adjoints_;
};

}  // namespace

// This uses the reflection formula, twelve steps of the recurrence, and the asymptotic series.
Expression digamma(const Expression& a) {
  constexpr double pi = std::numbers::pi;
  constexpr int steps = 12;
  const Expression start = where(a <= 0, 1 - a, a), x = start + steps, r = 1 / (x * x);
  Expression sum = log(x) - 0.5 / x -
                   r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * (1.0 / 240 - r / 132))));
  for (int k = steps - 1; k >= 0; --k) sum = sum - 1 / (start + k);
  return sum - where(a <= 0, pi / tan(pi * (a - floor(a))), 0);
}

std::vector<Id> differentiate(Tape& tape, std::span<const Id> roots, std::span<const Id> seeds,
                              std::span<const int> wanted) {
  ReverseMode reverse(tape, wanted);
  for (std::size_t k = 0; k < roots.size(); ++k) reverse.add(roots[k], seeds[k], tape.number(1));
  reverse.sweep();
  std::vector<Id> results;
  for (const int input : wanted) results.push_back(reverse.adjoint(tape.load(input)));
  return results;
}

}  // namespace knode::detail::expression
