#pragma once

#include <knode/arrays/detail/opcode_functions.hpp>
#include <knode/pdf/detail/shape.hpp>

#include <algorithm>

namespace knode::detail::pdf::shapes {

/// A user's expression of the observable and of scalars, run by an interpreter.
struct Formula : ListShape {
  static constexpr const char* name = "formula";
  static constexpr std::array keys{"formula"};
  static constexpr bool heavy = true;

  static constexpr int most_registers = 96;
  /// The slot of a load that stands for the observable. The others are positions in Setup::p.
  static constexpr int observable = 0xffff;

  Setup setup;

  KNODE_INLINE explicit Formula(const Setup& s) : setup(s) {}

  template <int W, class Use>
  KNODE_INLINE void at(auto x, Use use) const {
    // Adding 0 turns -0 into it.
    run<W>(setup.programs.value, setup.programs.slopes, x,
           [&](int, auto value) { each<W>([&](int k) { use(k, value(k) + 0.0); }); });
  }

  template <int W, class Emit>
  KNODE_INLINE void slopes(auto x, Emit emit) const {
    run<W>(setup.programs.slopes, setup.programs.end, x, emit);
  }

  template <int W, class Emit>
  KNODE_INLINE void run(int first, int end, auto x, Emit emit) const {
    double registers[most_registers][W];
    for (const FormulaStep* next = setup.code + first; next < setup.code + end; ++next) {
      const arrays::Instruction step = next->instruction;
      double* result = registers[step.result];
      if (step.op == arrays::Opcode::emit) {
        emit(step.b, [value = registers[step.a]](int k) { return value[k]; });
      } else if (step.op == arrays::Opcode::load && step.b == observable) {
        each<W>([&](int k) { result[k] = x[k]; });
      } else if (arrays::operand_count(step.op) == 0) {
        const double value = step.op == arrays::Opcode::load ? setup.p[step.b] : step.number;
        each<W>([&](int k) { result[k] = value; });
      } else {
        const int count = std::max(1, next->uniform ? 0 : W);
        apply(step.op, registers[step.a], registers[step.b], result, count);
        if (count < W) each<W>([&, value = result[0]](int k) { result[k] = value; });
      }
    }
  }

  KNODE_OUTLINE static void apply(arrays::Opcode op, const double* a, const double* b,
                                  double* result, int count) {
    arrays::with_function(op, [&](auto function) {
      KNODE_NO_UNROLL
      for (int k = 0; k < count; ++k) {
        if constexpr (arrays::is_unary<decltype(function)>) {
          result[k] = function(a[k]);
        } else {
          result[k] = function(a[k], b[k]);
        }
      }
    });
  }
};

}  // namespace knode::detail::pdf::shapes
