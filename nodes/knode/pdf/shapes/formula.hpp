#pragma once

#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf::shapes {

/// A user's expression of the observable and of scalars, which an interpreter runs. Where possible,
/// a likelihood evaluates its events with a FusedDensity instead.
struct Formula : ListShape {
  static constexpr const char* name = "formula";
  static constexpr std::array keys{"formula"};
  static constexpr bool heavy = true;

  static constexpr int most_registers = 96;

  Setup setup;

  KNODE_INLINE explicit Formula(const Setup& s) : setup(s) {}

  template <int W, class Use>
  KNODE_INLINE void at(auto x, Use use) const {
    // Adding 0 turns -0 into 0.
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
    expression::interpret<W>(
        setup.code + first, setup.code + end, registers,
        [&](int input, int k) { return input == setup.count ? x[k] : setup.p[input]; },
        [&](const expression::Instruction& step, const double* value, const double*) {
          emit(step.result, [value](int k) { return value[k]; });
        });
  }
};

}  // namespace knode::detail::pdf::shapes
